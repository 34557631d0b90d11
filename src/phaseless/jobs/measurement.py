"""A scan with the images that go with it, and what is done to them all before a reconstruction."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.response import raised
from phaseless.optics import wrapped
from phaseless.pipeline.saturation import saturation_level
from phaseless.records import Scan
from phaseless.records.sizes import shape_text

# With 4% of the pixels held out, a smaller frame has fewer than the 10 that a verdict needs.
_LEAST_SIDE = 16


@dataclass(frozen=True)
class Measurement:
    """`dark`, `flat` and `saturation` belong to the detector, and the others to the object."""

    scan: Scan
    dark: Any = None
    flat: Any = None
    saturation: float | None = None
    support: Any = None
    empty: Any = None
    start: Any = None
    notes: tuple[str, ...] = ()
    """What a result is to say of how it was read."""

    def without_saturated(self, report: Callable[[str], object]) -> Self:
        """With saturated pixels not valid. Only the frames as they were stored can show them."""
        frames = self.scan.intensities
        if frames.dtype.kind == "c":
            raise InputError(f"The frames must be real numbers, not {frames.dtype}.")
        valid = np.broadcast_to(True if self.scan.valid is None else self.scan.valid, frames.shape)
        if not (readings := frames[valid & np.isfinite(frames)]).size:
            raise InputError("No pixel is both valid and finite. `valid=...` marks the good ones.")
        level = saturation_level(readings, self.saturation)
        if (clipped := valid & np.isfinite(frames) & (frames >= level)).any():
            report(f"Left out {clipped.sum()} saturated pixels, which read {level:g} or more.")
        return replace(self, scan=replace(self.scan, valid=valid & ~clipped), saturation=inf)

    def linearized(self, gamma: float) -> Self:
        """With the frames raised to the power `gamma`."""
        levels = np.where(self.valid, self.scan.intensities, 0)
        if negative := np.count_nonzero(levels < 0):
            raise InputError(
                f"{negative} valid pixels are negative, so the frames are no square roots or other "
                "powers of the light. Leave out `amplitudes=True` or `gamma=...`, or mark those "
                "pixels in `valid=...`."
            )
        return replace(self, scan=replace(self.scan, intensities=raised(levels, gamma)))

    def cropped(self, crop: Any) -> Self:
        """A window of the frames, and the same one of the object."""
        optics = wrapped(self.scan.optics)
        if optics.cropped(0, 0, *self.shape) is None:
            raise InputError(
                "`crop=...` is for near-field frames and for scans. In others, a part of a "
                "frame is no picture of a part of the object."
            )
        return self.cut(window := self.window(crop), optics.cropped(*window))

    def window(self, crop: Any) -> tuple[int, ...]:
        """The top, left, height and width of a `Setup`'s crop. A square lies in the middle."""
        window = crop if np.ndim(crop) else (*((n - crop) // 2 for n in self.shape), crop, crop)
        top, left, height, width = window
        if min(top, left) < 0 or top + height > self.shape[0] or left + width > self.shape[1]:
            raise InputError(
                f"`crop={crop}` reaches past the frames, which are {shape_text(self.shape)}. It "
                "is a square's side, or the top row, left column, height and width."
            )
        check_size((height, width), "crop")
        return tuple(window)

    def cut(self, window: tuple[int, ...], optics: Any) -> Self:
        """That part of each image, which has these `optics`."""
        top, left, height, width = window
        part = np.s_[..., top : top + height, left : left + width]
        return self.mapped(lambda image, _: image[part].copy(), optics)

    def binned(self, factor: int) -> Self:
        """Larger pixels of the frames, and the same ones of the object."""
        check_size(tuple(length // factor for length in self.shape), "bin")
        if (optics := wrapped(self.scan.optics).binned(factor)) is None:
            raise InputError(
                "`bin=...` is for near-field frames without masks, and for scanned probes. In "
                "others, larger pixels of the detector are not larger pixels of the object."
            )
        return self.merged(factor, optics)

    def merged(self, factor: int, optics: Any) -> Self:
        """Means over squares of pixels, which keep the units of the frames and of the field."""
        height, width = (length // factor for length in self.shape)

        def means(image: NDArray[Any], name: str) -> NDArray[Any]:
            blocks = image[..., : height * factor, : width * factor].reshape(
                *image.shape[:-2], height, factor, width, factor
            )
            # A mean of only some pixels would lie off centre, and be dark beside saturated ones.
            merge = {"valid": np.all, "empty": np.all, "support": np.any}.get(name)
            if merge is not None:
                return np.asarray(merge(blocks, axis=(-3, -1)))
            return np.asarray(blocks.mean(axis=(-3, -1), dtype=np.result_type(blocks, float)))

        frames = np.where(self.valid, self.scan.intensities, 0)
        scan = replace(self.scan, intensities=frames, noise=_averaged(self.scan.noise, factor**2))
        return replace(self, scan=scan).mapped(means, optics)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.scan.intensities.shape[-2:]

    @property
    def valid(self) -> Any:
        return True if self.scan.valid is None else self.scan.valid

    def mapped(self, change: Callable[[NDArray[Any], str], NDArray[Any]], optics: Any) -> Self:
        """Each image of the frames' size changed. One of another size may be a result's already."""

        def changed(owner: Any, *names: str) -> dict[str, Any]:
            images = {name: getattr(owner, name) for name in names}
            fitting = (name for name in names if np.shape(images[name])[-2:] == self.shape)
            return {name: change(images[name], name) for name in fitting}

        arrays = changed(self.scan, "intensities", "valid", "truth")
        scan = replace(self.scan, optics=optics, **arrays)
        return replace(
            self, scan=scan, **changed(self, "dark", "flat", "support", "empty", "start")
        )


def check_size(shape: tuple[int, ...], option: str) -> None:
    """Refuse the frames that an `option` leaves if they are too small."""
    if min(shape) < _LEAST_SIDE:
        raise InputError(
            f"`{option}=...` leaves frames of {shape_text(shape)}. Each side needs at least "
            f"{_LEAST_SIDE} pixels."
        )


def _averaged(noise: Any, count: int) -> Any:
    """The noise of the mean of `count` pixels, whose variance is that many times smaller."""
    if noise is None:
        return None
    values = {"gain": noise.gain / count, "sigma": noise.sigma / count**0.5}
    return replace(noise, **{f.name: values[f.name] for f in fields(noise) if f.name in values})
