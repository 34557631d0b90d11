"""The default method: expectation propagation with a patch prior learned from the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, is_complex, single
from phaseless.errors import InputError
from phaseless.priors import MultiscaleDenoiser, PatchMixtures, ProbedDenoiser
from phaseless.records import storable
from phaseless.sparse.patches import check_patch_fits

from .ascent import Ascent
from .levelling import Leveller
from .messages import Messages
from .method import Iterate, Method
from .phase_error import expected_phase_error
from .problem import Problem

W = dict(mom=0.9, its=50, kap=1.0, every=3, avg=15)
_DAMPING = 0.8
# Iterations before the run may settle, and those that are averaged after. Gaps in the coverage
# fill slowly, and the noise that levels them has to average out.
_BRIEF, _PATIENT = (9, 3), (24, 12)
_FIRST_EXCESS, _COOLING = 6.0, 0.8


@storable
@dataclass(frozen=True, kw_only=True)
class Adaptive(Method):
    """Expectation propagation between the detector and a prior that is learned on the way.

    The messages say how much noise the prior has to remove, so there is no weight to tune.

    Parameters
    ----------
    iterations : int
        At most this many. The run ends once its error estimate has stopped falling.
    patches : tuple of int
        The patch sizes on offer. Each is used where it does best, and dropped if that is nowhere.
    gaussians : int
        The size of the mixture for each patch size. `learn` takes twice as many.
    """

    name: ClassVar[str] = "adaptive"
    iterations: int = 100
    patches: tuple[int, ...] = (4, 7, 12, 20)
    gaussians: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = np.atleast_1d(self.patches)
        if sizes.dtype.kind not in "iu" or sizes.min() < 2:
            raise InputError(f"patches must be whole numbers from 2 up, not {self.patches}.")
        object.__setattr__(self, "patches", tuple(sorted(set(sizes.tolist()))))

    def check(self, problem: Problem) -> None:
        prior, shape = problem.prior, problem.optics.field_shape
        if callable(prior):
            return
        check_patch_fits(shape, self.patches[0])
        if prior is not None and not isinstance(prior, PatchMixtures):
            raise InputError(
                'Method adaptive takes a prior learned with method "adaptive", or a '
                'denoiser(image, sigma). A dictionary goes with method "dlpr".'
            )
        if prior is not None and prior.is_complex != (problem.bounds is None):
            raise InputError(
                "A prior from real images goes with bounds, and one from complex fields without."
            )

    def run(self, problem: Problem) -> Iterator[Iterate]:
        iterates = self._propagate(problem) if problem.scrambles else self._ascend(problem)
        return islice(iterates, self.iterations)

    def _propagate(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.constrain(problem.start)
        messages = Messages(problem, field, problem.start_variance)
        leveller, denoiser = Leveller(problem), self._denoiser(problem)
        least, averaged = _PATIENT if leveller.has_gaps else _BRIEF
        spreads: list[float] = []
        finals: list[Array] = []
        memory, settled = None, False

        for iteration in count():
            evidence = messages.listen()
            noise = leveller.noise(evidence)
            if leveller.has_gaps:
                noise *= max(_FIRST_EXCESS * _COOLING**iteration, 1.0)
            denoised = leveller.denoise(partial(denoiser, final=settled), evidence, field, noise)
            field, divergence = denoised

            # Damp what the prior adds to the evidence, not the evidence itself.
            news = (field - divergence * evidence.field, divergence)
            memory = [a + _DAMPING * (b - a) for a, b in zip(memory or news, news, strict=True)]
            messages.answer(memory[0] + memory[1] * evidence.field, memory[1])

            spreads.append(messages.spread)
            if settled:
                finals.append(field)
            settled |= len(spreads) >= least and spreads[-1] > 0.95 * spreads[-4]
            figures = {"sigma": noise**0.5}
            if is_complex(field):
                figures["phase_error"] = expected_phase_error(denoised, evidence)
            estimate = sum(finals) / len(finals) if finals else field
            yield Iterate(estimate, denoiser.prior, figures=figures, settled=settled)
            if len(finals) == averaged:
                return

    def _ascend(self, problem: Problem) -> Iterator[Iterate]:
        ascent = Ascent(problem, problem.constrain(problem.start), W["mom"])
        denoiser = self._denoiser(problem)
        mean, total = 0, 0
        for iteration in range(W["its"]):
            denoised = denoiser(
                ascent.step(), W["kap"] * ascent.noise, learn=iteration % W["every"] == 0
            )
            ascent.accept(problem.constrain(denoised.image))
            if iteration % 10 == 9:
                ascent.retune()
            settled = iteration >= W["its"] - W["avg"]
            total += settled
            mean = mean + (ascent.field - mean) / max(total, 1)
            yield Iterate(
                mean, denoiser.prior, figures={"sigma": ascent.noise**0.5}, settled=settled
            )

    def learn(self, fields: Sequence[Array], rng: np.random.Generator) -> PatchMixtures:
        shape = (min(min(field.shape) for field in fields),) * 2
        check_patch_fits(shape, self.patches[0])
        images = [single(field, *fields) for field in fields]
        return PatchMixtures.learned(images, self._sizes(shape), 2 * self.gaussians, rng)

    def _denoiser(self, problem: Problem) -> MultiscaleDenoiser | ProbedDenoiser:
        if callable(problem.prior):
            return ProbedDenoiser(problem.prior, problem.rng)
        shape = problem.optics.field_shape
        mixtures = problem.prior.mixtures if problem.prior else ()
        known = [mixture for mixture in mixtures if mixture.patch <= min(shape)]
        return MultiscaleDenoiser(self._sizes(shape), self.gaussians, known, problem.rng)

    def _sizes(self, shape: tuple[int, ...]) -> list[int]:
        """The smallest size, and those of which the image has enough patches to learn from."""
        return [self.patches[0], *(size for size in self.patches[1:] if 2 * size <= min(shape))]
