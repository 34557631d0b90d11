"""Light of a scan that is scattered on its way to the detector, or within it."""

from dataclasses import replace

import numpy as np

from phaseless.backend import Array, blur, namespace, to_numpy
from phaseless.model import State
from phaseless.model.basis import Basis, shared
from phaseless.model.parameters import Parameter
from phaseless.model.problem import Problem

_WIDTHS = (0.025, 0.08)  # of the frame
_FIRST_SHARE = 0.04  # of the light, for each width


def _basis(problem: Problem, state: State) -> Basis:
    """Blurred copies of the mean frame, whose shares stay positive.

    Negative light would fit the pixels that have counted nothing.
    """
    responses = _patterns(problem)
    basis = shared(problem, state, list(responses), to_numpy(responses))
    units = np.stack([basis.spread(one).ravel() for one in np.eye(basis.count)], axis=1)
    present = np.linalg.lstsq(units, problem.model.value("stray_light").ravel(), rcond=None)[0]
    return replace(basis, lowest=-present.clip(min=0))


HAZE = Parameter("stray_light", _basis, least=0.0, comes_to_rest=False)
"""The same under every frame. Ignored, it lowers the object's contrast."""


def with_first_haze(problem: Problem) -> Problem:
    """A probe that makes the mean frame has taken up the haze, so none would be found."""
    model, kept = problem.model, 1 - len(_WIDTHS) * _FIRST_SHARE
    haze = model.value("stray_light") + _FIRST_SHARE * to_numpy(_patterns(problem)).sum(axis=0)
    model = model.with_value("stray_light", haze)
    return problem.changed(model=model.with_value("probe", kept**0.5 * model.value("probe")))


def _patterns(problem: Problem) -> Array:
    light, xp = problem.intensities * problem.valid, namespace(problem.valid)
    sums = xp.stack([light.sum(axis=0), xp.astype(problem.valid.sum(axis=0), light.dtype)])
    pairs = (blur(sums, width * min(sums.shape[1:])) for width in _WIDTHS)
    return xp.stack([light.clip(min=0) / count.clip(min=0.1) for light, count in pairs])
