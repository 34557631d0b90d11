"""The object by Wiener's filter, with its spectra and the noise taken from the frames."""

from typing import Any

import numpy as np
from scipy import fft

from phaseless.backend import phasor, single
from phaseless.priors import Material
from phaseless.stacks.field_stop import lit_weights

from .optics import Microscope
from .weak_object import RAW, Knots, NormalEquations, noise_and_misfit, radii, responses, scores_of

_LONGEST = 2 / 3  # of the frame; slower phase cannot be told from what lies beyond its edges
_SAMPLE = 96  # frequencies each way, at least, from which the spectra are learned


class LinearFilter:
    """For frames like these. Changes slower than the longest period, in pixels, are damped."""

    def __init__(
        self,
        optics: Microscope,
        frames: np.ndarray,
        longest_period: float | None = None,
        material: Material | None = None,
    ) -> None:
        self._shape, light = optics.padded_shape, frames.mean(axis=0)
        self._weights = lit_weights(light)  # a field stop is far from weak
        self._level = float(np.average(light, weights=self._weights))
        dark = (1 - self._weights) * (light - self._level)
        self._dark = np.pad(dark, _margins(light.shape, self._shape), "edge")
        self._frames, self._own_spectra = frames, self._spectra(frames)
        transfer, sample = responses(optics.mean_filter(self._shape)), _sample(self._shape)
        radius, band = radii(self._shape), optics.passband
        few, spectra = Knots(radius[sample], band), self._own_spectra[sample]
        noise = noise_and_misfit(spectra, few, RAW)
        scale = few.spread(noise) ** -0.5
        equations = NormalEquations.of(transfer[sample] * scale, spectra * scale)
        variances = equations.likeliest_variances(few)
        longest_period = longest_period or _LONGEST * max(light.shape)
        slowest = int(Knots(np.array([1 / longest_period]), band).counts.argmax())
        variances[1, :slowest] = variances[1, slowest : slowest + 3].max()
        if material is not None and not material.absorption:
            variances[int(material.is_absorbing)] = variances.min()
        self._transfer, self._variances = transfer, Knots(radius, band).spread(variances / noise)
        self._equations = NormalEquations.of(transfer, self._own_spectra)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """The field on the padded grid."""
        equations = self._equations
        if frames is not self._frames:
            scores = scores_of(self._transfer, self._spectra(frames))
            equations = equations._replace(scores=scores)
        logarithm, phase = fft.irfft2(
            equations.solved(self._variances)[0], self._shape, norm="ortho"
        )
        # The root of the frame in focus, which is right for an opaque object too.
        light = self._level * (1 + 2 * logarithm) + self._dark
        return np.asarray(single(light.clip(min=0)) ** 0.5 * phasor(phase))

    def _spectra(self, frames: np.ndarray) -> np.ndarray:
        contrast = single((frames / self._level - 1) * self._weights)
        return np.asarray(fft.rfft2(_mirrored(contrast, self._shape), norm="ortho"))


def _sample(shape: tuple[int, ...]) -> Any:
    down, across = (max(n // (2 * _SAMPLE), 1) for n in shape)
    return np.s_[..., ::down, ::across]


def _mirrored(contrast: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With a border in which the mirrored edges fade."""
    margins = _margins(contrast.shape[1:], shape)
    sides = zip(contrast.shape[1:], margins, strict=True)
    down, across = (
        np.sin(np.pi / 2 * np.pad(np.ones(n), one, "linear_ramp")) ** 2 for n, one in sides
    )
    return np.pad(contrast, [(0, 0), *margins], "symmetric") * single(np.outer(down, across))


def _margins(frame: tuple[int, ...], shape: tuple[int, ...]) -> list[tuple[int, int]]:
    return [((wide - n) // 2, (wide - n + 1) // 2) for n, wide in zip(frame, shape, strict=True)]
