"""The default method: a patch prior learned from the data, and no weight to tune."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from phaseless.backend import Array, single
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import MultiscaleDenoiser, PatchMixtures, ProbedDenoiser
from phaseless.records import storable
from phaseless.solvers import fit_by_gradient, pass_messages
from phaseless.solvers.gradient import is_large
from phaseless.solvers.slice_patches import fit_slices
from phaseless.sparse.patches import check_patch_fits

from .method import Method

_LOW_LIGHT = 10.0  # photons a pixel


@storable
@dataclass(frozen=True, kw_only=True)
class Adaptive(Method):
    """The likelihood and a prior that is learned on the way, which is told the true noise.

    Behind masks that scramble the light they exchange messages. For all other optics a gradient
    method converges under smooth priors, and then takes turns with the learned one.

    Parameters
    ----------
    iterations : int
        At most this many. The run ends once it has converged, and the prior always has its turn.
    patches : tuple of int
        The patch sizes on offer. Each is used where it does best, and dropped if that is nowhere.
    gaussians : int
        The size of the mixture for each patch size. `learn` takes twice as many.
    """

    name: ClassVar[str] = "adaptive"
    judged_at: ClassVar[float] = 1.0  # or when it says that it has settled
    has_free_border: ClassVar[bool] = True
    models_detector: ClassVar[bool] = True
    takes_slices: ClassVar[bool] = True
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
        _check_noise(problem)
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

    def validates(self, problem: Problem) -> bool:
        return not problem.optics.scrambles

    def run(self, problem: Problem) -> Iterator[Iterate]:
        if problem.start.ndim > 2:
            return fit_slices(problem, partial(self._denoiser, problem), self.iterations)
        solve = pass_messages if problem.optics.scrambles else fit_by_gradient
        denoiser = self._denoiser(problem)
        iterates = solve(problem, denoiser, self.iterations)
        return (replace(one, lessons=denoiser.lessons) for one in iterates)

    def learn(self, fields: Sequence[Array], rng: np.random.Generator) -> PatchMixtures:
        shape = (min(min(field.shape) for field in fields),) * 2
        check_patch_fits(shape, self.patches[0])
        images = [single(field, *fields) for field in fields]
        return PatchMixtures.learned(images, self._sizes(shape), 2 * self.gaussians, rng)

    def _denoiser(self, problem: Problem) -> MultiscaleDenoiser | ProbedDenoiser:
        if callable(problem.prior):
            return ProbedDenoiser(problem.prior, problem.rng)
        shape = problem.optics.framed().field_shape
        mixtures = problem.prior.mixtures if problem.prior else ()
        known = [mixture for mixture in mixtures if mixture.patch <= min(shape)]
        sizes, count = self._sizes(shape), self.gaussians
        if not problem.optics.scrambles:
            # Under the gradient solver three sizes do as well, the larger ones in low light.
            sizes = sizes[-3:] if problem.photons < _LOW_LIGHT else sizes[:3]
            if len(sizes) == 3 and is_large(problem):  # there two do as well
                sizes = sizes[:2] if problem.photons < _LOW_LIGHT else sizes[::2]
            count = max(count // 2, 1)
        # Behind masks in low light the prior limits the result, and gains from each further item.
        is_starved = problem.optics.scrambles and problem.photons < _LOW_LIGHT
        return MultiscaleDenoiser(
            sizes,
            count,
            known,
            problem.rng,
            with_spectra=problem.optics.scrambles,
            earlier=problem.lessons,
            is_brief=problem.lessons is not None and not is_starved,
        )

    def _sizes(self, shape: tuple[int, ...]) -> list[int]:
        """The smallest size, and those of which the image has enough patches to learn from."""
        return [self.patches[0], *(size for size in self.patches[1:] if 2 * size <= min(shape))]


def _check_noise(problem: Problem) -> None:
    """Refuse a noise model of which the solvers would use only a part."""
    noise, light = problem.noise, problem.level * np.geomspace(0.01, 100, 5)
    if not np.allclose(
        noise.variance(light), noise.gain * light + noise.sigma**2, rtol=1e-3, atol=0
    ):
        raise InputError(
            "Method adaptive knows photon and read noise, and the variance of "
            f"{type(noise).__name__} is not theirs. Leave the noise out, or choose dlpr, spar or "
            "gs-f, which use its own step."
        )
