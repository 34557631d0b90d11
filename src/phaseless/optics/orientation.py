"""Positions whose axes are not the detector's: swapped, negated or rotated."""

import numpy as np

_ANGLES = np.radians(np.arange(0, 360, 3))
_SNAP = np.radians(5)  # a smaller rotation is left to the fit, which measures it better


def _turns(angles: np.ndarray) -> np.ndarray:
    cosines, sines = np.cos(angles).round(12), np.sin(angles).round(12)
    rotations = np.moveaxis(np.array([[cosines, -sines], [sines, cosines]]), -1, 0)
    return np.concatenate([rotations, rotations[:, :, ::-1]])


TURNS = _turns(_ANGLES)
"""Rotations in steps of three degrees, and then each after swapping the axes."""
AXES = _turns(_ANGLES[::30])
"""The eight that only swap and negate axes, the identity first."""


def snapped(turn: np.ndarray) -> np.ndarray:
    """One of `AXES` if `turn` is close to it, and otherwise itself."""
    cosines = np.sum(AXES * turn, axis=(1, 2)) / 2
    return AXES[cosines.argmax()] if cosines.max() > np.cos(_SNAP) else turn


def described(turn: np.ndarray) -> str:
    """What was done to the positions, as a verb and its object."""
    if not np.allclose(abs(turn).max(axis=1), 1):
        is_swapped = np.linalg.det(turn) < 0
        rotation = turn[:, ::-1] if is_swapped else turn
        angle = np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0]))
        return "swapped their axes and " * bool(is_swapped) + f"rotated them by {angle:.1f}°"
    steps = ["swapped their axes"] * bool(abs(turn[0, 1]) > 0.5)
    negated = [name for name, row in zip(("rows", "columns"), turn, strict=True) if row.sum() < 0]
    return ", then ".join(steps + [f"negated their {' and '.join(negated)}"] * bool(negated))
