"""From raw frames to those that the optics describe, with a note on each correction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phaseless.backend import Array, to_numpy, to_python
from phaseless.checks.inputs import per_pixel
from phaseless.errors import FramesError
from phaseless.model.brightness import EMPTY
from phaseless.optics import Optics
from phaseless.records.findings import listed

from .bayer import bayer_filters
from .flat import flattened
from .saturation import saturation_level

_LEAST_LIT_PIXELS = 30
_LEAST_GAIN = 0.2  # under a denser filter, a pixel adds more noise than it tells
_DENSE = 2 / 3  # clearer filters show the offset only roughly
_UNEVEN = 1.5  # between deciles; simulated specks gave 1.7 and more, and opaque bars 1.3


@dataclass(frozen=True)
class Frames:
    """A scan on its way through the corrections. Each returns it as it is if none is needed."""

    values: np.ndarray
    """Zero where not valid."""
    valid: np.ndarray
    notes: tuple[str, ...] = ()
    had_mosaic: bool = False

    def without_saturated(self, raw: Array, saturation: float | None) -> Self:
        readings = to_numpy(raw).reshape(self.values.shape)
        level = saturation_level(readings[self.valid], to_python(saturation))
        if not (clipped := self.valid & (readings >= level)).any():
            return self
        note = f"Left out {clipped.sum()} saturated pixels, which read {level:g} or more."
        return self.without(clipped, note)

    def over_flat(self, flat: Array | None, dark: Array | None, level: float | None = None) -> Self:
        if flat is None:
            return self
        shape = self.values.shape
        response = np.zeros(shape, self.values.dtype)
        np.copyto(response, per_pixel(flat, "flat", shape), where=self.valid)
        if dark is not None:
            np.subtract(response, to_numpy(dark), out=response, where=self.valid)
        values, valid = flattened(self.values, self.valid, response, level)
        note = "Divided by the flat frame."
        if unlit := np.count_nonzero(self.valid & ~valid):
            note += f" Left out {unlit} pixels where it has no light."
        return replace(self, values=values, valid=valid, notes=(*self.notes, note))

    def without_bayer_filters(self, optics: Optics) -> Self:
        """As a camera without colour filters would have taken them."""
        filters = bayer_filters(self.values, self.valid, are_pictures=optics.is_bright_field)
        if filters is None or _makes_a_mosaic(optics):
            return self
        gains = filters.tiled(self.values.shape).astype(self.values.dtype)
        valid = self.valid & (gains >= _LEAST_GAIN)
        evened = (self.values - filters.offset) / np.maximum(gains, _LEAST_GAIN)
        shares = ", ".join(f"{gain:.2f}" for gain in filters.gains.clip(min=0).flat)
        note = f"Evened out a colour camera's Bayer mosaic, whose filters pass {shares}."
        # The survey finds a picture's offset from its noise, which dense filters leave uneven.
        if optics.is_bright_field and filters.offset and filters.gains.min() < _DENSE:
            note += f" Subtracted the offset of {filters.offset:.4g} that it shows."
        else:
            evened += filters.offset
        if dim := np.count_nonzero(self.valid & ~valid):
            note += f" Left out the {dim} pixels under filters that pass less than {_LEAST_GAIN}."
        return replace(
            self, values=evened * valid, valid=valid, notes=(*self.notes, note), had_mosaic=True
        )

    def without_empty(self, optics: Optics, numbers: np.ndarray | None) -> Self:
        """Less the frames that are dark beside their peers, as when the shutter stayed shut."""
        # In very low light a frame can be dark by chance.
        if (
            self.values.ndim != 3
            or np.count_nonzero(self.values, axis=(1, 2)).max() < _LEAST_LIT_PIXELS
        ):
            return self
        counts = self.valid.sum(axis=(1, 2))
        # NaN, which compares as False, stands for a frame about which nothing is known.
        light = self.values.sum(axis=(1, 2), dtype=float) / np.where(counts, counts, np.nan)
        if not optics.is_bright_field:  # a pattern's darkest pixel reads the offset, or less
            light -= max(self.values.min(where=self.valid, initial=np.inf), 0)
        if not (empty := empty_frames(light, optics)).any():
            return self
        return self.without(empty[:, None, None], empty_frames_note(empty, numbers))

    def without(self, pixels: np.ndarray, note: str) -> Self:
        valid = self.valid & ~pixels
        if not ((values := self.values * valid) > 0).any():
            raise FramesError(f"No light is left to reconstruct from. {note}")
        return replace(self, values=values, valid=valid, notes=(*self.notes, note))


def _makes_a_mosaic(optics: Optics) -> bool:
    """Whether the empty beam has such a pattern, as it may behind a periodic mask."""
    if not optics.is_complete:
        return False
    beam = np.ones(optics.field_shape, np.complex64)
    light = np.concatenate([part.light(part.forward(beam)) for _, part in optics.groups(beam)])
    everywhere = np.ones(light.shape, bool)
    return bayer_filters(light, everywhere, are_pictures=optics.is_bright_field) is not None


def empty_frames(light: np.ndarray, optics: Optics) -> np.ndarray:
    """From each frame's mean `light`, which is NaN if nothing is known of it."""
    if not (is_dim := light < EMPTY * np.nanmax(light)).any():
        return is_dim
    due = optics.due_light(light)
    empty = (light < EMPTY * due) | ((due == 0) & (light == 0))
    # The dark frames of a sparse object say where it is not.
    is_sparse = optics.is_scanned and _is_uneven(light[~empty], due[~empty])
    return np.asarray(empty & (not is_sparse))


def _is_uneven(light: np.ndarray, due: np.ndarray) -> bool:
    shares = (light / np.where(due > 0, due, np.nan))[np.isfinite(light) & (due > 0)]
    return shares.size > 0 and bool(np.quantile(shares, 0.9) > _UNEVEN * np.quantile(shares, 0.1))


def empty_frames_note(empty: np.ndarray, numbers: np.ndarray | None) -> str:
    named = listed(
        [str(one) for one in (np.flatnonzero(empty) if numbers is None else numbers[empty])]
    )
    return f"Left out the empty frame{'s' * int(empty.sum() > 1)} {named} (counted from 0)."
