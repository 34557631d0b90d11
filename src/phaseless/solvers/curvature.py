"""How much the frames say about each spatial frequency of the amplitude and of the phase."""

import dataclasses
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from phaseless.backend import Array, dct2, inner, like, power, resident, single, total
from phaseless.model.likelihood import Information
from phaseless.model.problem import Problem
from phaseless.priors.power_law import Rings, rings_of

# Pixels at the rim of a scan are preconditioned as if they had this share of the light,
_DIM = 0.03
# in detail above this frequency. Slower changes reach into the well-lit part.
_DETAIL = 0.05  # cycles a pixel
_SLIGHT = 0.03  # of the largest; an image of coefficients that would gain less there is skipped
# Of the mean curvature, which outweighs the data on phase that is slower than a fringe.
_PINNING = 0.02
_SAMPLE = 4  # groups of frames; a scan's all say about as much


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """A factor for each cosine, and longer steps in the detail of pixels that are dimly lit."""

    inverse: Array
    roots: dict[int, Array] = dataclasses.field(default_factory=dict)
    """Of the extra factor, for each image of the coefficients that needs one."""
    dimness: Array = None

    def __call__(self, slope: Array) -> Array:
        step = self.inverse * slope
        for row in self.roots:
            step[row] += self._in_dim_pixels(row, slope[row])
        return step

    def of_phase(self, slope: Array) -> Array:
        step = self.inverse[2] * slope
        return step + self._in_dim_pixels(2, slope) if 2 in self.roots else step

    def _in_dim_pixels(self, row: int, slope: Array) -> Array:
        root = self.roots[row]
        return root * dct2(self.dimness * dct2(root * slope, inverse=True))


@dataclass(frozen=True)
class Curvature:
    """The Fisher information on one cosine coefficient where the object is well lit, by ring."""

    rings: Rings
    amplitude: np.ndarray
    phase: np.ndarray
    unevenness: float
    """The brightness where the object's light is, over its mean. The phase is that much stiffer."""

    @classmethod
    def at(cls, problem: Problem, field: Array, coarse: Self | None = None) -> Self:
        """Measured with one random probe for each octave, and interpolated between those.

        One that was measured in pixels twice as large, for this noise, serves for all but the last.
        """
        rings, brightness = rings_of(tuple(field.shape)), float(power(field).mean())
        stride = -(-len(problem.groups) // _SAMPLE) if problem.optics.is_scanned else 1
        information = Information(problem, field, stride)
        direction = 1 + 0 * field if problem.is_real else field / brightness**0.5
        if problem.material is not None:  # a quarter turn of this is the material's own change
            direction = direction * (1 - 1j * problem.material.absorption)
        frequencies, counts, sums = [], [], []
        for frequency, signs in rings.octaves[-1 if coarse else 0 :]:
            cosines = np.zeros(field.shape, np.float32)
            cosines[: signs.shape[0], : signs.shape[1]] = signs
            frequencies.append(np.log(frequency))
            counts.append([np.count_nonzero(signs)])
            sums += information.along(direction * dct2(like(cosines, field), inverse=True))
        light = problem.exposure * power(field)
        unevenness = inner(light, power(field)) / total(light) ** 2 * total(problem.exposure)
        found = np.reshape(sums, (-1, 2)) / counts / problem.mean_exposure
        # Directions that are not measured at all get a floor, which the rounding errors of
        # single precision would set anyway.
        logarithms = np.log(np.add(found, 1e-9 * np.max(found) + 1e-20)).T
        at = np.log(np.maximum(rings.centres, rings.centres[1]))
        amplitude, phase = (np.exp(_extended(at, frequencies, row)) for row in logarithms)
        phase *= brightness
        if coarse is not None:
            slow = at < frequencies[0] - np.log(2) / 2
            halved = np.log(coarse.rings.centres[1:] / 2).tolist()
            for own, known in ((amplitude, coarse.amplitude), (phase, coarse.phase)):
                own[slow] = np.exp(_extended(at[slow], halved, np.log(known[1:])))
        return cls(rings, amplitude, phase, unevenness)

    def scaled(self, factor: float) -> Self:
        return replace(self, amplitude=factor * self.amplitude, phase=factor * self.phase)

    @property
    def mean(self) -> float:
        """The information on one real number of a well-lit pixel."""
        return float(np.average(self.amplitude + self.phase, weights=self.rings.counts)) / 2

    @property
    def typical(self) -> float:
        """The `mean` where all frequencies are measured alike, and less the more they differ."""
        roots = ((self.amplitude + self.phase) / 2) ** 0.5
        return float(np.average(roots, weights=self.rings.counts)) ** 2

    @property
    def pinning(self) -> float:
        """How firmly the empty beam is held even. Firmer would slow the object's own slow phase."""
        return _PINNING * self.mean

    def precisions(self, spectra: np.ndarray) -> np.ndarray:
        """Of the amplitude's and the phase's coefficients, whose prior has these `spectra`."""
        # Stiffer than this, rounding errors of the field would count.
        precisions = np.minimum(1 / spectra, 100 * self.amplitude.max())
        precisions.reshape(2, -1)[:, 0] = 0  # the means are free
        return np.asarray(precisions)

    def occam_factor(self, precisions: np.ndarray) -> float:
        """The logarithm of the prior's volume over the posterior's, for an evenly lit object.

        Here and below, the `precisions` are those of each ring.
        """
        ratios = self._information[:, 1:] / precisions[:, 1:]
        return float(np.log1p(ratios).sum(axis=0) @ self.rings.counts[1:]) / 2

    def freedom(self, precisions: np.ndarray) -> float:
        """How many numbers the data decide, of an evenly lit object under a prior."""
        shares = self._information / (self._information + precisions)
        return float(shares.sum(axis=0) @ self.rings.counts)

    def variances(self, precisions: np.ndarray, passed: Any = 1.0) -> list[float]:
        """Of a well-lit pixel's amplitude and phase, if each ring has `passed` that share."""
        variances, counts = passed / (self._information + precisions), self.rings.counts[1:]
        return list((variances[:, 1:] @ counts / counts.sum()).tolist())

    @property
    def _information(self) -> np.ndarray:
        return np.stack([self.amplitude, self.phase])

    @cached_property
    def _by_coefficient(self) -> np.ndarray:
        """The information on each `Polar` coefficient."""
        rows = [
            self.amplitude,
            np.maximum(self.amplitude, self.phase),
            self.unevenness * self.phase,
        ]
        return self.rings.spread(single(rows))

    def preconditioner(self, problem: Problem, precision: Array) -> Preconditioner:
        """About the inverse of this curvature plus a prior's, for `Polar` coefficients."""
        curvature = resident(self._by_coefficient, precision)
        if problem.empty is not None:
            curvature = curvature + self.pinning * total(problem.empty) / self.rings.radius.size
        inverse = 1 / (curvature + precision)
        inverse[1:, 0, 0] = 0  # the global phase
        if problem.is_real:
            inverse[1:] = 0
        elif problem.material is not None and not problem.has_envelope:
            count = problem.material.beam_cosines
            inverse[0, count:] = inverse[0, :, count:] = inverse[1] = 0
        if problem.is_evenly_lit:
            return Preconditioner(inverse)

        exposure, radius = problem.exposure, resident(self.rings.radius, precision)
        detail = (radius / _DETAIL).clip(max=1) ** 4
        extra = (1 / (_DIM * curvature + precision + 1e-30) - inverse) * detail * (inverse > 0)
        sums = [total(one) for one in extra]
        roots = {n: extra[n] ** 0.5 for n, own in enumerate(sums) if own > _SLIGHT * max(sums)}
        dimness = (_DIM * (1 - exposure) / (exposure + _DIM)).clip(min=0)
        return Preconditioner(inverse, roots, dimness)


def _extended(at: np.ndarray, places: list[float], values: np.ndarray) -> np.ndarray:
    """Linear interpolation, which goes on falling below the first place."""
    rise = (values[1] - values[0]) / (places[1] - places[0]) if len(places) > 1 else 0
    return np.asarray(np.interp(at, places, values) + max(rise, 0) * np.minimum(at - places[0], 0))
