"""The layers of a run, from its first look to its result."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Shapes

import phaseless as pl
from phaseless.cli.frontend import images_of
from phaseless.viewer import layers
from phaseless.viewer.grid import Grid
from phaseless.viewer.layers import KEY, Shown


class Display:
    """Results stay. A first look lasts until the next run's, and an iterate until the next one."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._preview: list[Any] = []
        self._unfinished: dict[str, Any] = {}

    def show(self, message: dict[str, Any], frames: Any) -> None:
        """Show the file of a worker's message over the layer of the `frames`."""
        event, path, grid = message["event"], Path(message["path"]), Grid(*message["grid"])
        if event == "iterate":
            images, shown = images_of(np.load(path)), Shown("Unfinished, and not yet judged.")
        else:
            result = pl.load(path)
            images, shown = images_of(result), Shown.of(result)
        path.unlink()
        is_first = not self._unfinished
        grid.calibrate(frames, [one for one in self._viewer.layers if isinstance(one, Shapes)])
        frames.visible = frames.visible and grid.is_picture
        if event == "preview":
            shown = Shown("A first look, which is not judged.", None, result)
            self._remove(self._preview)
        for image, options, _ in layers.field_layers(images, message["method"], shown, None):
            self._put(image, options | grid.placement(frames, image.ndim))
        if is_first:
            self._viewer.reset_view()
        if event == "preview":
            self._preview = list(self._unfinished.values())
        if event == "result":
            for layer in self._preview:
                layer.visible = False  # it would show where the result has no values
        if event != "iterate":
            self._unfinished = {}

    def drop_unfinished(self) -> None:
        self._remove(list(self._unfinished.values()))
        self._unfinished = {}

    def _put(self, image: Any, options: dict[str, Any]) -> None:
        part = options["metadata"]["part"]
        if (layer := self._unfinished.get(part)) is None or layer not in self._viewer.layers:
            self._unfinished[part] = self._viewer.add_image(image, **options)
            return
        layer.data, layer.metadata[KEY] = image, options["metadata"][KEY]
        layer.scale, layer.translate = options["scale"], options["translate"]
        layers.restyle(layer)

    def _remove(self, unwanted: list[Any]) -> None:
        for layer in unwanted:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
