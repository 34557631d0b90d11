"""Patch mixtures of several sizes, each believed where it does best."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from phaseless.backend import Array, is_complex, namespace, parallel_map
from phaseless.records import Saveable, storable
from phaseless.sparse.patches import PatchGrid, sample_patches

from .blending import blend, with_simpler_phase
from .denoiser import Denoised
from .lessons import Lessons, Picture
from .mixture import Judge, Mixture, MixtureFilter
from .mixture_learning import MixtureLearner
from .polar_filter import polar_filter

_SAMPLE = 12_000  # patches for one step of learning
_WARM_UP = 3  # calls before the estimate guides learning, and before a size may be dropped
_SMALL_IMAGE, _HUGE_IMAGE = 200 * 200, 700 * 700
_LARGE = 15
_LEAST_WEIGHT = 0.04
_MORE = 4  # times the sample, for the last step of learning from a series; 6 gained no more
_OWN = 0.3  # of the sample, at least, comes from the picture at hand
_NOISIER = 1.5  # a cleaner picture, made this much noisier, still has about white noise

# Filters told of this many times the noise keep ever fewer atoms, and offer a simpler phase.
_BOLDNESS = (7, 70, 700)

_CLASS_STEPS = 30
_CLASS_NOISE = (0.3, 0.003)  # the variance at which clean patches are grouped, first and last


@storable
@dataclass(frozen=True, eq=False)
class PatchMixtures(Saveable):
    """The prior of the adaptive method. Its `mixtures` are one for each of a few patch sizes."""

    mixtures: tuple[Mixture, ...]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{mixture.patch}×{mixture.patch}" for mixture in self.mixtures)
        return f"PatchMixtures({sizes})"

    @property
    def atoms(self) -> np.ndarray:
        """The ``(patch², A)`` atoms of the middle size, those that carry most power first."""
        mixture = self.mixtures[len(self.mixtures) // 2]
        strength = mixture.weights[mixture.groups] * mixture.variances
        return mixture.atoms[:, np.argsort(-strength)]

    @property
    def is_complex(self) -> bool:
        return is_complex(self.mixtures[0].atoms)

    @classmethod
    def learned(
        cls, images: Sequence[Array], sizes: Sequence[int], count: int, rng: np.random.Generator
    ) -> Self:
        """Mixtures of `count` Gaussians, from clean images of unit power."""
        each = -(-2 * _SAMPLE // len(images))
        mixtures = []
        for size in sizes:
            learner = MixtureLearner(size, count, rng)
            for noise in np.geomspace(*_CLASS_NOISE, _CLASS_STEPS).tolist():
                patches = np.vstack([sample_patches(image, size, each, rng) for image in images])
                learner.step(patches, noise, len(patches), clean=True)
            mixture = learner.mixture
            assert mixture is not None
            # These Gaussians have not seen the noise that they will filter.
            mixtures.append(replace(mixture, leverages=0 * mixture.leverages))
        return cls(tuple(mixtures))


class MultiscaleDenoiser:
    """Denoises a sequence of ever better images of one object, and learns from each."""

    def __init__(
        self,
        sizes: Sequence[int],
        count: int,
        known: Sequence[Mixture],
        rng: np.random.Generator,
        *,
        with_spectra: bool = False,
        earlier: Lessons | None = None,
        is_brief: bool = False,
    ) -> None:
        """Mixtures of `sizes` are learned on the way. `known` ones compete with them unchanged.

        `with_spectra` lets the `polar_filter` compete too, for a field's final images.
        With the `earlier` lessons of a series, their mixtures go on learning in place of new ones:
        for one step if it `is_brief`.
        """
        self._learners = [MixtureLearner(size, count, rng.spawn(1)[0]) for size in sizes]
        self._earlier = earlier or Lessons()
        if earlier is not None:
            self._learners = [copy(one) for one in earlier.learners]
            for learner in self._learners:
                learner.rng = rng.spawn(1)[0]
        self._all_learners = tuple(self._learners)  # a size that is dropped may suit the next item
        self._finals, self._is_brief = 0, is_brief
        self._picture: Picture | None = None
        self._known, self._with_spectra, self._calls = tuple(known), with_spectra, 0
        self._last: Denoised | None = None

    @property
    def prior(self) -> PatchMixtures:
        learned = (learner.mixture for learner in self._learners if learner.mixture)
        return PatchMixtures((*learned, *self._known))

    @property
    def lessons(self) -> Lessons | None:
        return self._picture and self._earlier.followed_by(self._all_learners, self._picture)

    def __call__(self, image: Array, noise: float, *, final: bool = False) -> Denoised:
        """`final` asks for the best image: denser patches, and the mixtures as they stand."""
        self._calls += 1
        guide, guide_noise = self._guide(image, noise)
        if self._last is None or not (final or self._is_brief):
            self._learn(guide, guide_noise, _SAMPLE)
        elif self._earlier.pictures and not (self._is_brief or self._finals):
            self._learn(guide, guide_noise, _MORE * _SAMPLE)
        self._finals += final
        estimates = []
        for mixture in self.prior.mixtures:
            grid = self._grid(image.shape, mixture.patch, is_dense=final)
            judge = None
            if final and guide is not image:
                judge = Judge(guide, MixtureFilter(mixture, guide_noise, image, faint=1.0))
            estimates.append(MixtureFilter(mixture, noise, image).denoise(image, grid, judge))
        self._last, weights = blend(image, noise, estimates)
        if self._calls > _WARM_UP and not final:
            pairs = zip(self._learners, weights.tolist(), strict=False)
            self._learners = [one for one, weight in pairs if weight > _LEAST_WEIGHT]
        estimate = self._last
        self._picture = Picture(image, noise, estimate.image)
        if final and self._with_spectra and is_complex(image):
            rival = polar_filter(image, noise, estimate.image).denoised
            estimate = blend(image, noise, [estimate, rival])[0]
        if prod(image.shape) > _HUGE_IMAGE:
            grid = self._grid(image.shape, mixture.patch, is_dense=False)
        # The last mixture, which has the largest patches or is the class's, is the bold one.
        for boldness in _BOLDNESS if final and is_complex(image) else ():
            bold = MixtureFilter(mixture, boldness * noise, image).denoise(estimate.image, grid)
            estimate = with_simpler_phase(estimate, bold.image, noise)
        return estimate

    def _grid(self, shape: tuple[int, ...], patch: int, *, is_dense: bool) -> PatchGrid:
        """Each call's lies elsewhere. A larger image can afford fewer patches over a pixel."""
        is_small = prod(shape) <= _SMALL_IMAGE and not self._is_brief
        density = (7 if is_small else 4) if is_dense else 2
        stride = max(patch // density, 2 if prod(shape) > _HUGE_IMAGE and patch > 2 else 1)
        offset = (3 * self._calls, 3 * self._calls + self._calls // 4)
        return PatchGrid.covering(shape, patch, stride, offset)

    def _guide(self, image: Array, noise: float) -> tuple[Array, float]:
        """The image to learn from and to group patches by, and its noise.

        The last estimate pools all sizes and shifts. Where it is far cleaner than the image, a
        blend of the two is the better teacher.
        """
        if self._calls <= _WARM_UP or self._last is None:
            return image, noise
        if (share := 0.35 + 3 * float(self._last.divergence.mean())) >= 1:
            return image, noise
        return self._last.image + share * (image - self._last.image), share**2 * noise

    def _learn(self, image: Array, noise: float, most: int) -> None:
        others = (one for one in self._earlier.pictures if noise < _NOISIER * one.noise)
        images = [image, *(one.with_noise(noise) for one in others)]
        own = max(1 / len(images), _OWN)
        shares = [own, *[(1 - own) / max(len(images) - 1, 1)] * (len(images) - 1)]

        def work(learner: MixtureLearner) -> None:
            size, rng = learner.patch, learner.rng
            population = int(prod(length - size + 1 for length in image.shape) / own)
            # Large patches one pixel apart are nearly the same, and cost the most.
            count = min(most, population) // (2 if size > _LARGE else 1)
            pairs = zip(images, shares, strict=True)
            each = [sample_patches(one, size, int(count * share), rng) for one, share in pairs]
            patches = namespace(image).concat(each)
            for _ in range(1 if learner.mixture else _WARM_UP):
                learner.step(patches, noise, population)

        list(parallel_map(work, self._learners[::-1]))  # the slowest first
