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
        levels = np.where(self._valid, self.scan.intensities, 0)
        if negative := np.count_nonzero(levels < 0):
            raise InputError(
                f"{negative} valid pixels are negative, so the frames are no square roots or other "
                "powers of the light. Leave out `amplitudes=True` or `gamma=...`, or mark those "
                "pixels in `valid=...`."
            )
        return replace(self, scan=replace(self.scan, intensities=raised(levels, gamma)))

    def cropped(self, top: int, left: int, height: int, width: int) -> Self:
        """A window of the frames, and the same one of the object."""
        optics, whole = wrapped(self.scan.optics), self._shape
        if optics.cropped(0, 0, *whole) is None:
            raise InputError(
                "`crop=...` is for near-field frames without a probe. In others, a part of a "
                "frame is no picture of a part of the object."
            )
        if top + height > whole[0] or left + width > whole[1]:
            raise InputError(
                f"`crop={(top, left, height, width)}` reaches past the frames, which are "
                f"{shape_text(whole)}. It is the top row, left column, height and width."
            )
        _check_size((height, width), "crop")

        def window(image: NDArray[Any], _: str = "") -> NDArray[Any]:
            return image[..., top : top + height, left : left + width].copy()

        return self._mapped(window, optics.cropped(top, left, height, width))

    def binned(self, factor: int) -> Self:
        """Means over squares of pixels, which keep the units of the frames and of the field."""
        height, width = (length // factor for length in self._shape)
        _check_size((height, width), "bin")
        if (optics := wrapped(self.scan.optics).binned(factor)) is None:
            raise InputError(
                "`bin=...` is for near-field frames without masks or a probe. In others, larger "
                "pixels of the detector are not larger pixels of the object."
            )

        def merged(image: NDArray[Any], name: str) -> NDArray[Any]:
            blocks = image[..., : height * factor, : width * factor].reshape(
                *image.shape[:-2], height, factor, width, factor
            )
            # A mean of only some pixels would lie off centre, and be dark beside saturated ones.
            merge = {"valid": np.all, "empty": np.all, "support": np.any}.get(name)
            if merge is not None:
                return np.asarray(merge(blocks, axis=(-3, -1)))
            return np.asarray(blocks.mean(axis=(-3, -1), dtype=np.result_type(blocks, float)))

        frames = np.where(self._valid, self.scan.intensities, 0)
        scan = replace(self.scan, intensities=frames, noise=_averaged(self.scan.noise, factor**2))
        return replace(self, scan=scan)._mapped(merged, optics)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.scan.intensities.shape[-2:]

    @property
    def _valid(self) -> Any:
        return True if self.scan.valid is None else self.scan.valid

    def _mapped(self, change: Callable[[NDArray[Any], str], NDArray[Any]], optics: Any) -> Self:
        """Each image of the frames' size changed. One of another size may be a result's already."""

        def changed(owner: Any, *names: str) -> dict[str, Any]:
            images = {name: getattr(owner, name) for name in names}
            fitting = (name for name in names if np.shape(images[name])[-2:] == self._shape)
            return {name: change(images[name], name) for name in fitting}

        arrays = changed(self.scan, "intensities", "valid", "truth")
        scan = replace(self.scan, optics=optics, **arrays)
        return replace(
            self, scan=scan, **changed(self, "dark", "flat", "support", "empty", "start")
        )


def _check_size(shape: tuple[int, int], option: str) -> None:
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
