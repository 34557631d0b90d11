"""One scan as a solver sees it: checked, in single precision, and of about unit amplitude."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import pi, prod
from operator import add
from typing import Any, Self

import numpy as np
from scipy import ndimage

from phaseless.backend import (
    Array,
    blockwise,
    inner,
    like,
    namespace,
    parallel_map,
    power,
    single,
    to_numpy,
    total,
)
from phaseless.model import Data, Model, State
from phaseless.noise import Deviance, Noise, PoissonGaussian
from phaseless.optics import NormalEquations, Optics
from phaseless.optics.base import SCATTERED
from phaseless.priors import Material
from phaseless.stages import Value, Values, of_frames

from .empty_beam import EmptyBeam

RANDOM_PHASE = pi / 3**0.5
"""The `ambiguity` of a phase of which nothing is known. A doubt then says why."""


@dataclass(frozen=True)
class Iterate:
    """The state of a run after one iteration."""

    field: Array
    prior: Any = None
    patch_image: Array | None = None
    """The average of the coded patches, R(DA)."""
    figures: dict[str, float] = dataclasses.field(default_factory=dict)
    """Numbers that the result's history keeps."""
    settled: bool = False
    """The method has converged, and is judged now. Only its last few iterations follow."""
    solver: str | None = None
    """Which one the method chose, if it has a choice."""
    model: Model | None = None
    """If the method has refined the problem's."""
    slices: Array | None = None
    """Of a thick object, upstream first. The `field` is their product."""
    lessons: Any = None
    """What the method has learned that would serve it on another object of this kind."""
    iteration: int = 0
    """Counted from 1."""


def relative_change(field: Array, last: Array | None) -> float:
    """The figure "change": how far `field` is from the `last` iterate's, over its own length."""
    change = field if last is None else field - last
    return (inner(change, change) / max(inner(field, field), 1e-30)) ** 0.5


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, their model, and all that is known about the object. Never the truth."""

    model: Model
    data: Data
    rng: np.random.Generator
    start: Array = None
    start_is_given: bool = False
    """If not, `start` is the survey's field."""
    start_variance: float = 0.5
    """The share of the object's power that `start` misses."""
    prior: Any = None
    support: Array | None = None
    """Within the user's, the part of the field that any light passes through."""
    support_is_given: bool = False
    bounds: tuple[float, float] | None = None
    """The object is real and lies in this range."""
    empty: Array | None = None
    """True where the beam passes untouched, so that the field has one value there."""
    filling: float = 1.0
    """The share of the view that is not empty beam. The priors' variances are divided by it."""
    material: Material | None = None
    ambiguity: float = 0.0
    """The RMS difference in phase between `start` and another field that fits about as well."""
    variation_weight: float = 0.0
    """If not 0, total variation of this weight describes the object better than power laws."""
    keeps_slow_phase: bool = False
    """Smooth priors would spoil that of `start`, so a method should only refine its detail."""
    free: tuple[Any, ...] = ()
    """The parameters that a method should go on refining with its own prior."""
    curvature: Any = None
    """The likelihood's near `start`, if the survey has measured it."""
    lessons: Any = None
    """Those of the method's last `Iterate`, from an earlier item of a series."""

    def changed(self, **changes: Any) -> Self:
        """A copy with other fields, which does not work out again what depends on the optics."""
        problem = replace(self, **changes)
        if problem.valid is self.valid:
            self._hand_on(problem, "valid_count")
        if problem.optics is self.optics:
            vars(problem).update(groups=self.groups, normal=self.normal)
            if problem.support is self.support:
                self._hand_on(problem, "exposure", "mean_exposure", "is_evenly_lit")
            if (
                problem.data.readings is self.data.readings
                and problem.model.detector is self.model.detector
            ):
                vars(problem)["intensities"] = self.intensities
                if problem.valid is self.valid:
                    vars(problem)["level"] = self.level
        return problem

    def _hand_on(self, problem: Self, *names: str) -> None:
        vars(problem).update({name: vars(self)[name] for name in names if name in vars(self)})

    def under(self, optics: Optics) -> Self:
        """A copy with other optics, on the device of the data."""
        return self.changed(model=self.model.under(optics.on_device_of(self.valid)))

    @cached_property
    def with_all_pixels(self) -> Self:
        """The problem for a method's last iterations, once its field has been judged."""
        data, none = self.data, self.valid & ~self.valid
        fitted = data.fitted | data.validation | data.test
        return self.changed(data=replace(data, fitted=fitted, validation=none, test=none))

    @property
    def optics(self) -> Optics:
        return self.model.optics

    @property
    def noise(self) -> Noise:
        return self.model.noise

    @property
    def scatter(self) -> PoissonGaussian:
        return self.model.scatter

    @property
    def valid(self) -> Array:
        """The pixels to fit."""
        return self.data.fitted

    @cached_property
    def valid_count(self) -> float:
        return total(self.valid)

    @property
    def mirrored(self) -> bool:
        return self.data.mirrored

    @property
    def has_images(self) -> bool:
        """Whether the user has given any image of the object, which fixes its place and size."""
        return self.start_is_given or self.support_is_given or self.empty is not None

    @property
    def is_real(self) -> bool:
        """Whether the object has no phase."""
        return self.bounds is not None or (self.material is not None and self.material.is_absorbing)

    @property
    def has_envelope(self) -> bool:
        """Whether the amplitude is free, rather than tied to the phase by the material."""
        return self.material is None or self.material.is_absorbing or self.material.is_rough

    @property
    def is_undetermined(self) -> bool:
        """Whether each pixel has an amplitude and a phase to find, and only about one reading."""
        is_few = prod(self.optics.frames_shape) < 1.5 * float(self.exposure[self.optics.view].sum())
        return is_few and not self.is_real and self.has_envelope

    @cached_property
    def intensities(self) -> Array:
        """The light that the readings stand for."""
        return self.model.detector.light(self.data.readings)

    @cached_property
    def deviance(self) -> Deviance:
        return Deviance.of(self.scatter, self.level)

    @property
    def has_misfit(self) -> bool:
        """Whether the scatter is anything but the noise that is known of the detector."""
        return self.scatter != self.model.noise_floor

    def weights(self, frames: slice) -> Array:
        """How much each pixel of some frames counts. Brighter frames have less noisy light."""
        if (brightness := self.model.detector.brightness) is None:
            return self.valid[frames]
        return self.valid[frames] * like(single(brightness[frames, None, None]), self.valid)

    @cached_property
    def groups(self) -> list[tuple[slice, Optics]]:
        """A few frames at a time, with the optics that makes them."""
        return self.optics.groups(self.data.readings)

    @cached_property
    def normal(self) -> NormalEquations:
        return NormalEquations(self.optics, self.data.readings, self.groups)

    @cached_property
    def exposure(self) -> Array:
        """How well each pixel of the object is lit; 1 where most of the light goes."""
        stated = self.optics.exposure
        coverage = (
            self.normal.coverage
            if stated is None
            else 0 * self.normal.coverage + like(single(to_numpy(stated)), self.valid)
        )
        coverage = coverage * (1 if self.support is None else self.support)
        if stated is not None and (hidden := self._hidden(stated)) is not None:
            coverage[self.optics.view] *= like(hidden, coverage)
        return coverage * (coverage.mean() / (coverage * coverage).mean())

    def _hidden(self, stated: Array) -> np.ndarray | None:
        """The share of its exposure that a picture has where no frame has any pixel nearby."""
        is_seen = to_numpy((self.valid | self.data.validation | self.data.test).any(axis=0))
        if not self.optics.is_bright_field or is_seen.shape != stated[self.optics.view].shape:
            return None
        if is_seen.all() or (is_near := ndimage.maximum_filter(is_seen, 5)).all():
            return None
        return single(np.where(is_near, 1, SCATTERED))

    @cached_property
    def mean_exposure(self) -> float:
        """About the share of the field that is well lit."""
        return float(self.exposure.mean())

    @cached_property
    def is_evenly_lit(self) -> bool:
        return float(self.exposure.min()) > 0.5

    @cached_property
    def level(self) -> float:
        """The mean intensity of the valid pixels."""
        intensities = self.intensities

        def sums(frames: slice, _: Optics) -> np.ndarray:
            weights = self.weights(frames)
            return np.array([total(intensities[frames] * weights), total(weights)])

        light, weight = self.sum_over_frames(sums)
        return float(light / max(weight, 1))

    @cached_property
    def power(self) -> float:
        """The object's mean power where it is lit."""
        level, coverage = self.level, float(self.normal.coverage.sum())
        if (bright := self.optics.bright_frames) is not None:
            light = to_numpy((self.intensities * self.valid).sum(axis=(1, 2)))
            if light[bright].any():  # under wrong directions, all those may have been left out
                level *= float(light[bright].sum() / light.sum())
        return level * prod(self.optics.frames_shape) / coverage

    @property
    def photons(self) -> float:
        """Photons per lit object pixel, or the number that would be as noisy as the data are."""
        variance = max(self.scatter.variance(self.level), 1e-12 * self.level**2)
        return self.level**2 / variance * self.oversampling

    @property
    def oversampling(self) -> float:
        """Measurements per lit object pixel."""
        return prod(self.optics.frames_shape) / float((self.normal.coverage > 0).sum())

    @property
    def empty_beam(self) -> Array:
        """The field that makes the measured light with no object in it."""
        coverage = self.normal.coverage
        share = (
            1.0
            if self.support is None
            else float((coverage * self.support).sum()) / float(coverage.sum())
        )
        return 0j * coverage + (self.power / share) ** 0.5

    @cached_property
    def unobstructed(self) -> State:
        """The state of the `empty_beam`, within all that is known of the object."""
        field = self.changed(material=None).constrain(self.empty_beam)  # it is of any material
        return self.even_state(field) if self.support is None else self.state(field)

    def even_state(self, field: Array) -> State:
        """`state` for a field that has one value."""
        if not self.optics.is_transparent:
            return self.state(field)
        return State(field, self.model, 0 * self.data.readings + float(power(field).max()))

    def constrain(self, field: Array) -> Array:
        """The nearest field within all that is known of the object."""
        if self.empty is not None:
            mean = (field * self.empty).sum() / total(self.empty)
            field = namespace(field).where(self.empty, mean, field)
        return self.confine(field)

    @cached_property
    def beam(self) -> EmptyBeam:
        return EmptyBeam(self.empty)

    def confine(self, field: Array) -> Array:
        """The same but for the empty beam, for a solver that allows a real one its ripples."""
        if self.material is not None:
            field = self.material.nearest(field + 0j)
        if self.bounds is not None:
            field = field.real.clip(*self.bounds)
        return field if self.support is None else field * self.support

    def state(self, field: Array) -> State:
        """`field` with its light under this problem's model."""
        return State(field, self.model, self.light(field + 0j, {}))

    def light(self, field: Array, values: Values) -> Array:
        """That of `field` in all frames, with `values` in place of those parameters' own."""
        common = self.optics.common(field)
        lights = list(
            parallel_map(lambda group: self.light_in(*group, common, values), self.groups)
        )
        return lights[0] if len(lights) == 1 else namespace(field).concat(lights)

    def light_in(self, frames: slice, optics: Optics, common: Value, values: Values) -> Value:
        """The model for one of the `groups`, from the optics' `common` stage to the detector."""
        rows = {name: of_frames(values[name], frames) for name in optics.by_frame if name in values}
        own = {**values, **rows}
        return self.model.detector.recorded(
            optics.light(optics.waves_from(common, own), own), values, frames
        )

    def sum_over_frames(self, work: Callable[[slice, Optics], Any]) -> Any:
        """The sum of ``work(frames, optics)`` over the groups of frames, done in parallel."""
        return reduce(add, parallel_map(lambda group: work(*group), self.groups))

    def backproject(self, field: Array, weigh: Callable[[Array, Array], Array]) -> Array:
        """``Aᴴ (A field · weigh(light, intensities))`` over the valid pixels."""

        def work(frames: slice, optics: Optics) -> Array:
            waves = optics.forward(field)
            weights = weigh(optics.light(waves), self.intensities[frames]) * self.valid[frames]
            return optics.adjoint(optics.weighted(waves, weights))

        return self.sum_over_frames(work)

    def project(
        self, field: Array, new_modulus: Callable[[Array, Array], Array], inertia: Array = 0.0
    ) -> Array:
        """The field that best fits the waves of `field` once they have a new modulus.

        ``new_modulus(modulus, intensities)`` is applied at the valid pixels, and the phase is kept.
        `inertia` is the weight of staying at `field`.
        """
        xp = namespace(field)

        def stretch(modulus: Array, intensities: Array, valid: Array) -> Array:
            return xp.where(valid, new_modulus(modulus, intensities) / modulus, 1.0)

        def work(frames: slice, optics: Optics) -> Array:
            waves = optics.forward(field) + 1e-18  # gives a wave of exactly zero a phase
            arrays = optics.modulus(waves), self.intensities[frames], self.valid[frames]
            return optics.adjoint(optics.weighted(waves, blockwise(stretch, *arrays)))

        pull = self.sum_over_frames(work) + inertia * field
        return self.normal.solve(pull, inertia, field)

    def filter(self, field: Array, weight: float = 1.0, inertia: Array = 0.0) -> Array:
        """`project` with the noise model's proximal step, constrained: DLPR's steps 2 to 4."""

        def new_modulus(modulus: Array, intensities: Array) -> Array:
            return self.noise.proximal(modulus, intensities, weight, self.level)

        return self.constrain(self.project(field, new_modulus, inertia))
