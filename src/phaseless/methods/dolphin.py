"""Dictionary learning for phase retrieval (Tillmann, Eldar and Mairal 2016)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import hypot
from typing import ClassVar

import numpy as np
import scipy.fft

from phaseless.backend import Array, inner, like, single, to_numpy
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.priors import Dictionary
from phaseless.records import storable
from phaseless.solvers.starts import random_start
from phaseless.sparse.learning import learn_online, unit_rows
from phaseless.sparse.patch_model import PatchModel
from phaseless.sparse.patches import PatchGrid, check_patch_fits, sample_patches

from .intensity_fit import BRISK, IntensityFit, descend
from .method import Method

# The threshold without noise. Unmeasured pixels fill in at a speed that is proportional to it.
_LEAST_THRESHOLD = 0.1
# Near the solution the best step hardly changes, and trying much longer ones wastes transforms.
_GENTLE = 1.15
_TRAINING_BATCHES, _BATCH_PATCHES = 500, 128


@storable
@dataclass(frozen=True, kw_only=True)
class DOLPHIn(Method):
    """Recover a real image within bounds, and a dictionary in which its patches are sparse.

    It minimises ``¼‖Y − |F(X)|²‖² + (μ/2)‖E(X) − DA‖² + λ‖A‖₁`` over the codes A, the image X and
    the unit-norm atoms D in turn; E cuts out the patches. No step raises this objective. Both X
    and the average of the coded patches, R(DA), are results.

    Parameters
    ----------
    iterations, fixed_iterations : int
        All iterations (K₁ + K₂), and the first ones (K₁), which keep the dictionary as it starts.
        A prior is kept throughout.
    patch : int
        The side of a patch. A prior brings its own.
    stride : int, optional
        Less than `patch` makes patches overlap. Left out, they do so only at the edges of an image
        whose size is no multiple of the patch.
    coupling : float
        The pull of the patches on a pixel (μ times the patches over it), as a multiple of the
        measurements' pull (the mean intensity times the diagonal of FᴴF).
    threshold : float, optional
        λ/μ, as a share of the image's root mean square. Left out, it follows the noise.
    ista_steps : int
        Steps of soft thresholding in each iteration.
    max_atoms : int, optional
        The OMP variant: at most this many atoms a patch, in place of the ℓ₁ term.
    random_start : bool
        Start from uniform noise, as the poster does, and not from a quick first reconstruction.

    Notes
    -----
    On the poster's coded diffraction the defaults come to about its own μ and λ.
    """

    name: ClassVar[str] = "dolphin"
    above_zero: ClassVar[tuple[str, ...]] = ("coupling",)
    judged_at: ClassVar[float] = 1.0  # more pixels would make the objective jump
    iterations: int = 75
    fixed_iterations: int = 25
    patch: int = 8
    stride: int | None = None
    coupling: float = 1.0
    threshold: float | None = None
    ista_steps: int = 4
    max_atoms: int | None = None
    random_start: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.patch < 2:
            raise InputError(f"patch must be at least 2 pixels, not {self.patch}.")
        if self.threshold is not None and self.max_atoms is not None:
            raise InputError("Give a threshold for ISTA or max_atoms for OMP, not both.")

    def check(self, problem: Problem) -> None:
        if problem.bounds is None:
            raise InputError(
                "Method dolphin recovers real images. Give their bounds, such as (0, 1), or "
                "choose adaptive or dlpr for a complex object."
            )
        prior = problem.prior
        if prior is not None and (not isinstance(prior, Dictionary) or prior.atoms.imag.any()):
            raise InputError(
                'Method dolphin takes a real dictionary as its prior. Learn one with "dolphin".'
            )
        self._grid(problem)
        if (self.max_atoms or 0) > (count := len(self._first_atoms(prior))):
            raise InputError(f"max_atoms is {self.max_atoms}, but there are only {count} atoms.")

    def run(self, problem: Problem) -> Iterator[Iterate]:
        image = problem.constrain(random_start(problem) if self.random_start else problem.start)
        atoms = like(self._first_atoms(problem.prior), image)
        model = PatchModel(self._grid(problem), atoms, image)
        mu = self.coupling * _curvature(problem) / float(model.overlap.mean())
        threshold = self._threshold(problem)
        growth = BRISK if self.random_start else _GENTLE
        descent = _ImageDescent(problem, image, mu * model.overlap, growth)

        for iteration in range(1, self.iterations + 1):
            if self.max_atoms is None:
                coding = model.shrink(image, threshold, self.ista_steps)
            else:
                coding = model.pursue(image, self.max_atoms)
            image, relief = descent.towards(coding.patch_image)

            patch_terms = mu * (coding.distance / 2 + threshold * coding.l1_norm) - relief
            figures = {"objective": descent.misfit + patch_terms, "mean_atoms": coding.mean_atoms}
            dictionary = problem.prior or Dictionary(to_numpy(model.atoms).T)
            yield Iterate(image, dictionary, problem.constrain(coding.patch_image), figures)

            if problem.prior is None and iteration >= self.fixed_iterations:
                model.refit_atoms(image, problem.rng)

    def learn(self, fields: Sequence[Array], rng: np.random.Generator) -> Dictionary:
        for field in fields:
            check_patch_fits(field.shape, self.patch)
            if field.imag.any():
                raise InputError("Method dolphin learns from real images. For fields choose dlpr.")
        images = [single(field.real) for field in fields]
        order = rng.integers(len(images), size=_TRAINING_BATCHES)
        batches = (sample_patches(images[n], self.patch, _BATCH_PATCHES, rng) for n in order)
        # The constant atom keeps the mean. Were it in every atom, ISTA would crawl.
        batches = (batch - batch.mean(axis=1, keepdims=True) for batch in batches)
        penalty = self.threshold or _LEAST_THRESHOLD
        atoms = learn_online(self._first_atoms(None), batches, penalty)
        atoms[self.patch**2] = 1 / self.patch
        return Dictionary(atoms.T)

    def _grid(self, problem: Problem) -> PatchGrid:
        patch = (problem.prior or self).patch
        return PatchGrid.covering(problem.optics.field_shape, patch, self.stride or patch)

    def _first_atoms(self, prior: Dictionary | None) -> np.ndarray:
        """In rows: the prior's, or else single pixels and the 2-D cosine transform."""
        if prior is not None:
            return unit_rows(single(prior.atoms.real.T))
        cosines = scipy.fft.dct(np.eye(self.patch), norm="ortho", axis=0)
        return single(np.vstack([np.eye(self.patch**2), np.kron(cosines, cosines)]))

    def _threshold(self, problem: Problem) -> float:
        """λ/μ. By default it grows with the error that noise leaves in a least-squares pixel."""
        if self.max_atoms is not None:
            return 0.0
        if self.threshold is not None:
            return self.threshold
        # Mirror pixels hold the same noise, so together they are worth one.
        variance = problem.scatter.variance(problem.level) * (2 if problem.mirrored else 1)
        return hypot(_LEAST_THRESHOLD, (variance / (2 * _curvature(problem))) ** 0.5)


def _curvature(problem: Problem) -> float:
    """The misfit's second derivative by a typical lit pixel, near the solution."""
    coverage = problem.normal.coverage
    return problem.level * float(coverage[coverage > 0].mean())


class _ImageDescent:
    """Projected gradient steps on the image, which remember their length and the misfit.

    Up to a constant, ``μ‖E(X) − DA‖²`` is the squared distance from X to R(DA) with `weights` of μ
    times the patches over each pixel. So the line search never cuts patches.
    """

    def __init__(self, problem: Problem, image: Array, weights: Array, growth: float) -> None:
        self._problem, self._image, self._weights = problem, image, weights
        self._step, self._growth = 1 / _curvature(problem), growth
        self._fit = IntensityFit(problem)
        self.misfit = self._fit.misfit(image)

    def towards(self, patch_image: Array) -> tuple[Array, float]:
        """The next image, given R(DA), and how much the step takes off the patches' term."""
        problem, image = self._problem, self._image

        def objective(trial: Array) -> float:
            gap = trial - patch_image
            return self._fit.misfit(trial) + inner(gap, self._weights * gap) / 2

        gap = image - patch_image
        pull = self._weights * gap
        strain, slope = inner(gap, pull) / 2, self._fit.gradient(image) + pull
        value = self.misfit + strain
        self._image, value, self._step = descend(
            objective, problem.constrain, image, value, slope, self._step, self._growth
        )
        self.misfit = self._fit.misfit(self._image)
        return self._image, strain - (value - self.misfit)
