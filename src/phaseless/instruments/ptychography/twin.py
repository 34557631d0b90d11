"""Under an unknown probe, the object's conjugate turned by 180° makes the same far field."""

from math import inf

import numpy as np
from scipy import ndimage

from phaseless.backend import dct2
from phaseless.unwrapping.least_squares import unwrapped_cosines

from .optics import PHASE_SIGNS, Ptychography

_DETAIL = (1.0, 8.0)  # pixels; finer changes are noise, and slower ones are hardly measured
_CORRELATED, _SKEWED = 0.5, 0.3
_ATOMIC = 1e-10  # metres; in larger pixels, the few features may as well be holes in a film


def sign_of_matter(optics: Ptychography, field: np.ndarray) -> int:
    """1 if the field's phase has the sign that matter gives it, −1 if not, and 0 if nothing tells.

    Matter darkens the beam where it turns its phase. Single atoms hardly darken electrons, but they
    are small peaks of phase with wide gaps between them.
    """
    is_lit = optics.where_lit(np.ones(field.shape)) > 0
    if optics.radiation is None or np.count_nonzero(is_lit) < 100:
        return 0
    fine, coarse = (
        ndimage.gaussian_filter(
            [-abs(field), dct2(unwrapped_cosines(field), inverse=True)], (0, s, s)
        )
        for s in _DETAIL
    )
    darkness, phase = (fine - coarse)[:, is_lit]
    phase = PHASE_SIGNS[optics.radiation] * (phase - phase.mean()) / (phase.std() + 1e-30)
    if optics.radiation == "electrons" and (optics.pixel_size or inf) < _ATOMIC:
        statistic, least = np.mean(phase**3), _SKEWED
    else:
        statistic, least = np.mean(phase * darkness) / (darkness.std() + 1e-30), _CORRELATED

    return int(np.sign(statistic) * (abs(statistic) > least))


def twin_of(optics: Ptychography, field: np.ndarray) -> tuple[Ptychography, np.ndarray]:
    """Turned about the scan's centre, so that the windows cover the same part of the field."""
    ends = np.rint(optics.positions.min(axis=0) + optics.positions.max(axis=0)).astype(int)
    sides = zip(ends + optics.frames_shape[1:], field.shape, strict=True)
    mirrored = np.ix_(*((end - 1 - np.arange(n)).clip(0, n - 1) for end, n in sides))
    optics = optics.with_probe(optics.probe_modes[:, ::-1, ::-1].conj())
    return optics.with_places(ends - optics.positions), field[mirrored].conj()


def twin_note(radiation: str | None, sign: int | None) -> str:
    """For the `sign_of_matter`, or for None if the positions were not free to turn."""
    if sign:
        return f"The phase was given the sign that matter has under {radiation}."
    if radiation is None:
        cure = "`radiation=...` may tell."
    elif sign is None:
        cure = "The radiation cannot decide under `refine=False`, or beside a support or a start."
    else:
        cure = "The object does not show which is right."
    return (
        "With both axes of the positions negated, as a stage that moves the sample records them, "
        f"the picture turned by 180° and with the opposite phase would fit as well. {cure}"
    )
