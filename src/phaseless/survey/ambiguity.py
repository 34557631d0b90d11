"""What the frames leave open, however well a field fits them."""

from collections.abc import Sequence
from math import hypot

import numpy as np

from phaseless.backend import angle, phasor, power, to_numpy
from phaseless.model.background import unseen_offset
from phaseless.model.empty_beam import EmptyBeam
from phaseless.priors.material import HOLDING
from phaseless.solvers.polar import phase_difference, turned
from phaseless.solvers.smooth_fit import SmoothFit

_LEAST_TELLING = 30  # coefficients, which fix the ratio of delay to absorption to a fifth
# Simulated pictures' backgrounds were found to a tenth of the light, the phase to half that.
_BACKGROUND_ERROR = 0.05
# Of one frame's phase, in simulations. A background hides behind the ratio of absorption to delay
# that is found, as a camera's offset does behind its blur.
_BY_RATIO = 0.25
# What absorbs also delays, and one frame hid a slow delay of 0.1 to 0.6 of the absorption.
_HIDDEN_DELAY = 0.25
_LOST_LENS = 0.3  # radians; simulated fields that amplify were 0.2 to 0.8 off


def error_from_ties(fit: SmoothFit, ties: Sequence[SmoothFit]) -> float:
    """The truth is as likely to lie between two fits that are equally good as at either."""
    view = fit.problem.optics.view
    field, others = fit.field[view], [one.field[one.problem.optics.view] for one in ties]
    if others and fit.problem.empty is not None:  # it refutes the slow phase that they have there
        beam = EmptyBeam(fit.problem.empty[view])
        others = [
            one * phasor(beam.continued(angle(field * turned(one, field).conj()))) for one in others
        ]
    return max((phase_difference(field, other) for other in others), default=0) / 2


def hidden_error(fit: SmoothFit, rivals: Sequence[SmoothFit]) -> float:
    """The RMS error of the phase beyond its posterior's. `rivals` fit about as well as `fit`."""
    problem = fit.problem
    field = fit.field[problem.optics.view]
    errors = [error_from_ties(fit, rivals)]
    if problem.optics.is_bright_field and (share := _open_contrast(fit)):
        errors.append(share * phase_difference(field, 1 + 0 * field))
    if problem.is_undetermined and fit.mostly_absorbs:
        bright = abs(field)[power(field) > 0.1 * power(field).mean()]
        errors.append(_HIDDEN_DELAY * float(bright.std() / bright.mean()))
    is_one_frame = problem.changed(material=None).is_undetermined
    is_tied = abs(fit.polar.absorption) > (HOLDING if problem.has_envelope else 0)
    if is_one_frame and problem.optics.is_bright_field and not is_tied and fit.amplifies:
        errors.append(_LOST_LENS)
    return hypot(*errors)


def _open_contrast(fit: SmoothFit) -> float:
    """The share of the phase that a picture's background leaves open."""
    problem, model = fit.problem, fit.problem.model
    if model.detector.background:
        return _BACKGROUND_ERROR
    if not problem.is_undetermined:
        return 0.0
    return hypot(unseen_offset(problem), _BY_RATIO * min(abs(fit.polar.absorption), 1))


def contrast_doubts(fit: SmoothFit) -> list[str]:
    """In one picture, only detail fine enough to make fringes tells amplitude from phase."""
    if not (fit.problem.is_undetermined and fit.problem.optics.is_bright_field):
        return []
    curvature = fit.curvature_and_drift()[0]
    amplitude, phase = (
        curvature.rings.mean(to_numpy(part) ** 2) for part in fit.polar.coefficients[::2]
    )
    signal = amplitude * curvature.amplitude + phase * curvature.phase
    is_telling = (signal > 0.1) & (curvature.phase > 0.3 * curvature.amplitude)
    if np.sum(curvature.rings.counts * signal.clip(max=1), where=is_telling) >= _LEAST_TELLING:
        return []
    return [
        "The frame has too few fringes to tell absorption from delay. Give `material=...`, or add "
        "a frame at another distance. If there should be more fringes, check the lengths' units."
    ]
