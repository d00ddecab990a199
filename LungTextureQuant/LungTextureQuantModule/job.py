"""One analysis in a child process, so that the window stays alive."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import SimpleITK as sitk
import slicer

from LungTextureQuantLib import Cancelled, LungTextureQuantError, Results, Volume

from . import HOME

Outcome = Results | LungTextureQuantError
WORKER = "LungTextureQuantLib.cli.worker"
EXIT_WAIT_MS = 3000


class Job:
    """Starts at once. ``onFinished`` is called exactly once, from the event loop, after the job's files are gone."""

    def __init__(
        self,
        scans: dict[str, Volume],
        options: dict[str, Any],
        onProgress: Callable[[float, str], None],
        onFinished: Callable[[Outcome], None],
    ) -> None:
        python = shutil.which("PythonSlicer")
        if python is None:
            raise LungTextureQuantError("PythonSlicer was not found. Start Slicer through its usual launcher.")
        self._onProgress, self._onFinished = onProgress, onFinished
        self._unread, self._log = b"", b""
        self._error: LungTextureQuantError | None = None
        self.isRunning = True
        self.folder = Path(tempfile.mkdtemp(prefix="LungTextureQuant-", dir=slicer.app.temporaryPath))
        self._file = self.folder / "job.json"
        try:
            self._write(scans, options)
        except (OSError, RuntimeError, TypeError) as error:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise LungTextureQuantError(f"The job cannot be written to {self.folder.parent}: {error}") from error
        self._process = qt.QProcess()
        self._process.setWorkingDirectory(str(HOME))  # which is how "-m" finds the library
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._finish)
        self._process.start(python, ["-m", WORKER, str(self._file)])
        if not self._process.waitForStarted():
            shutil.rmtree(self.folder, ignore_errors=True)
            raise LungTextureQuantError(f"{python} could not be started. Check Slicer's installation.")

    def cancel(self) -> None:
        """End the worker, and wait the moment that this takes."""
        if self.isRunning:
            self._error = Cancelled()
            self._file.unlink(missing_ok=True)
            if not self._process.waitForFinished(EXIT_WAIT_MS):
                self._process.kill()
                self._process.waitForFinished(EXIT_WAIT_MS)

    def wait(self) -> None:
        """Return when the job has finished, keeping the window alive meanwhile."""
        try:
            while self.isRunning:
                self._process.waitForFinished(50)
                slicer.app.processEvents()
        finally:
            self.cancel()

    def _write(self, scans: dict[str, Volume], options: dict[str, Any]) -> None:
        inputs = dict(options)
        for role, scan in scans.items():
            inputs[role] = str(self.folder / f"{role}.nrrd")
            sitk.WriteImage(scan.to_image(), inputs[role])
        job = {"inputs": inputs, "out": str(self.folder / "results"), "folder": str(Path.cwd())}
        self._file.write_text(json.dumps(job, default=os.fspath), encoding="utf-8")

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"'):
                self._log += line + b"\n"
            elif "error" in (event := json.loads(line)):
                self._error = self._error or LungTextureQuantError(event["error"].replace(f"{self.folder}{os.sep}", ""))
            elif self._error is None:
                self._onProgress(event["progress"], event["message"])

    def _finish(self, exitCode: int, exitStatus: Any) -> None:
        self._read()
        self._log += self._process.readAllStandardError().data()
        outcome: Outcome
        try:
            if self._error is not None:
                raise self._error
            if exitCode != 0 or exitStatus != qt.QProcess.NormalExit:
                logging.error("LungTextureQuant's worker stopped:\n%s", self._log.decode(errors="replace"))
                raise LungTextureQuantError(
                    "The analysis stopped unexpectedly, perhaps for lack of memory. View > Error Log has the details."
                )
            outcome = Results.load(self.folder / "results")
        except LungTextureQuantError as error:
            outcome = error
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.isRunning = False
        self._onFinished(outcome)
