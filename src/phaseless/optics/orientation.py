"""Positions whose axes are not the detector's: swapped, negated or rotated."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from phaseless.instruments.ptychography.optics import Ptychography, mean_frame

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


def turned(optics: Ptychography, turn: np.ndarray) -> Ptychography:
    """The optics with ``turn @ position`` for each position, and an object that holds them all."""
    if np.array_equal(turn, AXES[0]):
        return optics
    positions = optics.positions @ turn.T
    margin = np.abs(turn).round() @ optics.positions.min(axis=0) * (abs(turn).max() == 1)
    needed = replace(optics, positions=positions - positions.min(axis=0) + margin, shape=None)
    is_held = np.less_equal(needed.field_shape, optics.field_shape).all()
    return replace(needed, shape=optics.shape) if is_held else needed


def curl_free_turn(frames: np.ndarray, valid: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The turn, up to its sign, that makes the patterns' centres of mass a gradient.

    They follow the gradient of the phase under any probe (Waddell and Chapman 1979).
    """
    used = valid.any(axis=(1, 2))
    filled = np.where(valid, frames, mean_frame(frames, valid))[used]
    moments = [
        filled.sum(axis=other) @ np.sin(2 * np.pi * np.fft.fftfreq(length))
        for other, length in zip((2, 1), frames.shape[1:], strict=True)
    ]
    centres = np.transpose(moments) / (abs(filled.sum(axis=(1, 2)))[:, None] + 1e-30)
    near = KDTree(positions[used]).query(positions[used], min(7, len(filled)))[1]
    steps = positions[used][near] - positions[used][near].mean(axis=1, keepdims=True)
    slopes = np.einsum("tab,sbc->tsac", TURNS, np.linalg.pinv(steps) @ centres[near])
    return np.asarray(TURNS[np.var(slopes[..., 0, 1] - slopes[..., 1, 0], axis=1).argmin()])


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
