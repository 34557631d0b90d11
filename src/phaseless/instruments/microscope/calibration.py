"""The focus, the condenser's aperture and the spherical aberration, by their evidence.

Fitted together with the object, they would be biased towards the optics that passes most, under
which the faintest object will do. The weak object's model lets the object be integrated out. What
that model leaves out is taken from the present fit, so a thick object does not bias them either.
"""

from typing import Self

import numpy as np
from scipy import fft

from phaseless.backend import blur, power, single, taper, to_numpy
from phaseless.solvers.smooth_fit import SmoothFit

from .field_stop import lit_weights
from .linear_filter import passband
from .optics import Microscope, microscope
from .weak_object import Knots, NormalEquations, noise_and_misfit, radii, responses

# The unknowns are the focus in depths of focus, the condenser's aperture over the objective's, the
# spherical aberration, and the change of the object's ln amplitude with its phase.
_WIDTHS = np.array([3.0, 0.2, 0.15, 0.5])  # of their priors
_LONGEST = np.array([0.5, 0.1, 0.06, 0.4])  # steps, over which the filters are about linear
HARMLESS = np.array([0.05, 0.02, 0.015, 0.0])
_CONDENSERS = (0.1, 0.3, 0.5, 0.7, 0.9)
_RATIOS = (0.0, -0.4, 0.4)
_STEPS = 6
_SMALL = 0.1  # of the longest step, for the derivatives
_CLEAR = 3.0  # standard errors
_MOST_FOCUSES = 25
# Of a ring's power: what the linear model misses of raw frames, and of those that a fit corrected.
_RAW, _CORRECTED = 0.03, 0.001
_RIM = 3.0  # pixels. Beyond the frame the fit has only the present optics to go by.


class Evidence:
    """Minus its logarithm, for changes to the `optics` under which the `contrast` was taken.

    The contrast fades towards its edges, and has that `share` of a full frame's noise.
    """

    def __init__(
        self, optics: Microscope, contrast: np.ndarray, share: float, missed: float
    ) -> None:
        self._optics, self._shape, self._share = optics, contrast.shape[1:], share
        spectra, radius = fft.rfft2(contrast, norm="ortho"), radii(self._shape)
        band = min(
            passband(optics),
            1.25 * optics.numerical_aperture * optics.pixel_size / optics.wavelength,
        )
        # The slowest changes are also the lamp's and the flicker's.
        self._used = (radius < band) & (radius > 2.5 / min(self._shape))
        self._knots = Knots(radius[self._used], band)
        self._weights = (
            self._knots.spread(noise_and_misfit(spectra, Knots(radius, band), missed)) ** -0.5
        )
        self._spectra = spectra[:, self._used] * self._weights

    @classmethod
    def of_frames(cls, optics: Microscope, frames: np.ndarray) -> Self:
        window = single(taper(frames.shape[1:]) * lit_weights(frames.mean(axis=0)))
        levels = (frames * window).sum(axis=(1, 2), keepdims=True) / window.sum()
        contrast = (frames / np.maximum(levels, 1e-3 * levels.max()) - 1) * window
        return cls(optics, contrast, float(np.mean(window**2)), _RAW)

    @classmethod
    def of_fit(cls, fit: SmoothFit) -> Self:
        """From the frames that the fit's object would make if it were weak, plus its residuals."""
        problem, optics = fit.problem, microscope(fit.problem.model)
        shape, view, brightness = optics.padded_shape, optics.view, to_numpy(power(fit.polar.field))
        window = blur(single(to_numpy(problem.exposure) > 0.5), _RIM) * lit_weights(brightness)
        level = np.average(brightness, weights=window)
        phase = to_numpy(fit.polar.unwrapped)
        parts = [
            (one - np.average(one, weights=window)) * window
            for one in (brightness / (2 * level), phase)
        ]
        spectra = (responses(optics.mean_filter(shape)) * fft.rfft2(parts)[:, None]).sum(axis=0)
        contrast = fft.irfft2(spectra, shape)
        residuals = to_numpy((problem.intensities - fit.state.light) * problem.valid)
        contrast[:, *view] += residuals * window[view] / level
        return cls(optics, contrast, float(np.sum(window[view] ** 2) / window.size), _CORRECTED)

    def least(self, optics: Microscope) -> float:
        """Over a few materials."""
        transfer = self._responses(optics)
        trials = (NormalEquations.of(_tied(transfer, one), self._spectra) for one in _RATIOS)
        return min(one.negative_log_evidence(self._variances(one)) for one in trials)

    def derivatives(
        self, changes: np.ndarray, is_open: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient by the open unknowns, and their average information (Gilmour 1995)."""
        own = self._responses(adjusted(self._optics, changes))
        transfer, steps = _tied(own, changes[3]), np.diag(_SMALL * _LONGEST)[is_open]
        equations = NormalEquations.of(transfer, self._spectra)
        variances = self._variances(equations)

        def unexplained(effect: np.ndarray) -> np.ndarray:
            """What no other object would make of it."""
            other = NormalEquations.of(transfer, effect).solved(variances)[0]
            return np.asarray(effect - (transfer * other[:, None]).sum(axis=0))

        slopes, means, effects = [], equations.solved(variances)[0], []
        for step in steps:
            moved = (
                self._responses(adjusted(self._optics, changes + step)) if step[:3].any() else own
            )
            change = _tied(moved, (changes + step)[3]) - transfer
            trials = (
                NormalEquations.of(transfer + one, self._spectra) for one in (change, -change)
            )
            slopes.append(
                np.subtract(*(one.negative_log_evidence(variances) for one in trials)) / 2
            )
            effects.append((change * means[:, None]).sum(axis=0))
        # Nor does what a stronger or fainter object would make tell anything.
        effects += list(transfer * means[:, None])
        products = np.einsum("isf,jsf->ijf", np.conj(effects), list(map(unexplained, effects))).real
        sums = np.moveaxis(np.apply_along_axis(self._knots.sums, -1, products), -1, 0)
        shared, nuisance = sums[:, :-2, -2:], np.linalg.pinv(sums[:, -2:, -2:], rtol=1e-6)
        information = (sums[:, :-2, :-2] - shared @ nuisance @ shared.transpose(0, 2, 1)).sum(
            axis=0
        )
        sizes = steps.sum(axis=1)
        return self._share * np.divide(slopes, sizes), 2 * self._share * information / np.outer(
            sizes, sizes
        )

    def _variances(self, equations: NormalEquations) -> np.ndarray:
        return self._knots.spread(equations.likeliest_variances(self._knots))

    def _responses(self, optics: Microscope) -> np.ndarray:
        mean = optics.mean_filter(self._shape)
        return np.asarray(responses(mean)[..., self._used] * self._weights)


def _tied(transfer: np.ndarray, ratio: float) -> np.ndarray:
    """For an object whose ln amplitude changes by that `ratio` of its phase, and by more."""
    return np.stack([transfer[0], transfer[1] + ratio * transfer[0]])


def adjusted(optics: Microscope, changes: np.ndarray) -> Microscope:
    if not changes[:3].any():
        return optics
    condenser = abs(optics.condenser + changes[1] * optics.numerical_aperture)
    return optics.changed(
        distances=optics.distances + changes[0] * optics.depth_of_focus,
        condenser_aperture=min(float(condenser), optics.refractive_index),
        spherical_aberration=optics.spherical_aberration + float(changes[2]),
    )


def departures(optics: Microscope, stated: Microscope) -> np.ndarray:
    """The changes that make the `optics` of the `stated` one."""
    focus = (optics.distances - stated.distances)[0] / optics.depth_of_focus
    condenser = (optics.condenser - stated.condenser) / optics.numerical_aperture
    return np.array(
        [focus, condenser, optics.spherical_aberration - stated.spherical_aberration, 0]
    )


def with_condenser(stated: Microscope, frames: np.ndarray) -> Microscope:
    """With a first guess of the condenser that was left out."""
    optics = stated.changed(condenser_aperture=stated.numerical_aperture / 2)
    optics = likeliest(rough_focuses(optics), frames)
    apertures = (one * stated.numerical_aperture for one in _CONDENSERS)
    return likeliest([optics.changed(condenser_aperture=one) for one in apertures], frames)


def likeliest(rivals: list[Microscope], frames: np.ndarray) -> Microscope:
    """By the raw frames."""
    if len(rivals) == 1:
        return rivals[0]
    return min(rivals, key=Evidence.of_frames(rivals[0], frames).least)


def rough_focuses(optics: Microscope) -> list[Microscope]:
    """As stated, and all over the stack where that is too far from there for small steps."""
    planes = optics.distances / optics.depth_of_focus
    count = min(int(np.ptp(planes)) + 2, _MOST_FOCUSES)
    focuses = [one for one in -np.linspace(planes.min(), planes.max(), count) if abs(one) > 0.9]
    return [optics, *(adjusted(optics, np.array([one, 0, 0])) for one in focuses if np.ptp(planes))]


def calibrated(fit: SmoothFit, stated: Microscope, is_open: np.ndarray) -> Microscope:
    """With the likeliest of the three unknowns that are open. Each stays unless clearly off."""
    optics, evidence = microscope(fit.problem.model), Evidence.of_fit(fit)
    is_open, present = np.append(is_open, True), departures(optics, stated)
    found = present.copy()
    for _ in range(_STEPS):
        slopes, information = evidence.derivatives(found - present, is_open)
        precision = _WIDTHS[is_open] ** -2
        covariance = np.linalg.inv(information + np.diag(precision))
        move = -covariance @ (slopes + precision * found[is_open])
        found[is_open] += move / max(abs(move / _LONGEST[is_open]).max(), 1)
        if (abs(move) < _SMALL / 2 * _LONGEST[is_open]).all():
            break
    errors = np.zeros(4)
    errors[is_open] = np.diag(covariance) ** 0.5
    found *= abs(found) > np.maximum(_CLEAR * errors, HARMLESS / 2)
    return adjusted(optics, found - present)
