"""Long work that leaves the window alive.

A piece of work is a generator that is given an empty folder. It yields a message between short stages in Slicer's
process, and a ``Task`` for whatever takes longer, which a child process answers. It changes the scene only after its
last yield, so work that is cancelled or fails leaves nothing behind.
"""

import json
import logging
import os
import shutil
import signal
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import qt
import slicer

from LungTextureQuantLib import Cancelled, LungTextureQuantError

from .. import HOME
from ..scene.temporary_folders import newFolder

WORKER = "LungTextureQuantLib.cli.worker"
JOB_FILE = "job.json"
EXIT_WAIT_MS = 3000


class Task(NamedTuple):
    """A function of the library's ``cli.worker_tasks``, and its keywords.

    Attributes:
        tidiesUp: It writes beyond the job's folder, so when cancelled it gets a moment to remove what is unfinished.
    """

    name: str
    arguments: dict[str, Any]
    tidiesUp: bool = False


class Command(NamedTuple):
    """Arguments for Python. It cannot be cancelled, as that could leave a package half installed."""

    arguments: list[str]
    failure: str


Value = TypeVar("Value")
Stages: TypeAlias = Generator[str | Task | Command, Any, Value]
Work: TypeAlias = Callable[[Path], Stages[Any]]


class Job:
    """Starts from the event loop, and is cancelled if one of the nodes that it ``needs`` leaves the scene.

    ``onFinished`` is called exactly once, after the job's files are gone. Then ``error`` or ``result`` is set.
    """

    def __init__(
        self,
        work: Work,
        needs: Sequence[Any] = (),
        onProgress: Callable[[float, str], None] = lambda done, message: None,
        onFinished: Callable[["Job"], None] = lambda job: None,
    ) -> None:
        self.isRunning, self.canCancel, self.log = True, True, ""
        self.result: Any = None
        self.error: LungTextureQuantError | None = None
        self._onProgress, self._onFinished, self._needs = onProgress, onFinished, list(filter(None, needs))
        self._folder = newFolder()
        self._stages = work(self._folder)
        self._done, self._message, self._unread, self._failure = 0.0, "Starting", b"", ""
        self._events: dict[str, Any] = {}
        self._tidiesUp = False
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._advance)
        self._process = qt.QProcess()
        self._process.setWorkingDirectory(str(HOME))  # which is how "-m" finds the library
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._onExit)
        self._observer = slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeRemovedEvent, self._onNodeRemoved)
        self._timer.start(0)

    def cancel(self) -> None:
        if self.isRunning and self.canCancel:
            self.error = Cancelled()
            if self._process.state() != qt.QProcess.NotRunning:
                self._endWorker()
            self._finish()

    def wait(self) -> Any:
        """The result, or else the error is raised. The window stays alive meanwhile."""
        try:
            while self.isRunning:
                if self._process.state() != qt.QProcess.NotRunning:
                    self._process.waitForFinished(50)
                slicer.app.processEvents()
        finally:
            self.cancel()
        if self.error is not None:
            raise self.error
        return self.result

    def _advance(self) -> None:
        events, self._events = self._events, {}
        try:
            if "error" in events:
                failure = LungTextureQuantError.from_json(events["error"])
                failure.rename_path(f"{self._folder}{os.sep}", "")
                raise failure
            stage = self._stages.send(events.get("result"))
            if isinstance(stage, str):
                self._message = stage
                self._onProgress(self._done, stage)
                self._timer.start(0)
            else:
                self._start(stage)
            return
        except StopIteration as end:
            self.result = end.value
        except LungTextureQuantError as error:
            self.error = error
        except Exception as error:  # a full disk, too little memory, or a fault of ours
            self.log += traceback.format_exc()
            self.error = LungTextureQuantError(f"The work stopped unexpectedly ({error}). The log has the details.")
        self._finish()

    def _start(self, stage: Task | Command) -> None:
        if isinstance(stage, Task):
            file, self._tidiesUp = self._folder / JOB_FILE, stage.tidiesUp
            file.write_text(json.dumps(stage._asdict(), default=os.fspath), encoding="utf-8")
            failure = "The work stopped unexpectedly, perhaps for lack of memory. The log has the details."
            stage = Command(["-m", WORKER, str(file)], failure)
        else:
            self.canCancel = False
            self._onProgress(self._done, self._message)
        self._failure = stage.failure
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", stage.arguments)
        if not self._process.waitForStarted():
            raise LungTextureQuantError("PythonSlicer could not be started. Start Slicer through its usual launcher.")

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"'):
                self.log += line.decode(errors="replace") + "\n"
            elif "progress" not in (event := json.loads(line)):
                self._events |= event
            elif self.error is None:
                self._done = event["progress"]
                self._onProgress(self._done, event["message"])

    def _onExit(self, exitCode: int, exitStatus: Any) -> None:
        self._read()
        self.log += self._process.readAllStandardError().data().decode(errors="replace")
        if self.error is None:
            if "error" not in self._events and (exitCode != 0 or exitStatus != qt.QProcess.NormalExit):
                self.log += f"The process ended with status {exitCode}.\n"
                self._events["error"] = LungTextureQuantError(self._failure).to_json()
            self._timer.start(0)

    def _onNodeRemoved(self, *_: Any) -> None:
        if not all(slicer.mrmlScene.IsNodePresent(node) for node in self._needs):
            self.cancel()

    def _endWorker(self) -> None:
        """The process that we hold is only a launcher. A worker that has not yet told its id misses its job file."""
        (self._folder / JOB_FILE).unlink(missing_ok=True)
        if self._tidiesUp and self._process.waitForFinished(EXIT_WAIT_MS):
            return
        if "pid" in self._events:
            with suppress(OSError):
                os.kill(self._events["pid"], getattr(signal, "SIGKILL", signal.SIGTERM))
        if not self._process.waitForFinished(EXIT_WAIT_MS):
            self._process.kill()
            self._process.waitForFinished(EXIT_WAIT_MS)

    def _finish(self) -> None:
        self._timer.stop()
        slicer.mrmlScene.RemoveObserver(self._observer)
        self._stages.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.isRunning, self._needs = False, []
        if self.log and self.error is not None and not isinstance(self.error, Cancelled):
            logging.error("LungTextureQuant: %s\n%s", self.error, self.log)
        self._onFinished(self)
