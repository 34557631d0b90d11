"""The learned prior alone, for an image in white noise."""

from math import exp, inf, pi
from numbers import Real
from typing import Any

import numpy as np

from phaseless.backend import (
    Array,
    computing_on,
    is_complex,
    like,
    own_threads,
    phasor,
    single,
    to_numpy,
    workplace,
)
from phaseless.errors import InputError
from phaseless.optics.checks import unmasked
from phaseless.priors import PatchMixtures
from phaseless.priors.noise_level import patch_noise
from phaseless.priors.still_image import StillImage
from phaseless.stacks.gaps import filled

_LEAST_SIDE = 8  # pixels


@own_threads()
def denoise(
    image: Array,
    sigma: float | None = None,
    prior: PatchMixtures | None = None,
    *,
    wrapped: bool | None = None,
    seed: int = 0,
    device: Any = None,
) -> Array:
    """Remove white noise from a complex field, a wrapped phase or a real picture.

    Parameters
    ----------
    image : array
        Any axes before the last two count separate images, and so does a last axis of 3 or 4
        colours. Pixels that are NaN stay so.
    sigma : float, optional
        The noise's deviation; in a complex image, that of both parts together. Left out, it is
        estimated from each image.
    prior : optional
        From `learn`. It competes with the prior that is learned from the image.
    wrapped : bool, optional
        Whether a real image is a phase in radians. Left out, it is one if it spans a turn and jumps
        from one end to the other.
    seed, device
        As for `reconstruct`.

    Returns
    -------
    The same kind of array, of the same shape. Whole numbers come back as floats.
    """
    images = _checked(image)
    if sigma is not None:
        sigma = to_numpy(sigma).item() if np.size(to_numpy(sigma)) == 1 else None
        if not (isinstance(sigma, Real) and 0 <= float(sigma) < inf):
            raise InputError("`sigma=...` must be one number, from 0 up.")
    if wrapped and is_complex(images):
        raise InputError("A complex image is a field. Leave out `wrapped=True`.")
    has_colours = images.ndim > 2 and images.shape[-1] in (3, 4)
    images = np.moveaxis(images, -1, 0) if has_colours else images
    if min(images.shape[-2:]) < _LEAST_SIDE:
        raise InputError(
            f"An image must have at least {_LEAST_SIDE} pixels each way, and this array is "
            f"{np.shape(image)}. A stack has its images on the first axes."
        )
    wrapped = is_wrapped(images) if wrapped is None else wrapped
    _check_prior(prior, is_field=wrapped or is_complex(images))

    clean, reference = np.empty_like(images), workplace(device, image)
    with computing_on(reference):
        for index in np.ndindex(images.shape[:-2]):
            work = _denoised_phase if wrapped else _denoised
            clean[index] = work(images[index], sigma, prior, np.random.default_rng(seed), reference)
    clean = np.moveaxis(clean, 0, -1) if has_colours else clean
    return like(clean, workplace(None, image))


def is_wrapped(images: np.ndarray) -> bool:
    """Whether they are real, span one turn, and have neighbours at its two ends."""
    values = images[np.isfinite(images)]
    if is_complex(images) or not (values.size and 1.9 * pi < np.ptp(values) < 2 * pi + 1e-3):
        return False
    steps = np.concatenate([abs(np.diff(images, axis=axis)).ravel() for axis in (-2, -1)])
    # Noise or an edge makes steps ever rarer as they grow. A wrap makes the largest common.
    largest, large = (np.count_nonzero(steps > share * 2 * pi) for share in (0.8, 0.6))
    return bool(largest > max((large - largest) / 4, _LEAST_SIDE))


def _checked(image: Array) -> np.ndarray:
    images = unmasked(image, "image")
    if images.ndim < 2 or images.dtype.kind not in "buifc" or not images.size:
        raise InputError(f"An image is a 2-D array of numbers, not of shape {images.shape}.")
    if np.isinf(images).any():
        raise InputError("The image has infinite values. Put NaN where a pixel is missing.")
    return images.astype(np.result_type(images, np.float32))


def _check_prior(prior: Any, *, is_field: bool) -> None:
    if prior is not None and not isinstance(prior, PatchMixtures):
        raise InputError('The prior must be one that `learn` made with method "adaptive".')
    if prior is not None and prior.is_complex != is_field:
        raise InputError(
            "A prior from real images goes with a picture, and one from complex fields with a "
            "field or a wrapped phase."
        )


def _denoised_phase(phase: np.ndarray, sigma: float | None, *others: Any) -> np.ndarray:
    """From −π to π, unless it came from 0 to 2π."""
    # Noise of deviation σ in a phase scatters its phasor by √(1 − exp(−σ²)).
    spread = None if sigma is None else (1 - exp(-(sigma**2))) ** 0.5
    clean = np.angle(_denoised(phasor(phase), spread, *others))
    return clean % (2 * pi) if (phase > pi + 1e-3).any() and not (phase < 0).any() else clean


def _denoised(
    image: np.ndarray,
    sigma: float | None,
    prior: PatchMixtures | None,
    rng: np.random.Generator,
    reference: Array,
) -> np.ndarray:
    """One image, which the mixtures see at unit power, and on the device of `reference`."""
    is_known = np.isfinite(image)
    if not is_known.any():
        return image
    # Real mixtures ignore each patch's mean, and single precision would lose detail beside it.
    offset = 0 if is_complex(image) or prior else image[is_known].mean()
    unit = float(np.mean(abs(image[is_known] - offset).astype(float) ** 2)) ** 0.5
    if not unit:
        return image
    scaled = single(np.where(is_known, image - offset, 0) / unit)
    deviation = None if sigma is None else sigma / unit
    if not is_known.all():
        scaled = _filled(scaled, is_known, deviation or patch_noise(scaled, rng), rng)
    noisy = like(scaled, reference)
    clean = StillImage(noisy, prior, rng).denoised(deviation)
    return np.asarray(image + unit * to_numpy(clean - noisy))


def _filled(
    image: np.ndarray, is_known: np.ndarray, deviation: float, rng: np.random.Generator
) -> np.ndarray:
    """With gaps that continue their surroundings, and are as noisy."""
    parts = np.stack([image.real, image.imag] if is_complex(image) else [image])
    parts = filled(parts, np.broadcast_to(is_known, parts.shape))
    parts = parts + ~is_known * rng.normal(0, deviation / len(parts) ** 0.5, parts.shape)
    return single(parts[0] + 1j * parts[1] if is_complex(image) else parts[0])
