"""Refuse a microscope from which no phase can be had."""

from typing import TYPE_CHECKING

import numpy as np

from phaseless.backend import single
from phaseless.errors import InputError

from .sources import patterns_of

if TYPE_CHECKING:
    from .optics import Microscope

_FINEST, _COARSEST = 0.01, 5.0  # the pixel over λ/NA; cameras have 0.1 to 1
_LEAST_FRINGE = 0.2  # pixels
_ROWS, _CHANCE = 256, 6.0  # rows that are looked at; standard errors
_LEAST_DIRECT = 0.02  # of a source's light


def check_geometry(optics: "Microscope") -> None:
    span, side = float(np.ptp(optics.distances)), max(optics.frames_shape[1:])
    stated = (
        f"wavelength {optics.wavelength:g} m, pixel size {optics.pixel_size:g} m and distances "
        f"that span {span:g} m"
    )
    sampling = optics.pixel_size * optics.numerical_aperture / optics.wavelength
    if not _FINEST < sampling < _COARSEST:
        raise InputError(
            f"Check the {stated}: a pixel is {sampling:.2g} times λ/NA. It is that at the object: "
            "the camera's over the magnification."
        )
    if optics.fringe > side:
        raise InputError(f"Check the units of the {stated}: one fringe is wider than the frame.")
    if len(optics.distances) == 1:
        raise InputError(
            "One picture cannot tell absorption from delay. Add planes on either side of the "
            "focus, or frames under other `sources=...`."
        )
    if optics.sources is not None:
        _check_sources(optics)
    elif optics.fringe < _LEAST_FRINGE:
        raise InputError(f"Check the units of the {stated}: the planes are too close to differ.")


def are_alike(frames: np.ndarray, valid: np.ndarray) -> bool:
    """Whether the frames' differences are white, as those of a time series in one plane are."""
    step = frames.shape[1] // _ROWS + 1
    is_valid = valid[:, ::step].all(axis=0)
    rows = single(np.where(is_valid, frames[:, ::step], 0))
    rows /= rows.mean(axis=(1, 2), keepdims=True) + 1e-30
    rows -= rows.mean(axis=0)
    products = [rows[..., lag:] * rows[..., :-lag] for lag in (1, 2, 4)]
    return all(abs(one.sum()) <= _CHANCE * np.sum(one**2) ** 0.5 for one in products)


def _check_sources(optics: "Microscope") -> None:
    if (dark := optics.transfer((32, 32)).direct_shares < _LEAST_DIRECT).any():
        raise InputError(
            f"The source of frame {dark.argmax()} lies outside the objective's aperture, so that "
            "frame is a dark field. Leave it out, or use Fourier ptychography."
        )
    patterns = patterns_of(optics.sources)
    if not optics.distances.any() and np.allclose(patterns, patterns[:, ::-1, ::-1]):
        raise InputError("In focus, symmetric sources show no phase. Use halves, such as 'left'.")
