"""Sparse phase and amplitude retrieval (Katkovnik 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phaseless.backend import like, single, to_numpy
from phaseless.errors import InputError
from phaseless.model.problem import Iterate, Problem
from phaseless.priors.bm3d import PATCH, bm3d
from phaseless.priors.noise_level import wavelet_noise
from phaseless.records import storable
from phaseless.sparse.patches import check_patch_fits
from phaseless.unwrapping.images import LARGEST_EXPONENT, unwrap

from .brightness import at_measured_light
from .method import Method


@storable
@dataclass(frozen=True, kw_only=True)
class SPAR(Method):
    """GS-F, with the unwrapped phase and the amplitude each filtered by BM3D in every iteration.

    As for GS-F, the result is scaled to the measured light.

    Parameters
    ----------
    iterations : int
    data_weight : float
        How far a step moves toward the measurements; γχ in the DLPR paper.
    threshold : float
        BM3D's threshold, in deviations of the noise estimated in the image that it filters.
    exponent : float
        Unwrapping charges a step between neighbours its size to this power. Under 1, cliffs stay.

    Notes
    -----
    The author's filter is not public, so the threshold was tuned once for ours. Of five values from
    1.4 to 5.5, the default has the least geometric mean of the phase error over four objects at 1.2
    and 12 photons per pixel.
    """

    name: ClassVar[str] = "spar"
    above_zero: ClassVar[tuple[str, ...]] = ("data_weight", "exponent")
    data_weight: float = 1.0
    threshold: float = 4.0
    exponent: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exponent > LARGEST_EXPONENT:
            raise InputError(f"exponent must be at most {LARGEST_EXPONENT}, not {self.exponent}.")

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.bounds is not None:
            raise InputError(
                "Method spar filters a phase, and bounds make the object real. "
                "Leave the bounds out, or change method."
            )
        check_patch_fits(problem.optics.field_shape, PATCH)

    def run(self, problem: Problem) -> Iterator[Iterate]:
        field, unwrapped = problem.start, None
        support = None if problem.support is None else to_numpy(problem.support)
        for current in self.schedule(problem):
            noisy = to_numpy(current.filter(field, self.data_weight))
            # Few pixels change their turn between iterations, so the last answer saves most cuts.
            unwrapped = unwrap(np.angle(noisy), exponent=self.exponent, start=unwrapped)
            phase_sigma = wavelet_noise(unwrapped, support)
            amplitude_sigma = wavelet_noise(abs(noisy), support)
            phase = bm3d(unwrapped, phase_sigma, self.threshold)
            amplitude = bm3d(abs(noisy), amplitude_sigma, self.threshold)
            field = current.constrain(like(single(amplitude * np.exp(1j * phase)), field))
            figures = {"phase_sigma": phase_sigma, "amplitude_sigma": amplitude_sigma}
            yield Iterate(at_measured_light(current, field), figures=figures)
