"""The adaptive method for other optics: prior and likelihood are fitted together."""

from collections.abc import Iterator
from functools import partial

from phaseless.backend import Array, inner, is_complex, normal, power
from phaseless.priors import Denoiser

from .ascent import Ascent
from .method import Iterate
from .phase_contrast import PhaseContrast
from .problem import Problem

_STEPS, _AVERAGED = 36, 12  # with the patch prior
_MOST_SMOOTH_STEPS = 160
_LEARN_EVERY, _ADAPT_EVERY = 3, 8


def ascend(problem: Problem, denoiser: Denoiser) -> Iterator[Iterate]:
    """Alternate steps along the score with the denoiser, and average the last iterates."""
    ascent = Ascent(problem, problem.constrain(problem.start))
    # Pixels that err together are worth fewer, so the prior counts for more.
    estimate, caution = ascent.field, ascent.redundancy()
    for iteration in range(_STEPS):
        learn = iteration % _LEARN_EVERY == 0
        averaged = iteration - (_STEPS - _AVERAGED) + 1
        final = averaged > 0 and is_complex(estimate)
        image, divergence = denoiser(
            ascent.step(), caution * ascent.noise, final=final, learn=learn
        )
        ascent.accept(problem.constrain(image))
        if iteration % _ADAPT_EVERY == _ADAPT_EVERY - 1:
            ascent.adapt()
            caution = ascent.redundancy()
        if learn:
            figures = {"phase_error": _phase_error(ascent, divergence)} if is_complex(image) else {}
        estimate = estimate + (ascent.field - estimate) / max(averaged, 1)
        yield Iterate(estimate, denoiser.prior, figures=figures, settled=averaged >= 0)


def contrast_phase(problem: Problem, denoiser: Denoiser) -> Iterator[Iterate]:
    """Solve with smooth priors, then with patches; held-out pixels say how to mix the two.

    Patches keep edges and clear backgrounds, but in very low light they erase what is faint.
    """
    ascent = PhaseContrast(problem)
    before = ascent.phase
    for iteration in range(1, _MOST_SMOOTH_STEPS + 1):
        ascent.smooth()
        figures = {"phase_error": ascent.phase_prior.doubt**0.5}
        yield Iterate(problem.constrain(ascent.field), figures=figures)
        if iteration % _ADAPT_EVERY == 0:
            ascent.adapt()
            moved, before = ascent.phase - before, ascent.phase
            if iteration > 2 * _ADAPT_EVERY and float(moved.std()) < 0.01 + 0.05 * float(
                before.std()
            ):
                break

    def denoise(image: Array, noise: float, learn: bool) -> Array:
        return denoiser(image, noise, learn=learn).image

    smooth = sharp = ascent.field
    for iteration in range(_STEPS):
        ascent.smooth(partial(denoise, learn=iteration % _LEARN_EVERY == 0))
        averaged = iteration - (_STEPS - _AVERAGED) + 1
        sharp = sharp + (ascent.field - sharp) / max(averaged, 1)
        if averaged < _AVERAGED:
            yield Iterate(problem.constrain(sharp), denoiser.prior, figures=figures)

    drift = complex((smooth.conj() * sharp).sum()) or 1
    smooth = smooth * (drift / abs(drift))
    weight = problem.referee(smooth, sharp) if problem.referee else 1.0
    # What held-out pixels favour the patches for, they have also taken off the error.
    figures = {"phase_error": (ascent.phase_prior.doubt * (1 - 0.75 * weight)) ** 0.5}
    field = problem.constrain(smooth + weight * (sharp - smooth))
    yield Iterate(field, denoiser.prior, figures=figures)


def _phase_error(ascent: Ascent, divergence: Array) -> float:
    """From the information that the data hold on the phase, and the share that the prior keeps."""
    brightness = power(ascent.field)
    lit = brightness > 0.05 * brightness.mean()
    turn = 1j * ascent.field * normal(ascent.problem.rng, divergence)
    information = 2 * inner(turn, ascent.information(turn))
    return (float(divergence[lit].sum()) / max(information, 1e-30)) ** 0.5
