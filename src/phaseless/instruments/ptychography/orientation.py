"""A scan whose positions are turned into the detector's axes."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from phaseless.optics.orientation import AXES, TURNS

from .optics import Ptychography, mean_frame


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
