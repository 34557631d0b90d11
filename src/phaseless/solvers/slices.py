"""The slices of a thick object, as a few images that each have a profile through its depth.

The profiles are the slices' principal components. A crystal has one, and layers have one each.
Under a prior for each image, slices that the frames cannot tell apart share what is known of them.
"""

from functools import cached_property
from typing import Self

import numpy as np

from phaseless.backend import Array, complex_of, dct2, like, namespace, phasor, single, to_numpy
from phaseless.model.problem import Problem
from phaseless.priors.power_law import rings_of

from .polar import Polar

_SMOOTH = 1e-6  # of the strongest profile's power; among fainter ones, the smoothest come first


class Slices(Polar):
    """A `Polar` stack of shape ``(n, H, W)``. The coefficients are the profiles' images'."""

    def __init__(self, coefficients: Array, profiles: np.ndarray) -> None:
        super().__init__(coefficients)
        self.profiles = profiles
        """Orthonormal columns, with a row for each slice."""

    @classmethod
    def of(cls, problem: Problem, stack: Array) -> Self:
        each = [Polar.unwrapping(problem, one).coefficients for one in stack]
        return cls(namespace(stack).stack(each, axis=1), np.eye(len(stack))).principal()

    @classmethod
    def sharing(cls, polar: Polar, count: int) -> Self:
        """A thin object, spread evenly over so many slices."""
        return cls(polar.coefficients[:, None], np.eye(1)).resliced(count)

    def with_coefficients(self, coefficients: Array) -> Self:
        return type(self)(coefficients, self.profiles)

    def resliced(self, count: int) -> Self:
        """The same matter in another number of slices. To first order their product stays."""
        coefficients, known = self._by_slice(self.coefficients), len(self.profiles)
        means = coefficients[0, :, 0, 0]
        relative = namespace(means).stack([one / means[:, None, None] for one in coefficients[:2]])
        size = float(np.prod(coefficients.shape[-2:])) ** 0.5
        coefficients = namespace(means).concat([size * relative, coefficients[2:]])
        coefficients = _mixed(_resampling(known, count), coefficients)
        # The sign of a mean is a constant phase.
        brightness = abs(float(np.prod(to_numpy(means) / size))) ** (1 / count)
        coefficients[0, :, 0, 0] = size
        coefficients[:2] *= brightness
        return type(self)(coefficients, np.eye(count)).principal()

    def principal(self) -> Self:
        """The same slices, with the profiles that their detail has. Depth shows only in detail."""
        coefficients = self._by_slice(self.coefficients)
        radius = rings_of(tuple(coefficients.shape[-2:])).radius
        detail = np.moveaxis(to_numpy(coefficients) * radius, 1, 0).reshape(len(self.profiles), -1)
        covariance, cosines = (detail @ detail.T).astype(float), _cosines(len(detail))
        faint = _SMOOTH * np.trace(covariance) + 1e-20
        covariance += faint * (cosines * 0.5 ** np.arange(len(detail))) @ cosines.T
        profiles = np.linalg.eigh(covariance)[1][:, ::-1]
        profiles *= np.sign(profiles[abs(profiles).argmax(axis=0), range(len(profiles))])
        return type(self)(_mixed(profiles.T, coefficients), profiles)

    @property
    def projected_phase(self) -> Array:
        """The coefficients of the product's phase."""
        return self._by_slice(self.coefficients)[2].sum(axis=0)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        real, imaginary, phase = dct2(self._by_slice(self.coefficients), inverse=True)
        return complex_of(real, imaginary), phasor(phase)

    def gradient(self, by_field: Array) -> Array:
        return _mixed(self.profiles.T, super().gradient(by_field))

    def _by_slice(self, coefficients: Array) -> Array:
        return _mixed(self.profiles, coefficients)


def _mixed(matrix: np.ndarray, coefficients: Array) -> Array:
    """The `matrix` applied along the depth, which is the second axis."""
    parts, count, *shape = coefficients.shape
    mixed = like(single(matrix), coefficients) @ coefficients.reshape(parts, count, -1)
    return mixed.reshape(parts, len(matrix), *shape)


def _shares(count: int) -> np.ndarray:
    """Of an even object's matter. The outer slices lie on its faces, and so hold half as much."""
    shares = np.r_[0.5, np.ones(max(count - 2, 0)), 0.5][:count]
    return np.asarray(shares / shares.sum())


def _cosines(count: int) -> np.ndarray:
    """Orthonormal profiles, from that of an even object on."""
    waves = np.cos(np.pi * np.outer(np.linspace(0, 1, count), np.arange(count)))
    return np.asarray(np.linalg.qr(_shares(count)[:, None] * waves)[0])


def _resampling(known: int, count: int) -> np.ndarray:
    """Each of the `known` slices hands its matter to the nearest of `count` others."""
    depths = np.linspace(0, 1, count)[:, None] - np.linspace(0, 1, known)
    nearness = (1 - abs(depths) * (min(known, count) - 1)).clip(min=0) * _shares(count)[
        :, None
    ] ** (count > known)
    return np.asarray(nearness / nearness.sum(axis=0))
