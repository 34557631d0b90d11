"""The window of `phaseless view`."""

from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QApplication

from phaseless.viewer.reader import read_layers

_LEAST_SIZE = 1200, 700  # napari's own first size leaves no canvas beside the widget


def open_window(source: str | None, given: dict[str, Any]) -> Any:
    """A viewer that shows `source`, with the options that were `given` in the widget's fields."""
    found = [] if source is None else read_layers(source)  # a bad file opens no window
    viewer = napari.Viewer(title="phaseless")
    viewer.canvas.overlays.scale_bar.visible = True
    _, widget = viewer.window.add_plugin_dock_widget("phaseless", "Reconstruct")
    width, height = np.maximum(viewer.window.geometry()[2:], _LEAST_SIZE).tolist()
    viewer.window.resize(width, height)
    for image, options, _ in found:
        viewer.add_image(image, **options)
    widget.form.fill(given)
    QApplication.processEvents()  # which gives the canvas its final size
    viewer.reset_view()
    return viewer
