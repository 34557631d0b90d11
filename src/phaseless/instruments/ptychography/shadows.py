"""How the object's shadow moves over the detector when the probe moves.

A defocused probe, or any in the near field, casts a shadow image. Two frames then show the same
detail, displaced in proportion to the step between them. The factor gives the defocus, and its
direction the scan's rotation and handedness.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, optimize
from scipy.spatial import KDTree

from phaseless.backend import kernel
from phaseless.optics.orientation import AXES, TURNS

from .optics import mean_frame

_CLEAR = 6.0  # standard errors; probes in focus gave up to 4, and any defocus over 8
_CLEAR_SKEW = 4.0  # fitting it to noise gains about 2
_AS_GOOD = 0.75  # of the best agreement
_MOST_PAIRS, _NEIGHBOURS = 1200, 8
_MOST_PIXELS = 128  # on a side; larger frames are binned
# In pixels a pixel: from a probe that is far wider than its window to one that is almost in focus.
_RATES = np.geomspace(0.15, 6, 26)


class Shadow(NamedTuple):
    """A step of the probe moves the shadow by ``-motion @ step``, in widths of the frame."""

    motion: np.ndarray
    turn: np.ndarray
    """The simplest rotation or reflection that the motion allows."""
    score: float
    """The agreement of the frames, in standard errors."""
    is_skewed: bool
    """Whether they clearly agree better than under any multiple of the `turn`."""

    @property
    def is_clear(self) -> bool:
        return self.score > _CLEAR


class Shadows:
    """The correlations between the frames of neighbouring positions, at every displacement."""

    def __init__(self, frames: np.ndarray, valid: np.ndarray, positions: np.ndarray) -> None:
        used = np.flatnonzero(valid.any(axis=(1, 2)))
        ranks = list(range(2, min(_NEIGHBOURS + 1, len(used)) + 1))
        near = used[KDTree(positions[used]).query(positions[used], ranks)[1]]
        pairs = np.unique(np.sort([used.repeat(len(ranks)), near.ravel()], axis=0), axis=1)
        first, second = pairs[:, :: -(-pairs.shape[1] // _MOST_PAIRS)]
        self._steps = positions[second] - positions[first]

        mean = mean_frame(frames, valid)
        weights = 1 / (mean.clip(min=0) + 0.2 * np.sum(mean**2) / np.sum(abs(mean)))
        factor = -(-max(mean.shape) // _MOST_PIXELS)
        shape = tuple(n // factor for n in mean.shape)
        # Coarse changes, such as a pattern that moves as a whole, agree at any displacement.
        radius = np.hypot(*np.ix_(fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])))
        passed = (np.minimum(radius / 0.1, 1) ** 0.5 * np.exp(-2 * np.pi * radius**2)).astype("f4")

        def spectrum(frame: int) -> np.ndarray:
            due = mean * frames[frame].sum(where=valid[frame]) / mean.sum(where=valid[frame])
            contrast = ((frames[frame] - due) * weights * valid[frame]).astype(np.float32)
            blocks = contrast[: shape[0] * factor, : shape[1] * factor]
            binned = blocks.reshape(shape[0], factor, shape[1], factor).sum(axis=(1, 3))
            return np.asarray(fft.rfft2(binned) * passed)

        # The imaginary part of a cross spectrum is the odd part of the correlation.
        spectra = {frame: spectrum(frame) for frame in {*first, *second}}
        centring = 2j * fft.rfft2(fft.fftshift(np.eye(1, prod(shape), dtype="f4").reshape(shape)))
        self._correlations = np.empty((len(first), *shape), np.float32)
        for pair, (a, b) in enumerate(zip(first, second, strict=True)):
            odd = (spectra[b] * spectra[a].conj()).imag
            self._correlations[pair] = fft.irfft2(odd * centring, shape)

    def agreements(self, motions: np.ndarray) -> np.ndarray:
        """Each pair's correlation if the shadows move by ``-motion @ step``, less the opposite.

        The pairs are on the last axis, after any of the `motions`.
        """
        shape = np.array(self._correlations.shape[1:])[:, None]
        places = shape // 2 - shape * (motions.reshape(-1, 2, 2) @ self._steps.T)
        found = _interpolated(self._correlations, np.ascontiguousarray(places.transpose(2, 0, 1)))
        return np.asarray(found.T.reshape(*motions.shape[:-2], -1))

    def best(self, rates: np.ndarray, turns: np.ndarray) -> tuple[float, np.ndarray]:
        """The greatest agreement under any product of these, and that motion."""
        motions = np.multiply.outer(rates, turns)
        totals = self.agreements(motions).sum(axis=-1)
        return totals.max(), motions[np.unravel_index(totals.argmax(), totals.shape)]


def find_shadow(
    frames: np.ndarray, valid: np.ndarray, positions: np.ndarray, *, may_turn: bool
) -> Shadow:
    """The motion under which the frames agree most: on a grid, and then near its best."""
    shadows = Shadows(frames, valid, positions)
    # The stated axes, then those that are swapped or negated, and then any rotation.
    choices = [AXES[0:3:2], AXES, TURNS[::3]][: 3 if may_turn else 1]
    found = [shadows.best(_RATES / min(frames.shape[1:]), turns) for turns in choices]
    kind = next(n for n, one in enumerate(found) if one[0] >= _AS_GOOD * max(f[0] for f in found))
    rough = found[kind][1]

    def near(change: np.ndarray) -> np.ndarray:
        return np.asarray(rough @ (np.eye(2) + change.reshape(2, 2)))

    simplex = {"initial_simplex": 0.05 * np.eye(5, 4), "xatol": 1e-3, "fatol": np.inf}
    fine = optimize.minimize(
        lambda change: -shadows.agreements(near(change)).sum(),
        np.zeros(4),
        method="Nelder-Mead",
        bounds=[(-0.3, 0.3)] * 4,
        options=simplex,
    )
    motion = near(fine.x)
    terms, turn = shadows.agreements(motion), linalg.polar(motion if kind == 2 else rough)[0]
    gains = terms - shadows.agreements(abs(np.linalg.det(motion)) ** 0.5 * turn)
    return Shadow(motion, turn.round(12), _deviations(terms), _deviations(gains) > _CLEAR_SKEW)


@kernel
def _interpolated(images: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each image, bilinearly, at its own rows and columns. Beyond its edge it is zero."""
    values = np.zeros(places.shape[:2])
    for image, n in np.ndindex(values.shape):
        row, column = places[image, n, 0], places[image, n, 1]
        if 0 <= row < images.shape[1] - 1 and 0 <= column < images.shape[2] - 1:
            top, left = int(row), int(column)
            for i, j in np.ndindex(2, 2):
                weight = (1 - abs(top + i - row)) * (1 - abs(left + j - column))
                values[image, n] += weight * images[image, top + i, left + j]
    return values


def _deviations(terms: np.ndarray) -> float:
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-30))
