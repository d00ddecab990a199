"""The table by region, a step's measures at a time."""

import qt

from ..display.maps import stepOf
from .section import NO_RESULTS, Section, allow, offer
from .wording import measureTitle, spelt, stepTitle

DECIMALS = {"mL": 0, "HU": 0, "g": 0, "%": 1}


class MeasuresTable:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._filledFor: object = None
        self.stepBox = section.comboBox(lambda step: section.settings.set("table", step))
        self.widget = qt.QTableWidget()
        self.widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.widget.setFixedHeight(220)
        self.widget.verticalHeader().defaultSectionSize = 22
        self.widget.verticalHeader().maximumWidth = 290

    def follow(self, mapName: str | None) -> None:
        """Turn to the measures that belong to a map."""
        step = stepOf(self._section.case, mapName or "")
        if step and self._section.case.study["outputs"][step]["measures"]:
            self._section.settings.set("table", step)

    def refresh(self) -> None:
        case = self._section.panel.case
        outputs = case.study.get("outputs", {}) if case else {}
        steps = {step: stepTitle(step) for step, made in outputs.items() if made["measures"]}
        offer(self.stepBox, steps, self._section.settings.get("table", "density"))
        allow(self.stepBox, "" if steps else NO_RESULTS)
        self.widget.visible = bool(steps)
        if case is None or not steps or self._filledFor == (case.summary["run"], self.stepBox.currentData):
            return
        self._filledFor = case.summary["run"], self.stepBox.currentData
        names = outputs[self.stepBox.currentData]["measures"]
        rows = [row for row in case.summary["measures"] if row[1] in names]
        regions, units = list(dict.fromkeys(row[0] for row in rows)), {row[1]: row[3] for row in rows}
        self.widget.clear()
        self.widget.rowCount, self.widget.columnCount = len(names), len(regions)
        self.widget.setHorizontalHeaderLabels([spelt(region) for region in regions])
        ends = {name: "" if units[name] in ("", "ratio") else f" ({units[name]})" for name in names}
        self.widget.setVerticalHeaderLabels([measureTitle(name, case.study) + ends[name] for name in names])
        for index, name in enumerate(names):
            self.widget.verticalHeaderItem(index).setToolTip(f"{name}{ends[name]}")
        for region, name, value, unit in rows:
            item = qt.QTableWidgetItem(f"{value:.{DECIMALS.get(unit, 3)}f}")
            self.widget.setItem(names.index(name), regions.index(region), item)
        self.widget.resizeColumnsToContents()
