"""The probe of a ptychographic scan, in all its modes."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import ClassVar, cast

import numpy as np

from phaseless.backend import Array, blur, fetch, fft2, ifft2, like, power, single, to_numpy
from phaseless.likelihood import Likelihood, likelihood
from phaseless.model import Model, State
from phaseless.optics import Ptychography
from phaseless.optics.gauge import gauge_directions
from phaseless.optics.probes import spherical_wavefront
from phaseless.problem import Problem

from .unknown import Unknown, Variables

_LEAST_CONTRAST = 0.02  # of the frames, as a relative variance; fainter would call for wild steps
_AROUND = 0.04  # of the window
_DIFFUSE = 0.02  # of the light, which rough optics may spread evenly around the focus
# The limits of that, in the noise of the beam's amplitude. Learned anew each round, the prior comes
# near Wiener's filter. With more, the probe keeps noise, which the slow phase then aligns to.
_DIFFUSE_LIMITS = (0.1, 0.7)


class Probe(Unknown):
    """It keeps its scale, tilt and place, which the frames cannot tell."""

    part: ClassVar[str] = "probe"
    least: ClassVar[float] = 0.003  # of its amplitude
    steps: ClassVar[int] = 24
    settled: ClassVar[float] = (
        inf  # the field tells better, as the probe never stops trading with it
    )

    def added_to(self, free: Sequence[Unknown]) -> list[Unknown]:
        return [*(one for one in free if one.part != self.part), self]

    def variables(self, problem: Problem, state: State) -> "_ProbeVariables":
        return _ProbeVariables(problem, state)

    def change(self, stated: Model, found: Model) -> float:
        return probe_distance(*(ptychography(model).probe_modes for model in (stated, found)))

    def is_called_for(self, problem: Problem, state: State) -> bool:
        """Whether two halves of the pixels pull the probe the same way."""
        variables = self.variables(problem, state)
        modes, gradients = ptychography(problem.model).probe_modes, []
        is_black = like(np.indices(modes.shape[1:]).sum(axis=0) % 2 == 0, state.field)
        for half in (is_black, ~is_black):
            part = problem.changed(data=replace(problem.data, fitted=problem.valid & half))
            by_probe = likelihood(part, state.field, probe=modes).by_probe
            gradients.append(variables.by_moves(by_probe))
        first, second = gradients
        return bool(first @ second > 3 * np.linalg.norm(first * second))


class _ProbeVariables(Variables):
    """Each frame measures the bare beam's power on the detector, but the rest only by contrast.

    So the moves are changes of that beam, long ones where they leave its power as it is. Its prior
    is normal in its focus, where it is compact, with the variance that it has around each pixel.
    """

    def __init__(self, problem: Problem, state: State) -> None:
        self._optics = optics = ptychography(problem.model)
        beam = optics.propagated(optics.probe_modes)
        light, self._wavefront = power(beam).sum(axis=0), spherical_wavefront(beam[0])
        self._radial, self._focus = beam / (light**0.5 + 1e-20), self._focused(beam)

        mean, square = fetch(*(one.mean(axis=0) for one in (state.light, state.light**2)))
        contrast = np.average(square / (mean**2 + 1e-30) - 1, weights=mean) / 2
        information = 4 * len(state.light) * problem.power / problem.deviance.gain
        faint = float(np.clip(contrast, _LEAST_CONTRAST, 1)) * information
        # A change is unlikely to outshine the light that is there.
        damping = 1 / (mean / problem.power + 1e-12 * light.max())
        self._stiff, self._soft = (single((one + damping) ** -0.5) for one in (information, faint))

        in_beam = float(np.mean(1 - damping * self._soft**2))
        focus = power(self._focus)
        diffuse = _DIFFUSE * focus.mean(axis=(1, 2), keepdims=True)
        least = diffuse.clip(*(one * 2 / (information * in_beam) for one in _DIFFUSE_LIMITS))
        self._variance = blur(focus, _AROUND * min(light.shape)).clip(min=0) + least
        self._gain = (self._variance / (self._variance + 2 / (faint * in_beam))) ** 0.5

        fixed = np.stack(
            [self._focused(optics.propagated(one)) for one in gauge_directions(optics)]
        )
        self._fixed = np.linalg.qr(_real(fixed).reshape(len(fixed), -1).T)[0]
        self.count, self.freedom = 2 * beam.size, 2 * in_beam * float(np.sum(self._gain**2))

    def probe(self, moves: np.ndarray) -> np.ndarray:
        beam = self._wavefront * ifft2(self._focus_after(moves))
        return self._optics.propagated(beam, backward=True)

    def energy(self, moves: np.ndarray) -> float:
        return float(np.sum(power(self._focus_after(moves)) / self._variance))

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        return self.by_moves(slopes.by_probe, 2 * self._focus_after(moves) / self._variance)

    def by_moves(self, by_probe: Array, by_focus: np.ndarray | float = 0.0) -> np.ndarray:
        by_focus = by_focus + self._focused(self._optics.propagated(to_numpy(by_probe)))
        beam = self._wavefront * ifft2(self._gain * self._free_part(by_focus))
        return _real(self._scaled(beam)).ravel()

    def applied(self, model: Model, moves: np.ndarray) -> Model:
        return replace(model, optics=ptychography(model).with_probe(self.probe(moves)))

    def _focused(self, beam: np.ndarray) -> np.ndarray:
        return np.asarray(fft2(beam * self._wavefront.conj()))

    def _focus_after(self, moves: np.ndarray) -> np.ndarray:
        beam = self._scaled(single(moves).view(np.complex64).reshape(self._focus.shape))
        return np.asarray(self._focus + self._free_part(self._gain * self._focused(beam)))

    def _scaled(self, beam: np.ndarray) -> np.ndarray:
        radial = self._radial * (self._radial.conj() * beam).real.sum(axis=0)
        return np.asarray(self._soft * beam + (self._stiff - self._soft) * radial)

    def _free_part(self, change: np.ndarray) -> np.ndarray:
        """Less what the field could undo, and the priors would push for ever."""
        values = _real(change).ravel()
        kept = values - self._fixed @ (values @ self._fixed)
        return np.asarray(kept.view(np.complex64).reshape(change.shape))


def probe_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between the mutual intensities, which no mixing of modes changes, as a share of amplitude."""
    one, other = (modes.reshape(len(modes), -1).astype(complex) for modes in (first, second))
    own, its, shared = (
        power(a.conj() @ b.T).sum() for a, b in ((one, one), (other, other), (one, other))
    )
    return float(max(own + its - 2 * shared, 0) / (2 * own)) ** 0.5


def ptychography(model: Model) -> Ptychography:
    """The optics of a model that has a probe among its `refinable` parts."""
    return cast(Ptychography, model.optics)


def _real(values: np.ndarray) -> np.ndarray:
    return single(values).view(np.float32)
