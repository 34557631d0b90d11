"""The one widget."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

import phaseless as pl
from phaseless.cli.frontend import check_inputs_are_safe, with_flags
from phaseless.viewer.command import InputFolder, command_line
from phaseless.viewer.display import Display
from phaseless.viewer.form import Form
from phaseless.viewer.process import Worker
from phaseless.viewer.verdict import Verdict, plain_label, set_marked_text


class Reconstruct(QWidget):
    """Runs `phaseless reconstruct` on a layer, and shows the field as it improves."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.form, self.verdict = Form(napari_viewer), Verdict(napari_viewer)
        self.start, self.cancel = QPushButton("Reconstruct"), QPushButton("Cancel")
        self.copy, self.save = QPushButton("Copy command"), QPushButton("Save result…")
        self.progress, self.status, self.log = QProgressBar(), plain_label(), QPlainTextEdit()
        self._display, self._inputs = Display(napari_viewer), InputFolder()
        self._frames: Any = None
        self._sources: set[str] = set()
        self.worker = worker = Worker()
        self._arrange()
        self._set_running(False)
        self._say("")

        self.start.clicked.connect(self._start)
        self.cancel.clicked.connect(self._cancel)
        self.copy.clicked.connect(self._copy)
        self.save.clicked.connect(self._save)
        worker.said.connect(self._hear)
        # At Python's exit, Qt may delete the worker before this widget.
        close_once = cache(worker.close)
        atexit.register(close_once)
        self.destroyed.connect(lambda: close_once())

    def _arrange(self) -> None:
        self.log.setReadOnly(True)
        self.log.setPlaceholderText("The command, and what was read and found.")
        self.progress.setTextVisible(False)
        top = QWidget()
        upper = QVBoxLayout(top)
        upper.setContentsMargins(0, 0, 0, 0)
        upper.addWidget(self.form)
        upper.addWidget(self.log, stretch=1)
        scrolled = QScrollArea()
        scrolled.setWidget(top)
        scrolled.setWidgetResizable(True)
        scrolled.setFrameShape(QFrame.Shape.NoFrame)
        # On a small screen the fields scroll, and the verdict stays in sight.
        column = QVBoxLayout(self)
        column.addWidget(scrolled, stretch=1)
        for part in (self.verdict, self.status, self.progress):
            column.addWidget(part)
        # Last, so that they stay under the pointer while the texts above them change.
        for buttons in ((self.start, self.cancel), (self.copy, self.save)):
            column.addLayout(row := QHBoxLayout())
            for button in buttons:
                row.addWidget(button)
        self.setMinimumWidth(340)

    def _start(self) -> None:
        with self._errors_shown():
            entries = self.form.entries()
            arguments = entries.arguments(self._inputs)
            self._frames = entries.frames.layer
            self.log.setPlainText(command_line(arguments) + "\n")
            self.worker.run(arguments, entries.instrument)
            self._set_running(True)
            self._say("Reading the frames")

    def _cancel(self) -> None:
        self.worker.cancel()
        self._set_running(False)
        self._say("Cancelled.")

    def _copy(self) -> None:
        with self._errors_shown():
            line = command_line(self.form.entries().arguments(self._inputs))
            self._inputs.keep()
            QApplication.clipboard().setText(line)
            self._say("Copied the command for these fields.")

    def _save(self) -> None:
        with self._errors_shown():
            shown = self.verdict.shown
            if shown is None or shown.result is None or shown.is_trusted is None:
                raise pl.InputError("Select a layer of a finished result first.")
            kinds = " ".join(f"*{suffix}" for suffix in pl.io.RESULT_SUFFIXES)
            if path := QFileDialog.getSaveFileName(self, "Save result", "result.h5", kinds)[0]:
                check_inputs_are_safe([Path(path)], self._sources)
                pl.io.write_result(shown.result, path, overwrite=True)  # the dialog has asked
                self._say(f"Wrote {path}.")

    def _hear(self, message: dict[str, Any]) -> None:
        match message["event"]:
            case "inputs":
                self._sources.update(message["files"])
            case "note":
                self.log.appendPlainText(with_flags(message["text"]))
            case "stage":
                self.progress.setMaximum(message.get("total", 0))
                self.progress.setValue(message.get("done", 0))
                self._say(message["text"])
            case "error":
                self._set_running(False)
                self._say(message["text"], is_error=True)
            case event:
                self._display.show(message, self._frames)
                self.verdict.refresh()
                if event == "result":
                    self._set_running(False)
                    self._say("")

    def _set_running(self, is_running: bool) -> None:
        self.start.setEnabled(not is_running)
        self.cancel.setEnabled(is_running)
        self.progress.setMaximum(0)
        self.progress.setVisible(is_running)
        self._display.drop_unfinished()

    def _say(self, text: str, *, is_error: bool = False) -> None:
        set_marked_text(self.status, text, False if is_error else None)

    @contextmanager
    def _errors_shown(self) -> Iterator[None]:
        try:
            yield
        except pl.InputError as error:
            self._say(str(error), is_error=True)
