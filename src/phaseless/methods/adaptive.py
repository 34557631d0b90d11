"""The default method: expectation propagation with a patch prior learned from the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, single
from phaseless.errors import InputError
from phaseless.priors import MultiscaleDenoiser, PatchMixtures, ProbedDenoiser
from phaseless.records import storable
from phaseless.sparse.patches import check_patch_fits

from .joint_fit import ascend, contrast_phase
from .method import Iterate, Method
from .problem import Problem
from .propagation import propagate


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
    judged_at: ClassVar[float] = 1.0  # or when it says that it has settled
    iterations: int = 200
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
        if problem.scrambles:
            solve = propagate
        else:
            solve = contrast_phase if problem.is_bright_field and not problem.bounds else ascend
        return islice(solve(problem, self._denoiser(problem)), self.iterations)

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
        sizes, count = self._sizes(shape), self.gaussians
        if not problem.scrambles:
            # The joint fit takes three times the iterations, and gains nothing from more.
            sizes, count = sizes[:3], max(count // 2, 1)
        return MultiscaleDenoiser(sizes, count, known, problem.rng)

    def _sizes(self, shape: tuple[int, ...]) -> list[int]:
        """The smallest size, and those of which the image has enough patches to learn from."""
        return [self.patches[0], *(size for size in self.patches[1:] if 2 * size <= min(shape))]
