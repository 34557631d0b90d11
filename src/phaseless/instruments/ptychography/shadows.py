"""How the object's shadow moves over the detector when the probe moves.

A defocused probe, or any in the near field, casts a shadow image. Two frames then show the same
detail, displaced in proportion to the step between them. The factor gives the defocus, and its
direction the scan's rotation and handedness.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, ndimage, optimize
from scipy.spatial import KDTree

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

        spectra = {frame: spectrum(frame) for frame in {*first, *second}}
        products = (spectra[b] * spectra[a].conj() for a, b in zip(first, second, strict=True))
        self._correlations = fft.fftshift(
            np.stack([fft.irfft2(p, shape) for p in products]), (1, 2)
        )

    def agreements(self, motion: np.ndarray) -> np.ndarray:
        """Each pair's correlation, if the shadows move by ``-motion @ step``, less the opposite."""
        shape = np.array(self._correlations.shape[1:])
        moves = np.swapaxes(motion @ self._steps.T, -1, -2) * shape
        pair = np.broadcast_to(np.arange(len(self._steps)), moves.shape[:-1])
        along, against = (
            ndimage.map_coordinates(
                self._correlations, [pair, *np.moveaxis(shape // 2 + sign * moves, -1, 0)], order=1
            )
            for sign in (-1, 1)
        )
        return np.asarray(along - against)

    def best(self, rates: np.ndarray, turns: np.ndarray) -> tuple[float, np.ndarray]:
        """The greatest agreement under any product of these, and that motion."""
        motions = np.multiply.outer(rates, turns)
        totals = np.array([self.agreements(row).sum(axis=-1) for row in motions])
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


def _deviations(terms: np.ndarray) -> float:
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-30))
