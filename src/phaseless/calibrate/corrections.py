"""From raw frames to those that the optics describe, with a note on each correction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.errors import InputError
from phaseless.optics import NearField, Optics

from .alignment import align
from .brightness import EMPTY, empty_frames
from .drift import moved_back
from .flat import flattened
from .frames import per_pixel
from .saturation import saturation_level

_MOST_LISTED = 20


@dataclass(frozen=True)
class Frames:
    """A scan on its way through the corrections. Each returns it as it is if none is needed."""

    values: np.ndarray
    """Zero where not valid."""
    valid: np.ndarray
    optics: Optics
    notes: tuple[str, ...] = ()
    start: np.ndarray | None = None
    """A field that a correction came upon, and that a method might not find by itself."""

    def without_saturated(self, raw: Array, saturation: float | None) -> Self:
        readings = to_numpy(raw).reshape(self.values.shape)
        level = saturation_level(readings[self.valid], saturation)
        if not (clipped := self.valid & (readings >= level)).any():
            return self
        note = f"Left out {clipped.sum()} saturated pixels, which read {level:g} or more."
        return self._without(clipped, note)

    def over_flat(self, flat: Array | None, dark: Array | None) -> Self:
        if flat is None:
            return self
        shape = self.values.shape
        response = np.zeros(shape, self.values.dtype)
        np.copyto(response, per_pixel(flat, "flat", shape), where=self.valid)
        if dark is not None:
            np.subtract(response, to_numpy(dark), out=response, where=self.valid)
        values, valid = flattened(self.values, self.valid, response)
        note = "Divided by the flat frame."
        if unlit := np.count_nonzero(self.valid & ~valid):
            note += f" Left out {unlit} pixels where it has no light."
        return replace(self, values=values, valid=valid, notes=(*self.notes, note))

    def without_empty(self) -> Self:
        if self.values.ndim != 3:
            return self
        return self._without_frames(empty_frames(self.values, self.valid, self.optics))

    def evened(self, brightness: np.ndarray, offset: float = 0.0) -> Self:
        """Divide each frame's light by its `brightness`, or leave it out if it has none."""
        empty = brightness < EMPTY
        frames, brightness = self._without_frames(empty), np.where(empty, 1, brightness)
        if (brightness == 1).all():
            return frames
        factors = brightness.astype(self.values.dtype)[:, None, None]
        values = ((frames.values - offset) / factors + offset) * frames.valid
        note = (
            f"Evened out the frames' brightness, which ran from {brightness.min():.2f} (frame "
            f"{brightness.argmin()}) to {brightness.max():.2f} (frame {brightness.argmax()}) "
            "times the median."
        )
        return replace(frames, values=values, notes=(*frames.notes, note))

    def aligned(self, seed: int) -> Self:
        if not isinstance(self.optics, NearField):
            return self
        drift, distances, brightness, start = align(self.values, self.valid, self.optics, seed)
        frames = self.evened(brightness)
        if drift.any():
            values, valid = moved_back(frames.values, frames.valid, drift)
            moves = _listed([f"({down:.1f}, {across:.1f})" for down, across in 0 - drift])
            note = f"The planes drifted. Moved them by {moves} pixels (down, right)."
            frames = replace(frames, values=values, valid=valid, notes=(*frames.notes, note))
        if change := abs(distances - self.optics.distances).max():
            note = f"Refined the distances by up to {change:.2g} m; the result's optics has them."
            optics = replace(self.optics, distances=distances)
            frames = replace(frames, optics=optics, notes=(*frames.notes, note))
        if start is not None:
            start = start * float(frames.values[frames.valid].mean()) ** 0.5
            note = "The object is thick, so the start is the best of several coarse fits."
            frames = replace(frames, start=start, notes=(*frames.notes, note))
        return frames

    def _without_frames(self, empty: np.ndarray) -> Self:
        if not empty.any():
            return self
        numbers = _listed([str(number) for number in np.flatnonzero(empty)])
        note = f"Left out the empty frame{'s' * int(empty.sum() > 1)} {numbers} (counted from 0)."
        return self._without(empty[:, None, None], note)

    def _without(self, pixels: np.ndarray, note: str) -> Self:
        valid = self.valid & ~pixels
        if not ((values := self.values * valid) > 0).any():
            raise InputError(f"No light is left to reconstruct from. {note}")
        return replace(self, values=values, valid=valid, notes=(*self.notes, note))


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
