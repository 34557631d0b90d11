"""A small part of a wide view, in which the microscope is quicker to find."""

from dataclasses import replace
from math import ceil

import numpy as np

from phaseless.backend import to_numpy
from phaseless.model.problem import Problem

from .optics import Microscope, microscope

_SIDE = 128  # pixels, at least
_TRIALS = 5  # windows each way


def busiest_window(optics: Microscope, frames: np.ndarray, valid: np.ndarray) -> tuple[slice, ...]:
    """Where the frames differ most, away from any field stop. All of a view that is small."""
    centred = replace(optics, distances=optics.distances - optics.distances.mean())
    side, shape = max(_SIDE, ceil(4 * centred.reach)), frames.shape[1:]
    if shape[0] * shape[1] < 3 * side**2:
        return tuple(map(slice, shape))
    starts = [np.linspace(0, max(n - side, 0), _TRIALS).astype(int).tolist() for n in shape]

    def worth(window: tuple[slice, ...]) -> float:
        part, used = (one[:, *window][:, ::2, ::2] for one in (frames, valid))
        steps = np.diff(part, axis=2) * used[..., 1:] * used[..., :-1]
        change = abs(steps - steps.mean(axis=0) * (len(steps) > 1)).mean()
        return float(change * np.quantile(part.mean(axis=0), 0.02))

    windows = (
        np.s_[top : top + side, left : left + side] for top in starts[0] for left in starts[1]
    )
    return max(windows, key=worth)


def middle_of(problem: Problem) -> Problem | None:
    """The problem of the `busiest_window`, unless that is all of it."""
    optics = microscope(problem.model)
    window = busiest_window(optics, to_numpy(problem.intensities), to_numpy(problem.valid))
    data = problem.data.part((slice(None), *window))
    if (shape := tuple(data.readings.shape[1:])) == optics.field_shape:
        return None
    images = {name: vars(problem)[name] for name in ("start", "support", "empty")}
    images = {name: None if one is None else one[window] for name, one in images.items()}
    if images["empty"] is not None and not images["empty"].any():
        images["empty"] = None
    return replace(problem, data=data, **images).under(replace(optics, shape=shape))
