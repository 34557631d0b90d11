"""One more incoherent mode of the probe."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phaseless.backend import fft2, ifft2, inner, power
from phaseless.model import Model, State
from phaseless.optics.gauge import mode_shares
from phaseless.problem import Problem

from .probe import Probe, ptychography

# Of the light. A faint mode grows slowly, and a needless one fades fast.
_FIRST_SHARE, _LEAST_SHARE = 0.15, 0.03


class AnotherMode(Probe):
    def explains(self, before: Problem, after: Problem) -> bool:
        """A very faint mode mends the detector's blur, and is not worth its time."""
        return bool(mode_shares(ptychography(after.model).probe_modes)[-1] > _LEAST_SHARE)


def with_another_mode(problem: Problem, state: State) -> tuple[Model, float]:
    """The model with the new mode that the residuals call for most, and by how many deviations."""
    optics, light = ptychography(problem.model), state.light
    precision = problem.weights(slice(None)) / problem.deviance.variance(light)

    def deviations(mode: np.ndarray) -> float:
        alone = replace(
            problem.model, optics=optics.with_probe(mode[None]).changed(stray_light=None)
        )
        extra = problem.changed(model=alone).state(state.field).light
        # What it adds to all frames alike, the present modes can give up.
        extra = extra - light * (extra.sum(axis=0) / (light.sum(axis=0) + 1e-30))
        lever = precision * extra
        return inner(lever, problem.intensities - light) / (inner(lever, extra) + 1e-30) ** 0.5

    modes = optics.probe_modes
    score, mode = max(((deviations(one), one) for one in _candidates(modes)), key=lambda p: p[0])
    beams = optics.propagated(np.concatenate([modes, mode[None]]))
    kept = (power(beams[:-1]).sum(axis=0) / (power(beams).sum(axis=0) + 1e-30)) ** 0.5
    found = optics.with_probe(optics.propagated(beams * kept, backward=True))
    return replace(problem.model, optics=found), score


def _candidates(modes: np.ndarray) -> Iterator[np.ndarray]:
    """A source of some width tilts the probe, and a vibration shifts it."""
    main, flat = modes[0], modes.reshape(len(modes), -1).T
    frequencies = np.meshgrid(*map(np.fft.fftfreq, main.shape), indexing="ij")
    tilted = [(axis - axis.mean()) * main for axis in np.indices(main.shape)]
    for mode in (*tilted, *(ifft2(f * fft2(main)) for f in frequencies)):
        new = mode - (flat @ np.linalg.lstsq(flat, mode.ravel(), rcond=None)[0]).reshape(main.shape)
        yield new * (_FIRST_SHARE * inner(modes, modes) / (inner(new, new) + 1e-30)) ** 0.5
