"""From a user's arrays to a method's problem, and from its iterates back to the user's units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phaseless.backend import Array, power, single, to_numpy
from phaseless.calibrate.convention import find_centered
from phaseless.calibrate.frames import checked_frames
from phaseless.calibrate.noise import checked_noise
from phaseless.errors import InputError
from phaseless.methods import Iterate, Method, Problem
from phaseless.noise import Noise, Poisson
from phaseless.optics import CodedDiffraction, NormalEquations, Optics


@dataclass(frozen=True)
class PreparedScan:
    """A problem, with what was found out on the way to it."""

    problem: Problem
    unit: float
    """The user's intensity that the problem calls 1."""
    optics: Optics
    noise: Noise
    notes: tuple[str, ...]

    def in_user_units(self, iterate: Iterate) -> Iterate:
        """The iterate at the scale of the intensities, with its global phase fixed."""
        factor = self.unit**0.5 * _upright(iterate.field)
        patch_image = None if iterate.patch_image is None else factor * iterate.patch_image
        return replace(iterate, field=factor * iterate.field, patch_image=patch_image)


def prepare(
    intensities: Array,
    optics: Optics,
    method: Method,
    *,
    noise: Noise | None,
    valid: Array | None,
    prior: Any,
    start: Array | None,
    seed: int,
) -> PreparedScan:
    """Check the input, settle the conventions and scale the object to unit amplitude."""
    frames, valid = checked_frames(intensities, optics, valid)
    noise = checked_noise(frames, noise)
    if isinstance(noise, Poisson):
        # Counts are the same in any units, and so is all that follows from them, to the last bit.
        frames, unit = _snapped(frames / noise.gain), noise.gain
    else:
        unit = 1.0
    brightness = frames.sum(dtype=np.float64) / valid.mean()
    if brightness <= 0:
        raise InputError("The frames' mean is not positive. Was too much background subtracted?")
    brightness = float(brightness / NormalEquations(optics, frames).coverage.sum(dtype=np.float64))
    frames = single(frames / brightness)
    unit *= brightness

    problem = Problem(
        optics,
        frames,
        valid,
        Poisson(1 / brightness) if isinstance(noise, Poisson) else noise.scaled(1 / unit),
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2,))),
        start=None if start is None else _checked_start(start, optics, unit),
        prior=prior,
    )
    method.check(problem)

    notes = []
    if isinstance(optics, CodedDiffraction):
        if optics.centered is None:
            optics = replace(optics, centered=_centered(frames, valid, optics))
            place = "the centre" if optics.centered else "the corner"
            notes.append(f"The frames have their zero frequency at {place}.")
        if optics.centered:
            frames, valid = (np.fft.ifftshift(array, axes=(-2, -1)) for array in (frames, valid))
        plain = replace(optics, centered=False)
        problem = replace(problem, optics=plain, intensities=frames, valid=valid)
    return PreparedScan(problem, unit, optics, noise, tuple(notes))


def _centered(frames: np.ndarray, valid: np.ndarray, optics: CodedDiffraction) -> bool:
    centered = find_centered(frames, valid, optics)
    if centered is None:
        raise InputError(
            "The data do not show where the frames have their zero frequency: the object is "
            "random or very steep, or the masks are not those of the frames. Give centered=True "
            "(--centered) for the centre, or centered=False (--no-centered) for the corner."
        )
    return centered


def _snapped(counts: np.ndarray) -> np.ndarray:
    whole = np.rint(counts)
    return single(whole) if np.allclose(counts, whole, rtol=1e-6, atol=0) else counts


def _checked_start(start: Array, optics: Optics, unit: float) -> Array:
    field = to_numpy(start)
    if field.shape != tuple(optics.field_shape):
        raise InputError(f"The start must have shape {optics.field_shape}, not {field.shape}.")
    if not np.isfinite(field).all() or not field.any():
        raise InputError("The start is all zero, or holds NaN or infinite values.")
    return single(field / unit**0.5, 1j)


def _upright(field: Array) -> complex:
    """The rotation that makes the field's sum real and positive or, failing that, its centre."""
    reference = complex(field.mean())
    if abs(reference) < 1e-3 * float(power(field).mean()) ** 0.5:
        reference = complex(field[tuple(length // 2 for length in field.shape)])
    return reference.conjugate() / abs(reference) if reference else 1.0
