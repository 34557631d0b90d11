"""The viewer's end of `phaseless.viewer.worker`."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from qtpy.QtCore import QObject, QProcess, Signal

_LOST = "The reconstruction ended unexpectedly, perhaps for want of memory. Crop or bin the frames."


class Worker(QObject):
    """One run at a time. The process starts early and stays, so that a run begins at once."""

    said = Signal(object)
    """A message, whose file lasts until the run ends."""

    def __init__(self) -> None:
        super().__init__()
        self._folder: TemporaryDirectory[str] | None = None
        self._process = QProcess(self)
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._report_loss)
        self._start()

    @property
    def is_running(self) -> bool:
        return self._folder is not None

    def run(self, arguments: list[str], instrument: str) -> None:
        self._start()
        self._folder = TemporaryDirectory(prefix="phaseless-", ignore_cleanup_errors=True)
        request = {
            "arguments": arguments,
            "instrument": instrument,
            "directory": str(Path.cwd()),
            "folder": self._folder.name,
        }
        self._process.write(json.dumps(request).encode() + b"\n")

    def cancel(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        self._process.blockSignals(True)
        self._process.close()  # kills it, and drops what it has yet to say
        self._process.blockSignals(False)
        self._end_run()

    def _start(self) -> None:
        if self._process.state() == QProcess.ProcessState.NotRunning:
            # With -P, a user's file in the current folder cannot stand in for a module.
            self._process.start(sys.executable, ["-P", "-m", "phaseless.viewer.worker"])

    def _read(self) -> None:
        while self._process.canReadLine():
            message = json.loads(self._process.readLine().data())
            self.said.emit(message)
            if message["event"] in ("result", "error"):
                self._end_run()

    def _report_loss(self) -> None:
        if self.is_running:
            self._end_run()
            self.said.emit({"event": "error", "text": _LOST})

    def _end_run(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None
