"""Light of a scan that is scattered on its way to the detector, or within it."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, blur, namespace, single, to_numpy
from phaseless.likelihood import Likelihood
from phaseless.model import Model, State
from phaseless.problem import Problem

from .by_frame import FrameUnknown, Linearisation
from .probe import ptychography
from .unknown import Variables

_WIDTHS = (0.025, 0.08)  # of the frame
_FIRST_SHARE = 0.04  # of the light, for each width


class Haze(FrameUnknown):
    """Blurred copies of the mean frame, under every frame. Ignored, they lower the contrast."""

    part: ClassVar[str] = "stray light"
    least: ClassVar[float] = 0.0
    settled: ClassVar[float] = inf  # the field tells better
    is_routine: ClassVar[bool] = True

    def applies(self, problem: Problem) -> bool:
        return problem.optics.is_scanned

    def responses(self, problem: Problem, state: State) -> list[Array]:
        xp = namespace(state.light)
        return [xp.broadcast_to(one, state.light.shape) for one in _patterns(problem)]

    def basis(self, problem: Problem) -> np.ndarray:
        return np.ones((problem.optics.frames_shape[0], 1))

    def variables(self, problem: Problem, state: State) -> Variables:
        return _Shares(problem, state, self)

    def moved(self, problem: Problem, model: Model, sizes: np.ndarray) -> Model:
        added = np.tensordot(sizes[:, 0], to_numpy(_patterns(problem)), 1)
        stray = single(_of(model) + added).clip(min=0)
        stray_light = stray if stray.any() else None
        return replace(model, optics=ptychography(model).changed(stray_light=stray_light))

    def change(self, stated: Model, found: Model) -> float:
        return float(np.mean(abs(_of(found) - _of(stated))))

    def first_guess(self, problem: Problem) -> Model:
        """A probe that makes the mean frame has taken up the haze, so none would be found."""
        model = self.moved(problem, problem.model, np.full((len(_WIDTHS), 1), _FIRST_SHARE))
        optics, kept = ptychography(model), 1 - len(_WIDTHS) * _FIRST_SHARE
        return replace(model, optics=optics.with_probe(optics.probe_modes * kept**0.5))


class _Shares(Linearisation):
    """They stay positive. Negative light would fit the pixels that have counted nothing."""

    def __init__(self, problem: Problem, state: State, haze: Haze) -> None:
        super().__init__(problem, state, haze)
        patterns = np.stack([to_numpy(one[0]).ravel() for one in self.responses], axis=1)
        stray = np.broadcast_to(np.ravel(_of(problem.model)), len(patterns))
        shares = np.linalg.lstsq(patterns, stray, rcond=None)[0].clip(min=0)
        self._least = -shares / self.errors.ravel()

    def sizes(self, moves: np.ndarray) -> Sequence[np.ndarray]:
        return super().sizes(np.maximum(moves, self._least))

    def gradient(self, moves: np.ndarray, slopes: Likelihood) -> np.ndarray:
        gradient = super().gradient(moves, slopes)
        return np.where(moves > self._least, gradient, gradient.clip(max=0))


def _patterns(problem: Problem) -> Array:
    light, xp = problem.intensities * problem.valid, namespace(problem.valid)
    sums = xp.stack([light.sum(axis=0), xp.astype(problem.valid.sum(axis=0), light.dtype)])
    pairs = (blur(sums, width * min(sums.shape[1:])) for width in _WIDTHS)
    return xp.stack([light.clip(min=0) / count.clip(min=0.1) for light, count in pairs])


def _of(model: Model) -> np.ndarray | float:
    return 0.0 if (stray := ptychography(model).stray_light) is None else stray
