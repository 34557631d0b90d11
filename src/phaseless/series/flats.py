"""The flats that a series gives itself: its median, or one fitted to each item."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from phaseless.errors import InputError
from phaseless.series.eigenflats import Beam

Frames = NDArray[Any]

MEDIAN, MEAN = "median", "mean"
MOST_HELD = 25
"""The items that a median holds in memory at once."""
_MOST_GROUPS = 4
_LEAST_ITEMS = 3
_DETAIL = 16  # pixels; slower changes may be the lamp's
_OPPOSITE = 0.35  # a correlation; unrelated items have next to none


def median_flat(item: Callable[[int], Frames | None], count: int, dark: Any) -> Frames:
    """The background of objects that move, with the `dark` level in it.

    It is the mean of the medians of a few groups, each of which spans the whole series. Items are
    first brought to one brightness. One that is None or dark, or of another shape, is left out.
    """
    numbers = np.linspace(0, count - 1, min(count, MOST_HELD * _MOST_GROUPS)).round().astype(int)
    groups = ceil(len(numbers) / MOST_HELD)
    held, lights = None, []
    total: Any = 0
    for first in range(groups):
        size = 0
        for number in numbers[first::groups].tolist():
            if (frames := item(number)) is None:
                continue
            held = np.empty((MOST_HELD, *frames.shape), np.float32) if held is None else held
            if frames.shape != held.shape[1:]:
                continue
            light = np.nan_to_num(less_dark(frames, dark), nan=0, posinf=0, neginf=0)
            if (means := light.mean(axis=(-2, -1), keepdims=True)).min() > 0:
                held[size], size = light / means, size + 1
                lights.append(means)
        if held is not None and size:
            ends = held[[0, size - 1]]
            total += size * (median := np.median(held[:size], axis=0, overwrite_input=True))
            if size >= _LEAST_ITEMS and _are_opposite(*(ends - median)):
                raise InputError(
                    "The objects hardly move, so `flat='median'` would take them for the "
                    "background. Give a picture of the empty beam instead."
                )
    if len(lights) < _LEAST_ITEMS:
        raise InputError(
            f"`flat='median'` needs at least {_LEAST_ITEMS} items with light, and found "
            f"{len(lights)}. Give a picture of the empty beam instead."
        )
    return with_dark(total * np.median(lights, axis=0) / len(lights), dark)


def _are_opposite(first: Frames, last: Frames) -> bool:
    """Of the detail by which the series' ends differ from its median.

    An object that moves by less than its fringes leaves the median, as much before as after it.
    """
    first, last = (
        one - ndimage.uniform_filter(one, _DETAIL, axes=(-2, -1)) for one in (first, last)
    )
    return bool(np.vdot(first, last) < -_OPPOSITE * np.linalg.norm(first) * np.linalg.norm(last))


@dataclass(frozen=True)
class FittedFlat:
    """A beam for each of an item's frames, since each was taken at its own time and place."""

    beams: tuple[Beam, ...]
    dark: Any

    @classmethod
    def of(cls, flat: Callable[[int], Frames], count: int, dark: Any) -> Self:
        """From `count` flats of `(S, H, W)`, which include the `dark` level."""

        def beam(frame: int) -> Beam:
            return Beam.of(lambda number: less_dark(flat(number), dark)[frame], count)

        return cls(tuple(map(beam, range(len(flat(0))))), dark)

    @property
    def mean(self) -> Frames:
        return with_dark(np.stack([beam.mean for beam in self.beams]), self.dark)

    @property
    def components(self) -> int:
        """How many stand out of the noise. It is 0 for a steady beam."""
        return max(len(beam.components) for beam in self.beams)

    def under(self, frames: Frames, valid: Frames | None) -> Frames:
        """The flat of these `frames`; the mean one if they are of no use, which is said later."""
        shape = (len(self.beams), *self.beams[0].mean.shape)
        if shape not in (frames.shape, (1, *frames.shape)) or frames.dtype.kind not in "buif":
            return self.mean
        lights = less_dark(frames.reshape(shape), self.dark)
        marks = [None] * len(lights) if valid is None else np.broadcast_to(valid != 0, shape)
        flats = list(map(Beam.under, self.beams, lights, marks))
        return with_dark(np.stack(flats), self.dark)


def less_dark(frames: Frames, dark: Any) -> Frames:
    return np.subtract(frames, 0 if dark is None else dark, dtype=np.float32)


def with_dark(light: Any, dark: Any) -> Frames:
    return np.add(light, 0 if dark is None else dark, dtype=np.float32)
