"""The window of `phaseless view`."""

from typing import Any

import napari

from phaseless.viewer.reader import read_layers


def open_window(source: str | None, given: dict[str, Any]) -> Any:
    """A viewer that shows `source`, with the options that were `given` in the widget's fields."""
    found = [] if source is None else read_layers(source)  # a bad file opens no window
    viewer = napari.Viewer(title="phaseless")
    viewer.canvas.overlays.scale_bar.visible = True
    for image, options, _ in found:
        viewer.add_image(image, **options)
    _, widget = viewer.window.add_plugin_dock_widget("phaseless", "Reconstruct")
    widget.form.fill(given)
    return viewer
