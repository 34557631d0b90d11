"""Drawn shapes, on the pixels of the frames."""

from typing import Any

import numpy as np
from napari.layers import Shapes
from numpy.typing import NDArray

import phaseless as pl

_WITH_AREA = ("rectangle", "ellipse", "polygon")


def region(shapes: Any, frames: Any) -> NDArray[np.bool_]:
    """True at the pixels of a frame that any of the layer's `shapes` covers."""
    outlines = [
        (_in_pixels(corners, shapes, frames), kind)
        for corners, kind in zip(shapes.data, shapes.shape_type, strict=True)
        if kind in _WITH_AREA
    ]
    if not outlines:
        raise pl.InputError(f"Draw a rectangle, an ellipse or a polygon in '{shapes.name}'.")
    covered = Shapes(outlines).to_masks(frames.level_shapes[0][-2:]).any(axis=0)
    if not covered.any():
        raise pl.InputError(f"The shapes in '{shapes.name}' lie outside the frames.")
    return covered


def window(covered: NDArray[np.bool_]) -> tuple[int, int, int, int]:
    """The top, left, height and width of the least rectangle around a region."""
    rows, columns = (np.flatnonzero(covered.any(axis=axis)).tolist() for axis in (1, 0))
    return rows[0], columns[0], rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]


def _in_pixels(corners: NDArray[Any], shapes: Any, frames: Any) -> NDArray[Any]:
    # Each layer's world is in its own unit. Pixels and lengths are drawn one to one.
    unit = 1 * shapes.units[-1]
    ratio = unit.m_as(frames.units[-1]) if unit.is_compatible_with(frames.units[-1]) else 1
    places = (np.multiply(shapes.data_to_world(corner)[-2:], ratio) for corner in corners)
    return np.array([frames.world_to_data(place)[-2:] for place in places])
