"""Dictionary learning phase retrieval (Krishnan, Bioucas-Dias and Katkovnik 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from phaseless.backend import Array, blur, inner, like, namespace, positive, power, single
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import Dictionary, difference_noise
from phaseless.records import storable
from phaseless.sparse.learning import cosine_dictionary, learn_online, unit_rows
from phaseless.sparse.patches import PatchGrid, check_patch_fits, sample_patches

from .brightness import light_factor
from .method import Method


@storable
@dataclass(frozen=True, kw_only=True)
class DLPR(Method):
    """Alternate between the measurements and sparse coding in a dictionary learned on the way.

    This is the paper's Algorithm 3 or, given a prior, its Algorithm 4. The defaults are those of
    the authors' program, but for `noise_floor` and the last three; `as_printed` has the paper's.

    Parameters
    ----------
    iterations : int
    patch, atoms : int
        The side of a patch and the size of the dictionary. A prior brings its own.
    data_weight, inertia : float
        The pull of the measurements (γχ) and of the last patches (βγ) in the first iteration.
    decay : float
        Both pulls fall as the iteration's number to this power.
    batches, batch_size, penalty, sweeps
        Dictionary learning in each iteration: its batches, the patches in each, the lasso's λ,
        and the most sweeps over the atoms for one batch.
    normalize : bool
        Learn from patches scaled to unit norm.
    noise_margin, noise_floor : float
        The noise estimated in the object is multiplied by the first and is at least the second.
        The authors' floor of 0.05 doubles the error on a smooth cell at 300 photons per pixel.
    prior_noise_margin : float
        The margin under a given prior, whose atoms have not been fitted to the noise.
    quantile : float
        OMP stops at this quantile of the noise's energy in a patch.
    training_batches : int
        The batches from which `learn` makes a class prior.
    match_light : bool
        Scale the result to the measured light. The iteration's own field is dim in low light.
    keep_detail : bool
        Put back what the codes leave out, where it is more than the measurements' noise explains.
    noise_where_lit : bool
        Estimate the noise only within the support and where the object is well lit.

    Notes
    -----
    The authors also rotate each patch to zero mean phase. OMP and the lasso commute with that
    rotation, and the atoms' update does not see it, so it is left out.
    """

    name: ClassVar[str] = "dlpr"
    above_zero: ClassVar[tuple[str, ...]] = ("data_weight", "penalty", "quantile")
    iterations: int = 20
    patch: int = 10
    atoms: int = 256
    data_weight: float = 10.0
    inertia: float = 0.001
    decay: float = 1.0
    batches: int = 30
    batch_size: int = 64
    penalty: float = 0.11
    sweeps: int = 1
    normalize: bool = True
    noise_margin: float = 1.5
    noise_floor: float = 0.01
    prior_noise_margin: float = 1.2
    quantile: float = 0.96
    training_batches: int = 1000
    match_light: bool = True
    keep_detail: bool = True
    noise_where_lit: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.patch < 2:
            raise InputError(f"patch must be at least 2 pixels, not {self.patch}.")
        if self.quantile >= 1:
            raise InputError(f"quantile must be under 1, not {self.quantile}.")
        if self.normalize and self.penalty >= 1:
            raise InputError(
                f"penalty must be under 1, not {self.penalty}, or no patch of unit norm takes an "
                "atom and nothing is learned."
            )
        for name in ("noise_margin", "prior_noise_margin"):
            if not (getattr(self, name) or self.noise_floor):
                raise InputError(f"With {name} and noise_floor both 0, no noise is removed.")
        if not self.data_weight * self.iterations**-self.decay:
            raise InputError(f"A decay of {self.decay} takes the data's weight to 0. Try 1.")

    @classmethod
    def as_printed(cls) -> Self:
        """The settings in the paper's text: constant weights, raw patches, sweeps to the end."""
        return cls(
            data_weight=1.0,
            decay=0.0,
            normalize=False,
            sweeps=10,
            noise_floor=0.05,
            match_light=False,
            keep_detail=False,
            noise_where_lit=False,
        )

    def check(self, problem: Problem) -> None:
        if problem.prior is not None and not isinstance(problem.prior, Dictionary):
            raise InputError('DLPR takes a dictionary as its prior. Learn one with method "dlpr".')
        check_patch_fits(problem.optics.field_shape, (problem.prior or self).patch)

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field = problem.start
        dictionary = problem.prior or self._cosines()
        margin = self.prior_noise_margin if problem.prior else self.noise_margin
        overlap = like(PatchGrid.covering(field.shape, dictionary.patch).overlap(), field)
        lit = _well_lit(problem, dictionary.patch) if self.noise_where_lit else None
        for iteration, current in enumerate(self.schedule(problem), start=1):
            fade = iteration**-self.decay
            inertia = fade * self.inertia * current.level * overlap
            noisy = current.filter(field, fade * self.data_weight, inertia)
            if current.prior is None:
                dictionary = self._train(dictionary, [noisy + 0j] * self.batches, current.rng)
            sigma = max(margin * difference_noise(noisy, lit), self.noise_floor)
            coded, mean_atoms = dictionary.denoise(noisy, sigma, self.quantile)
            field = coded = current.constrain(coded)
            if self.keep_detail:
                detail = _detail(current, noisy - coded, fade * self.data_weight, dictionary.patch)
                field = current.constrain(coded + detail)
            factor = light_factor(current, field) if self.match_light else 1.0
            shown, patch_image = (current.constrain(factor * image) for image in (field, coded))
            figures = {"sigma": sigma, "mean_atoms": mean_atoms}
            yield Iterate(shown, dictionary, patch_image, figures)

    def learn(self, fields: Sequence[Array], rng: np.random.Generator) -> Dictionary:
        for field in fields:
            check_patch_fits(field.shape, self.patch)
        images = [single(field, 1j) for field in fields]
        order = rng.integers(len(images), size=self.training_batches)
        return self._train(self._cosines(), [images[index] for index in order], rng)

    def _cosines(self) -> Dictionary:
        return Dictionary(single(cosine_dictionary(self.patch**2, self.atoms), 1j))

    def _train(
        self, dictionary: Dictionary, images: Sequence[Array], rng: np.random.Generator
    ) -> Dictionary:
        """Algorithm 2, with one batch of patches from each of `images`."""
        batches = (sample_patches(image, self.patch, self.batch_size, rng) for image in images)
        batches = (unit_rows(batch) if self.normalize else batch for batch in batches)
        atoms = learn_online(single(dictionary.atoms.T), batches, self.penalty, self.sweeps)
        return Dictionary(atoms.T)


def _around(image: Array, patch: int) -> Array:
    """The mean over about a patch: a Gaussian with the deviation of a box that wide."""
    return positive(blur(image, patch / 12**0.5))


def _well_lit(problem: Problem, patch: int) -> Array:
    """Where the noise is that of the object proper: not amplified by dim light, nor cut to 0."""
    coverage = problem.normal.coverage
    # Weighted by itself, the mean does not depend on how much of the field is dark.
    typical = inner(coverage, coverage) / float(coverage.sum())
    lit = _around(coverage, patch) > typical / 2
    return lit if problem.support is None else lit & (problem.support != 0)


def _detail(problem: Problem, residual: Array, weight: float, patch: int) -> Array:
    """The part of the codes' `residual` that is too strong to be noise of the measurements.

    The noise is estimated from the object's finest detail, so in good light it is the detail that
    is measured, and removed. A lower OMP tolerance would keep it too, but at up to patch² atoms for
    each patch. This is a local Wiener filter of the residual, and 0 where that is only noise.
    """
    variance = _noise_of_step(problem, weight)
    if problem.bounds is not None and not problem.mirrored:
        variance /= 2  # the imaginary half is gone, unless mirror pixels only repeat each other
    # A step goes a share p of the way to the least-squares field. Noise that is kept builds up
    # unless the limit is over 1/(4p(1 − p)) steps' worth; the default ends at p = 0.25.
    limit = 1.5 * variance
    strength = problem.normal.coverage * _around(power(residual), patch)
    if problem.support is not None:
        inside = namespace(strength).astype(problem.support, strength.dtype)
        strength = strength / (_around(inside, patch) + 1e-6)  # the mean over the support alone
    return residual * (positive(strength - limit) / (strength + 1e-30))


def _noise_of_step(problem: Problem, weight: float) -> float:
    """The variance that one data step adds to a pixel of unit coverage, from a trial on speckle."""
    rng = np.random.default_rng(0)
    clean = problem.level * rng.exponential(size=4000)  # enough for 3%
    measured = clean + problem.scatter.variance(clean) ** 0.5 * rng.standard_normal(clean.size)
    moved = problem.noise.proximal(clean**0.5, measured, weight, problem.level)
    return float(np.mean((moved - clean**0.5) ** 2))
