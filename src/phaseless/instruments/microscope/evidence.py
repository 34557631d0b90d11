"""How likely the frames are under a microscope, with a weak object integrated out."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import fft

from phaseless.backend import blur, power, single, taper, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit
from phaseless.stacks.field_stop import lit_weights

from .optics import Microscope, microscope
from .weak_object import RAW, Knots, NormalEquations, noise_and_misfit, radii, responses

_CORRECTED = 0.001  # of the power, which the linear model misses of frames that a fit corrected
_RIM = 3.0  # pixels. Beyond the frame the fit has only the present optics to go by.
_BAND = 1.25  # times the objective's aperture; the little that passes beyond it is mostly noise
_SLOWEST = 2.5  # periods across the frame; slower changes are also the lamp's
_RATIOS = (0.0, -0.4, 0.4)


class Evidence:
    """For a `contrast` that fades towards its edges, and so has that `share` of the noise."""

    def __init__(
        self, optics: Microscope, contrast: np.ndarray, share: float, missed: float
    ) -> None:
        self._shape, self._share = contrast.shape[1:], share
        spectra, radius = fft.rfft2(contrast, norm="ortho"), radii(self._shape)
        band = min(optics.passband, _BAND * optics.lens.aperture)
        self._used = (radius < band) & (radius > _SLOWEST / min(self._shape))
        self._knots = Knots(radius[self._used], band)
        noise = noise_and_misfit(spectra, Knots(radius, band), missed)
        self._weights = self._knots.spread(noise) ** -0.5
        self._spectra = spectra[:, self._used] * self._weights

    @classmethod
    def of_frames(cls, optics: Microscope, frames: np.ndarray) -> Self:
        window = taper(frames.shape[1:]) * lit_weights(frames.mean(axis=0))
        levels = (frames * window).sum(axis=(1, 2), keepdims=True) / window.sum()
        contrast = (frames / np.maximum(levels, 1e-3 * levels.max()) - 1) * window
        return cls(optics, single(contrast), float(np.mean(window**2)), RAW)

    @classmethod
    def of_fit(cls, fit: SmoothFit) -> Self:
        """From the frames that the fit's object would make if it were weak, plus its residuals."""
        problem, optics = fit.problem, microscope(fit.problem.model)
        shape, view, light = optics.padded_shape, optics.view, to_numpy(power(fit.polar.field))
        window = blur(single(to_numpy(problem.exposure) > 0.5), _RIM) * lit_weights(light)
        level = np.average(light, weights=window)
        parts = (light / (2 * level), to_numpy(fit.polar.unwrapped))
        spectra = fft.rfft2([(one - np.average(one, weights=window)) * window for one in parts])
        spectra = (responses(optics.mean_filter(shape)) * spectra[:, None]).sum(axis=0)
        contrast = fft.irfft2(spectra, shape)
        residuals = to_numpy((problem.intensities - fit.state.light) * problem.valid)
        contrast[:, *view] += residuals * window[view] / level
        return cls(optics, contrast, float(np.sum(window[view] ** 2) / window.size), _CORRECTED)

    def cost(self, optics: Microscope) -> float:
        """Minus the logarithm of the evidence, under the best of a few materials."""
        transfer = self.transfer(optics)
        trials = (NormalEquations.of(tied(transfer, one), self._spectra) for one in _RATIOS)
        return min(one.negative_log_evidence(self._variances(one)) for one in trials)

    def transfer(self, optics: Microscope) -> np.ndarray:
        """The `responses` at the frequencies in use, over the noise's deviation."""
        mean = optics.mean_filter(self._shape)
        return np.asarray(responses(mean)[..., self._used] * self._weights)

    def derivatives(
        self, transfer: np.ndarray, changes: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cost's slopes along small `changes` of `transfer`, and the information about them.

        That is the average information (Gilmour, Thompson and Cullis 1995): of each change's effect
        on the frames, what neither another object nor another spectrum of it would explain.
        """
        equations = NormalEquations.of(transfer, self._spectra)
        variances = self._variances(equations)

        def cost(other: np.ndarray) -> float:
            return NormalEquations.of(other, self._spectra).negative_log_evidence(variances)

        def unexplained(effect: np.ndarray) -> np.ndarray:
            other = NormalEquations.of(transfer, effect).solved(variances)[0]
            return np.asarray(effect - (transfer * other[:, None]).sum(axis=0))

        slopes = np.array([cost(transfer + one) - cost(transfer - one) for one in changes]) / 2
        means = equations.solved(variances)[0][:, None]
        effects = [*((one * means).sum(axis=0) for one in changes), *(transfer * means)]
        products = np.einsum("isf,jsf->ijf", np.conj(effects), list(map(unexplained, effects)))
        by_knot = np.moveaxis(np.apply_along_axis(self._knots.sums, -1, products.real), -1, 0)
        own, shared, spectral = by_knot[:, :-2, :-2], by_knot[:, :-2, -2:], by_knot[:, -2:, -2:]
        information = own - shared @ np.linalg.pinv(spectral, 1e-6) @ shared.transpose(0, 2, 1)
        return self._share * slopes, 2 * self._share * information.sum(axis=0)

    def _variances(self, equations: NormalEquations) -> np.ndarray:
        return self._knots.spread(equations.likeliest_variances(self._knots))


def tied(transfer: np.ndarray, ratio: float) -> np.ndarray:
    """For an object whose ln amplitude changes by that `ratio` of its phase, and by more."""
    return np.stack([transfer[0], transfer[1] + ratio * transfer[0]])
