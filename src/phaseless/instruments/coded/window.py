"""The part of a camera's own frames that is one diffraction order.

The solvers need a grid that spans one order, with at least a pixel for each of the masks'. Where
the camera has no pixel, because it is smaller or coarser, that grid has one that is not valid.
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from .camera import Camera
from .optics import CodedDiffraction


class Window(NamedTuple):
    stated: CodedDiffraction
    subpixels: int
    """Of the grid, each way in a pixel of the camera."""
    corner: np.ndarray
    shape: np.ndarray

    @classmethod
    def on_frames(cls, stated: CodedDiffraction) -> Self:
        """The window that holds the whole frames."""
        subpixels = ceil(max(np.divide(stated.field_shape, stated.order)) - 0.01)
        return cls(
            stated, subpixels, np.zeros(2, int), subpixels * np.array(stated.frames_shape[1:])
        )

    def on_order(self, camera: Camera) -> Self:
        """The order that lies there on the stated frames."""
        span = self.subpixels * np.multiply(self.stated.order, camera.scale)
        shape = np.maximum(np.rint(span).astype(int), self.stated.field_shape)
        middle = np.rint(self.subpixels * (self._middle + camera.shift)).astype(int)
        return self._replace(corner=middle - shape // 2, shape=shape)

    def cut(self, frames: np.ndarray) -> np.ndarray:
        """With zero, or False, where the camera has no pixel."""
        sources, targets = [], []
        for n, first, length in zip(frames.shape[1:], self.corner, self.shape, strict=True):
            places = self.subpixels * np.arange(n) - first
            sources.append(np.flatnonzero((places >= 0) & (places < length)))
            targets.append(places[sources[-1]])
        window = np.zeros((len(frames), *self.shape), frames.dtype)
        window[:, targets[0][:, None], targets[1]] = frames[:, sources[0][:, None], sources[1]]
        return window

    def optics(self, camera: Camera) -> CodedDiffraction:
        """That of the window, for a `camera` as it lies on the stated frames."""
        shift = self.subpixels * (self._middle + camera.shift) - self.corner - self.shape // 2
        return self.stated.changed(
            detector_shape=tuple(self.shape.tolist()),
            camera=replace(camera, shift=tuple(shift)),
            subpixels=self.subpixels,
        )

    def on_stated_frames(self, camera: Camera) -> Camera:
        """The inverse of what `optics` does to a camera."""
        place = (self.corner + self.shape // 2 + camera.shift) / self.subpixels
        return replace(camera, shift=tuple(place - self._middle))

    @property
    def _middle(self) -> np.ndarray:
        return np.array(self.stated.frames_shape[1:]) // 2
