"""Scores of an estimate against the truth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseless.backend import to_numpy
from phaseless.errors import InputError

__all__ = ["align", "phase_rmse", "psnr", "ssim"]

_SSIM_WINDOW = 11


def phase_rmse(estimate: ArrayLike, truth: ArrayLike, where: ArrayLike | None = None) -> float:
    """Root mean squared wrapped phase error in radians, the global phase removed.

    Parameters
    ----------
    estimate, truth
        Complex fields of one shape. A real array is taken as a phase in radians.
    where
        True at the pixels that count, both for the global phase and for the error.

    Returns
    -------
    float
        0 for a perfect estimate, about π/√3 = 1.81 for a random one.
    """
    estimate, truth = _fields(estimate, truth)
    if where is not None:
        where = to_numpy(where).astype(bool)
        if where.shape != truth.shape[-where.ndim :] or not where.any():
            raise InputError(
                f"`where` must have the fields' shape {truth.shape} and select a pixel, but it has "
                f"shape {where.shape} and selects {where.sum()}."
            )
        estimate, truth = estimate[..., where], truth[..., where]
    # Subtract angles: the angle of a product would score a zero estimate as perfect.
    error = np.angle(estimate) - np.angle(truth) - np.angle(np.vdot(truth, estimate))
    wrapped = (error + np.pi) % (2 * np.pi) - np.pi
    return float(np.sqrt(np.mean(wrapped**2)))


def align(estimate: ArrayLike, truth: ArrayLike) -> NDArray[np.complex128]:
    """Turn `estimate` by the global phase that brings it closest to `truth`.

    As in `phase_rmse`, a real array is taken as a phase. The result is always a complex field.
    """
    estimate, truth = _fields(estimate, truth)
    return estimate * np.exp(-1j * np.angle(np.vdot(truth, estimate)))


def psnr(estimate: ArrayLike, truth: ArrayLike, peak: float = 1.0) -> float:
    """Peak signal-to-noise ratio in dB of a real image whose range is `peak` wide."""
    estimate, truth = _images(estimate, truth, peak)
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(float(peak) ** 2 / np.mean((estimate - truth) ** 2)))


def ssim(estimate: ArrayLike, truth: ArrayLike, peak: float = 1.0) -> float:
    """Structural similarity of real images, ``(H, W)`` or ``(channels, H, W)``.

    `peak` is the width of the images' range. The window is that of Wang, Bovik, Sheikh and
    Simoncelli (2004): an 11×11 Gaussian of deviation 1.5.
    """
    from skimage.metrics import structural_similarity  # Slow to import.

    estimate, truth = _images(estimate, truth, peak)
    if truth.ndim not in (2, 3) or min(truth.shape[-2:]) < _SSIM_WINDOW:
        raise InputError(
            f"SSIM needs shape (H, W) or (channels, H, W) with at least {_SSIM_WINDOW} pixels a "
            f"side, not {truth.shape}."
        )
    score = structural_similarity(
        estimate,
        truth,
        data_range=float(peak),
        channel_axis=0 if truth.ndim == 3 else None,
        gaussian_weights=True,
        sigma=1.5,
        use_sample_covariance=False,
    )
    return float(score)


def _pair(estimate: ArrayLike, truth: ArrayLike) -> list[NDArray[Any]]:
    """Both arrays in double precision, where integers do not wrap and squares do not overflow."""
    estimate, truth = to_numpy(estimate), to_numpy(truth)
    if estimate.shape != truth.shape:
        raise InputError(
            f"The estimate has shape {estimate.shape} but the truth {truth.shape}. They must match."
        )
    return [x.astype(complex if np.iscomplexobj(x) else float) for x in (estimate, truth)]


def _fields(estimate: ArrayLike, truth: ArrayLike) -> list[NDArray[Any]]:
    return [x if np.iscomplexobj(x) else np.exp(1j * x) for x in _pair(estimate, truth)]


def _images(estimate: ArrayLike, truth: ArrayLike, peak: float) -> list[NDArray[Any]]:
    pair = _pair(estimate, truth)
    if any(map(np.iscomplexobj, pair)):
        raise InputError("PSNR and SSIM compare real images. Pass the amplitude or the real part.")
    if not peak > 0:
        raise InputError(f"`peak` must be positive, not {peak}.")
    return pair
