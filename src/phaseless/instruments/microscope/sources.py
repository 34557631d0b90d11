"""Patterns of light in the condenser's plane. Each is a square that just holds its aperture."""

import numpy as np

from phaseless.backend import Array
from phaseless.errors import InputError
from phaseless.optics.checks import unmasked

_SIDE = 128  # pixels of a named pattern
_DOWN, _ACROSS = 2 * (np.indices((_SIDE, _SIDE)) + 0.5) / _SIDE - 1
_DISC = np.hypot(_DOWN, _ACROSS) <= 1
NAMED = {
    "top": _DISC & (_DOWN < 0),
    "bottom": _DISC & (_DOWN > 0),
    "left": _DISC & (_ACROSS < 0),
    "right": _DISC & (_ACROSS > 0),
    "full": _DISC,
}


def checked_sources(sources: Array) -> tuple[str, ...] | np.ndarray:
    """Names, or one real pattern for each frame."""
    values = unmasked(sources, "sources")
    if values.dtype.kind == "U":
        names = tuple(values.ravel().tolist())
        if unknown := [name for name in names if name not in NAMED]:
            raise InputError(f"There is no source {unknown[0]!r}. Choose from {', '.join(NAMED)}.")
        return names
    if values.ndim != 3 or values.dtype.kind not in "buif" or values.shape[1] != values.shape[2]:
        raise InputError(
            "`sources=...` are names, or a square pattern of real numbers for each frame, not "
            f"{values.dtype} of shape {values.shape}."
        )
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any(axis=(1, 2)).all()):
        raise InputError("Each pattern in `sources=...` must be finite, lit, and nowhere negative.")
    return values.astype(np.float32)


def patterns_of(sources: tuple[str, ...] | np.ndarray | None) -> np.ndarray:
    """One for each frame, or the whole disc for all."""
    if isinstance(sources, np.ndarray):
        return sources
    return np.array([NAMED[name] for name in sources or ["full"]], np.float32)


def sampled(patterns: np.ndarray, radius: float, frequencies: list[np.ndarray]) -> np.ndarray:
    """The light in each cell of a grid of `frequencies`, for an aperture of that `radius`."""
    edges = np.linspace(-radius, radius, patterns.shape[-1] + 1)

    def overlaps(centres: np.ndarray) -> np.ndarray:
        near = (edges - centres[:, None]).clip(-centres[1] / 2, centres[1] / 2)
        return (np.diff(near) / radius).astype(np.float32)

    down, across = map(overlaps, frequencies)
    return np.asarray(down @ patterns @ across.T)
