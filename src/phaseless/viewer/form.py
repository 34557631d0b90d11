"""The fields: a layer of frames, its instrument, and that instrument's options."""

import shlex
from collections import Counter
from functools import partial
from itertools import pairwise
from typing import Any

from napari.layers import Image, Shapes
from qtpy.QtWidgets import QComboBox, QFileDialog, QGridLayout, QLabel, QLineEdit, QStyle, QWidget

import phaseless as pl
from phaseless.cli.frontend import INSTRUMENTS, flag
from phaseless.viewer.command import Entries, option_words
from phaseless.viewer.frames import Frames
from phaseless.viewer.layers import KEY, Origin, Shown

_DRAWN = {
    "crop": "A layer of shapes. The rectangle around them is reconstructed.",
    "empty": "A layer of shapes that lie where the beam passes untouched.",
}
_FILES = ("masks", "positions", "directions", "probe", "dark", "flat")
_SHARED_BY = Counter(name for one in INSTRUMENTS.values() for name in one.options)


class Form(QWidget):
    """Each field has its option's name, as the messages do, and takes what the option takes."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._layers = viewer.layers
        self._frames: Frames | None = None
        self.layer, self.instrument, self.more = _choice(), _choice(), QLineEdit()
        self.instrument.addItems(list(INSTRUMENTS))
        self.more.setPlaceholderText("such as --bin 2 --saturation 4095")
        self.more.setToolTip("Any that 'phaseless reconstruct --help' lists for the scan.")
        self.drawn = {name: _choice() for name in _DRAWN}
        self.typed = {name: self._line(name) for name in _SHARED_BY if name not in _DRAWN}
        fields = {"Frames": self.layer, "Instrument": self.instrument, "Other options": self.more}
        fields |= {flag(name): field for name, field in (self.typed | self.drawn).items()}
        self._rows = {title: (QLabel(title), field) for title, field in fields.items()}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        for label, field in self._rows.values():
            label.setParent(self)
            field.setParent(self)

        self.layer.currentIndexChanged.connect(self._take_frames)
        self.instrument.currentIndexChanged.connect(self._show_options)
        self._layers.events.inserted.connect(self._add_layer)
        self._layers.events.removed.connect(self._list_layers)
        self._layers.events.renamed.connect(self._list_layers)
        self._show_options()
        self._list_layers()

    def entries(self) -> Entries:
        if (layer := self.layer.currentData()) is None:
            raise pl.InputError("Open some frames first, or try File > Open Sample > phaseless.")
        options = INSTRUMENTS[instrument := self.instrument.currentText()].options
        values = {name: self.typed[name].text().strip() for name in options if name in self.typed}
        drawn = {
            name: self.drawn[name].currentData() if name in options else None for name in _DRAWN
        }
        return Entries(Frames.of(layer), instrument, values, self.more.text(), **drawn)

    def fill(self, given: dict[str, Any]) -> None:
        """From the options of `phaseless view`, which also tell the instrument."""
        own = self._frames and self._frames.instrument
        # An aperture makes a microscope of a file's planes, as it does on the command line.
        if given and (not own or (own == "hologram" and "na" in given)):
            known = {*given, *(self._frames.values if self._frames else ())}
            self.instrument.setCurrentText(_likeliest_instrument(known))
        if given.get("bead"):
            self.instrument.setCurrentText("bead")
        instrument, more = INSTRUMENTS[self.instrument.currentText()], []
        for name, value in given.items():
            words = option_words(name, value)
            if name in instrument.options and name in self.typed:
                self.typed[name].setText(" ".join(words[1:]))
                self.typed[name].setCursorPosition(0)  # or a first minus sign scrolls out of sight
            elif words[0] not in instrument.switches:
                more += words
        self.more.setText(shlex.join(more))

    def _line(self, name: str) -> QLineEdit:
        line = QLineEdit()
        if name in _FILES:
            icon = self.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
            button = line.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
            button.triggered.connect(partial(_browse, line))
        return line

    def _show_options(self) -> None:
        instrument = INSTRUMENTS[self.instrument.currentText()]
        self.instrument.setToolTip(instrument.summary)
        titles = ["Frames", "Instrument", *map(flag, instrument.options), "Other options"]
        for title, row in self._rows.items():
            for column, part in enumerate(row):
                self._grid.removeWidget(part)
                if title in titles:
                    self._grid.addWidget(part, titles.index(title), column)
                part.setVisible(title in titles)
        for above, below in pairwise(self._rows[title][1] for title in titles):
            self.setTabOrder(above, below)
        for name, (value, meaning) in instrument.options.items():
            if name in _DRAWN:
                self.drawn[name].setToolTip(_DRAWN[name])
            else:
                self.typed[name].setToolTip(meaning)
                self.typed[name].setPlaceholderText(f"such as {value}")

    def _add_layer(self, event: Any) -> None:
        self._list_layers()
        if isinstance(event.value.metadata.get(KEY), Origin):
            self.layer.setCurrentText(event.value.name)

    def _list_layers(self, event: Any = None) -> None:
        images = [one for one in self._layers if isinstance(one, Image)]
        _offer(self.layer, [one for one in images if not isinstance(one.metadata.get(KEY), Shown)])
        for choice in self.drawn.values():
            _offer(choice, [None, *(one for one in self._layers if isinstance(one, Shapes))])
        self._take_frames()

    def _take_frames(self) -> None:
        """Fill in what the chosen layer states. What was typed stays, unless it is a whole scan."""
        layer, before = self.layer.currentData(), self._frames
        if layer is (before and before.layer):
            return
        self._frames = None if layer is None else Frames.of(layer)
        values = self._frames.values if self._frames else {}
        instrument = self._frames and self._frames.instrument
        for name, line in self.typed.items():
            if instrument or name in values or (before and line.text() == before.values.get(name)):
                line.setText(values.get(name, ""))
                line.setCursorPosition(0)
        if instrument:
            self.instrument.setCurrentText(instrument)


def _choice() -> QComboBox:
    choice = QComboBox()  # whose long names do not widen the widget
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return choice


def _offer(choice: QComboBox, layers: list[Any]) -> None:
    chosen = choice.currentData()
    choice.blockSignals(True)
    choice.clear()
    for layer in layers:
        choice.addItem("no shapes" if layer is None else layer.name, layer)
    choice.setCurrentIndex(layers.index(chosen) if chosen in layers else 0)
    choice.blockSignals(False)


def _browse(line: QLineEdit, *_: object) -> None:
    if path := QFileDialog.getOpenFileName(line)[0]:
        line.setText(path)


def _likeliest_instrument(known: set[str]) -> str:
    """An option tells the more, the fewer instruments have it. Ties go to the one with fewest."""

    def score(name: str) -> tuple[float, int]:
        options = INSTRUMENTS[name].options
        return sum(1 / _SHARED_BY[one] for one in sorted(known & options.keys())), -len(options)

    return max((name for name, one in INSTRUMENTS.items() if not one.switches), key=score)
