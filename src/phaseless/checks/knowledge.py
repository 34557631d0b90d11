"""Check what the user knows about the object, and bring it to the problem's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phaseless.backend import Array, blur, like, single, to_numpy, to_python
from phaseless.errors import InputError
from phaseless.priors import Material


def checked_bounds(bounds: Any, unit: float) -> tuple[float, float] | None:
    if bounds is None:
        return None
    limits = to_numpy(bounds)
    if limits.shape != (2,) or None in limits.tolist() or not limits[0] < limits[1]:
        raise InputError(f"bounds must be (lowest, highest), such as (0, 1), not {bounds}.")
    return float(limits[0]) / unit**0.5, float(limits[1]) / unit**0.5


def check_brightness(bounds: tuple[float, float] | None, amplitude: float, unit: float) -> None:
    """Refuse bounds that cannot supply the measured light: they are in other units."""
    if bounds is not None and amplitude > 1.3 * max(map(abs, bounds)):
        raise InputError(
            f"The frames need an object of amplitude about {amplitude * unit**0.5:.3g}, which is "
            "beyond the bounds. These are in the square root of the intensities' units."
        )


def checked_start(start: Array | None, coverage: Array, unit: float) -> Array | None:
    if start is None:
        return None
    return like(single(_image(start, "start", coverage.shape) / unit**0.5, 1j), coverage)


def checked_support(support: Array | None, coverage: Array) -> Array | None:
    """The user's support, less any region that no light passes through. Small gaps stay."""
    lit = to_numpy(coverage) > 0
    inside = lit if lit.all() else lit | (blur(single(lit), 2.0) > 0.03)
    if support is not None:
        inside = inside & (_image(support, "support", lit.shape) != 0)
    if not (inside & lit).any():
        raise InputError("No light passes through the support.")
    return None if inside.all() else like(inside, coverage)


def checked_empty(empty: Array | None, support: Array | None, coverage: Array) -> Array | None:
    if empty is None:
        return None
    mask = _image(empty, "empty beam's mask", coverage.shape) != 0
    if mask.all():
        raise InputError(
            "The empty beam's mask leaves no object. It is False, or 0, on the object."
        )
    if support is not None and (mask & (to_numpy(support) == 0)).any():
        raise InputError("The empty beam lies outside the support, where there is no light.")
    return like(mask, coverage)


def checked_material(material: Any, bounds: Any) -> Material | None:
    if material is None:
        return None
    found = Material.named(to_python(material))
    if bounds is not None and not found.is_absorbing:
        raise InputError("Bounds make the object real, and this material gives it a phase.")
    return found if bounds is None else None


@dataclass(frozen=True)
class InUserUnits:
    """A user's denoiser, which sees images at the scale that the user knows."""

    denoiser: Callable[[Array, float], Array]
    scale: float

    def __call__(self, image: Array, sigma: float) -> Array:
        return self.denoiser(self.scale * image, self.scale * sigma) / self.scale


def _image(values: Array, name: str, shape: tuple[int, ...]) -> np.ndarray:
    image = to_numpy(values)
    if image.shape != tuple(shape):
        raise InputError(f"The {name} must have shape {tuple(shape)}, not {image.shape}.")
    if not np.isfinite(image).all() or not image.any():
        raise InputError(f"The {name} is all zero, or holds NaN or infinite values.")
    return image
