"""What is known of the field that is selected: its verdict and its other planes."""

from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider, QVBoxLayout, QWidget

import phaseless as pl
from phaseless.cli.frontend import images_of, with_flags
from phaseless.viewer import layers
from phaseless.viewer.layers import KEY, Shown

_STEPS = 200  # each way, as far as the farthest frame
_COLOURS = {True: "#3fa55b", False: "#e5484d", None: "gray"}


def plain_label() -> QLabel:
    """Qt would take a file's name for markup if it looked like it."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    return label


def set_marked_text(label: QLabel, text: str, is_good: bool | None) -> None:
    """With a bar at its side: green, red, or for None grey."""
    label.setText(with_flags(text))
    label.setStyleSheet(f"border-left: 4px solid {_COLOURS[is_good]}; padding: 2px 4px")
    label.setVisible(bool(text))


class Verdict(QWidget):
    """It follows the selection, and keeps to the last field while other layers are selected."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._layers, self._dims = viewer.layers, viewer.dims
        self.shown: Shown | None = None
        self.text, self.plane = plain_label(), plain_label()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS, _STEPS)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.text, self.plane, self.slider):
            column.addWidget(part)
        self.slider.valueChanged.connect(self._refocus)
        self._layers.selection.events.active.connect(self.refresh)
        self._layers.events.removed.connect(self.refresh)
        self._dims.events.point.connect(self._follow_series)
        self.refresh()

    def refresh(self, event: Any = None) -> None:
        candidates = [self._layers.selection.active, *self._own_layers(), *self._layers[::-1]]
        layer = next(filter(_is_of_field, candidates), None)
        shown = layer and layer.metadata[KEY]
        if shown is not self.shown:
            self.slider.setValue(0)
        self.shown = shown
        if layer is None or shown is None:
            set_marked_text(self.text, "", None)
        else:
            if shown.series is not None:
                shown = shown.at(layer.world_to_data(self._dims.point), layer.data.shape)
            set_marked_text(self.text, f"{layer.name}\n{shown.verdict}", shown.is_trusted)
        for part in (self.plane, self.slider):
            part.setVisible(self._hologram is not None)
        self._name_plane()

    def _follow_series(self, event: Any) -> None:
        if self.shown is not None and self.shown.series is not None:
            self.refresh()

    @property
    def _hologram(self) -> pl.Result | None:
        result = self.shown and self.shown.result
        return result if result and isinstance(result.optics, pl.NearField) else None

    @property
    def _distance(self) -> float:
        assert self._hologram is not None
        farthest = np.abs(self._hologram.optics.distances).max()
        return float(farthest * self.slider.value() / _STEPS)

    def _own_layers(self) -> list[Any]:
        return [
            one for one in self._layers if _is_of_field(one) and one.metadata[KEY] is self.shown
        ]

    def _name_plane(self) -> None:
        if self._hologram is not None:
            self.plane.setText(f"Refocus: {1e6 * self._distance:+.5g} µm from the object's plane")

    def _refocus(self, steps: int) -> None:
        if (result := self._hologram) is None:
            return
        images = images_of(result.refocused(self._distance) if steps else result.field)
        for layer in self._own_layers():
            if (part := layer.metadata["part"]) in images:
                layer.data = images[part]
                layers.restyle(layer)
            elif part == "image":  # a real object is complex in other planes
                layer.data = images["amplitude"]
            else:
                layer.visible = not steps
        self._name_plane()


def _is_of_field(layer: Any) -> bool:
    return layer is not None and isinstance(layer.metadata.get(KEY), Shown)
