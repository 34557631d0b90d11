"""Expectation propagation, for optics that scramble the object."""

from collections.abc import Iterator

from phaseless.backend import Array, is_complex
from phaseless.model.problem import Iterate, Problem, relative_change
from phaseless.priors import Denoised, Denoiser
from phaseless.priors.denoiser import LEAST_NOISE

from .levelling import Leveller
from .messages import Messages
from .phase_error import expected_phase_error, least_phase_error
from .resolution import finest_period

NAME = "message passing"

_DAMPING = 0.8
# Iterations before the run may settle, and those that are averaged after. Gaps in the coverage
# fill slowly, and the noise that levels them has to average out.
_BRIEF, _PATIENT = (9, 3), (24, 12)
_LEARNING = 4  # of the former, which a prior that has learned from earlier items does not need
_FIRST_EXCESS, _COOLING = 6.0, 0.8


def pass_messages(problem: Problem, denoiser: Denoiser, iterations: int) -> Iterator[Iterate]:
    """Pass messages between detector and prior until their variance has stopped falling."""
    field = problem.constrain(problem.start)
    messages, leveller = Messages(problem, field, problem.start_variance), Leveller(problem)
    least, averaged = _PATIENT if leveller.has_gaps else _BRIEF
    least -= _LEARNING * (problem.lessons is not None)
    spreads: list[float] = []
    damped: list[Array] = []
    estimate, finals, settled, least_error = field, 0, False, 0.0

    def denoise(image: Array, noise: float) -> Denoised:
        nonlocal least_error
        denoised = denoiser(image, noise, final=settled)
        if settled and not finals and is_complex(image) and noise > LEAST_NOISE:
            least_error = least_phase_error(image, noise, denoised.image)
        return denoised

    for iteration in range(iterations):
        evidence = messages.detector_message(problem)
        noise = leveller.noise(evidence)
        if leveller.has_gaps:
            noise *= max(_FIRST_EXCESS * _COOLING**iteration, 1.0)
        denoised = leveller.denoise(denoise, evidence, field, noise)
        field, divergence = denoised

        finals += settled
        last = estimate if iteration else None
        estimate = estimate + (field - estimate) / finals if finals > 1 else field
        figures = {
            "change": relative_change(estimate, last),
            "sigma": noise**0.5,
            "resolution": finest_period(estimate, noise),
        }
        if is_complex(field):
            figures["phase_error"] = max(expected_phase_error(denoised, evidence), least_error)

        # Damp what the prior adds to the evidence, not the evidence itself.
        latest = [field - divergence * evidence.field, divergence]
        damped = [
            old + _DAMPING * (new - old) for old, new in zip(damped or latest, latest, strict=True)
        ]
        messages.prior_message(problem, damped[0] + damped[1] * evidence.field, damped[1])

        spreads.append(messages.spread)
        settled |= len(spreads) >= least and spreads[-1] > 0.95 * spreads[-4]
        settled |= iteration + 1 == iterations - min(averaged, iterations // 2)
        yield Iterate(estimate, denoiser.prior, figures=figures, settled=settled, solver=NAME)
        if finals == averaged:
            return
        if settled and not finals:
            problem = problem.with_all_pixels
