"""Slicer's and CTK's widgets, as far as the module uses them, and a ``.ui`` loader that knows them."""

from xml.etree import ElementTree

from PySide6 import QtCore, QtUiTools

from .pythonqt import call_slot, from_native, qt, to_native


class qMRMLWidget(qt.QWidget):
    _scene_receivers = ()

    def setMRMLScene(self, scene):
        for receiver in self._scene_receivers:  # only those that the .ui file wires up
            receiver.setMRMLScene(scene)


class ctkCollapsibleButton(qt.QWidget):
    pass


class qMRMLNodeComboBox(qt.QWidget):
    def __init__(self, parent):
        super().__init__(parent)
        self._scene, self._current, self._slots, self._box = None, None, [], qt.QComboBox()
        qt.QHBoxLayout(self).addWidget(self._box)

    def connect(self, signature, slot):
        if signature != "currentNodeChanged(vtkMRMLNode*)":
            raise NameError(f"There is no signal {signature}")
        self._slots.append(slot)

    def setMRMLScene(self, scene):
        self._scene = scene
        scene.AddObserver(scene.NodeRemovedEvent, self._forget_removed)

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        assert self._scene is not None, "mrmlSceneChanged is not wired to this selector"
        assert self.property("noneEnabled") if node is None else node.GetClassName() in self.property("nodeTypes")
        if node is not self._current:
            self._current = node
            self._box.clear()
            self._box.addItem(node.GetName() if node else "None")
            for slot in self._slots:
                call_slot(slot, [node])

    def _forget_removed(self, *_):
        if self._current is not None and not self._scene.IsNodePresent(self._current):
            self.setCurrentNode(None)


class qMRMLTableView(qt.QTableView):
    _node = None

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        assert node is None or node.IsA("vtkMRMLTableNode")
        self._node, self._model = node, qt.QStandardItemModel()
        if node is not None:
            columns = range(node.GetNumberOfColumns())
            self._model.setHorizontalHeaderLabels([node.GetColumnName(column) for column in columns])
            for row in range(node.GetNumberOfRows()):
                self._model.appendRow([qt.QStandardItem(node.GetCellText(row, column)) for column in columns])
        self.setModel(self._model)


CUSTOM = {kind.__name__: kind for kind in (qMRMLWidget, ctkCollapsibleButton, qMRMLNodeComboBox, qMRMLTableView)}


class _Loader(QtUiTools.QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        widget = (CUSTOM.get(class_name) or getattr(qt, class_name))(from_native(parent))
        widget.objectName = name
        return to_native(widget)


class QUiLoader:
    def load(self, file):
        form = ElementTree.parse(file.fileName()).getroot()
        connections = form.find("connections")
        assert all(item.findtext("signal") == "mrmlSceneChanged(vtkMRMLScene*)" for item in connections)
        form.remove(connections)
        contents = QtCore.QBuffer()
        contents.setData(ElementTree.tostring(form))
        native = _Loader().load(contents)
        widget = from_native(native)
        children = (native.findChild(QtCore.QObject, item.findtext("receiver")) for item in connections)
        widget._scene_receivers = [from_native(child) for child in children]
        return widget
