"""A start for a near-field stack whose object is too thick for descent from the empty beam.

Where the phase climbs steeply, descent may take it the wrong way round, and ends with a pair of
vortices that it cannot undo. So descent on binned frames takes turns with wiping out the vortices.
They would open again before the coarse phase had followed, so that is refitted first.
"""

import numpy as np
from scipy import fft, ndimage, optimize

from phaseless.backend import fft2, ifft2

from .stack_fit import Stack

_ROUNDS, _STEPS, _SMOOTH_STEPS, _LAST_STEPS = 5, 40, 8, 100
_MOMENTUM = 0.95
_VARIATION, _ROUGHNESS = 0.004, 0.02  # the weights of the phase's slopes, and of their squares
_CLEARING = 0.05  # each step's pull towards unit amplitude


def is_thick(stack: Stack) -> bool:
    """Whether the object sends so much light astray that the planes have dark places."""
    intensities = stack.amplitudes**2
    darkness = ndimage.uniform_filter(intensities, (1, 3, 3)) < 0.3
    # Where many pixels are all but black, the object is opaque or the light is low.
    return bool(darkness.mean() > 0.005 and np.quantile(intensities, 0.2) > 0.2)


def best_descent(stack: Stack, places: np.ndarray) -> np.ndarray:
    """The field, in the stack's pixels, from the round that fits best."""
    descent = _Descent(stack, places)
    fields = [descent.sharp(np.zeros(stack.penalty.shape, np.float32), _STEPS)]
    for _ in range(_ROUNDS - 1):
        fields.append(descent.sharp(descent.smooth(_without_vortices(fields[-1])), _STEPS))
    return min(fields, key=lambda field: descent.misfit(field)[0])[descent.frame]


def polished(stack: Stack, places: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The field, fitted anew to planes that have moved a little."""
    descent = _Descent(stack, places)
    margins = [(0, wide - n) for wide, n in zip(stack.penalty.shape, field.shape, strict=True)]
    phase = _without_vortices(np.pad(field, margins, "edge"))
    return descent.sharp(descent.smooth(phase), _LAST_STEPS)[descent.frame]


class _Descent:
    """Fits of the unwrapped phase on the padded grid, so the field is free beyond the frame."""

    def __init__(self, stack: Stack, places: np.ndarray) -> None:
        self._amplitudes, self._known = stack.amplitudes, stack.seen | stack.held_out
        self._transfer = np.exp(1j * np.tensordot(places, stack.slopes, 1)).astype(np.complex64)
        self.frame = np.s_[..., : self._known.shape[1], : self._known.shape[2]]
        slopes = stack.slopes[..., : stack.slopes.shape[2] // 2 + 1]
        self._roughness = _ROUGHNESS * (slopes[0] ** 2 + slopes[1] ** 2)
        # The squared sine by which defocus turns phase into contrast, without its ripples.
        contrast = np.minimum(np.multiply.outer(places[:, 2], slopes[2]) ** 2, 0.5).mean(axis=0)
        self._scale = (contrast + self._roughness + 1e-4) ** -0.5

    def misfit(self, field: np.ndarray, *, intensity: bool = False) -> tuple[float, np.ndarray]:
        """A plane's squared error of amplitude, or of half the intensity, and half its gradient."""
        waves = ifft2(fft2(field) * self._transfer, overwrite=True)[self.frame]
        moduli = abs(waves) + 1e-12
        errors = (moduli - self._amplitudes) * self._known
        if intensity:
            errors *= (moduli + self._amplitudes) / 2
        pulls = fft2(waves * (errors if intensity else errors / moduli), shape=field.shape)
        gradient = ifft2((pulls * self._transfer.conj()).mean(axis=0))
        return float((errors**2).sum()) / len(errors), gradient

    def sharp(self, phase: np.ndarray, steps: int) -> np.ndarray:
        """The field after descent with a penalty on the phase's total variation."""
        now = last = np.stack([phase, np.ones_like(phase)])
        flux = np.zeros_like(now)
        for step in range(steps):
            (phase, amplitude), last = now + min(step / (step + 3), _MOMENTUM) * (now - last), now
            turn = np.cos(phase) + 1j * np.sin(phase)
            gradient = self.misfit(amplitude * turn)[1] * turn.conj()
            phase = phase - gradient.imag
            for _ in range(3):  # Chambolle's projection, carried on from the last step
                flux += _slopes(phase + _divergence(flux)) / 8
                flux /= np.maximum(np.hypot(*flux) / _VARIATION, 1)
            amplitude = (amplitude - gradient.real + _CLEARING) / (1 + _CLEARING)
            now = np.stack([phase + _divergence(flux), amplitude])
        return np.asarray(now[1] * np.exp(1j * now[0]), np.complex64)

    def smooth(self, phase: np.ndarray) -> np.ndarray:
        """A smooth phase that fits better, by steps in which coarse and fine move equally fast."""
        shape, first = phase.shape, fft.rfft2(phase)

        def spectrum(change: np.ndarray) -> np.ndarray:
            return np.asarray(first + self._scale * fft.rfft2(change.reshape(shape)))

        def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
            moved = spectrum(change)
            trial, bend = fft.irfft2(moved, shape), self._roughness * moved
            field = np.exp(1j * trial.astype(np.float32))
            misfit, gradient = self.misfit(field, intensity=True)
            slope = self._scale * (fft.rfft2((gradient * field.conj()).imag) + bend)
            penalty = float(np.vdot(trial, fft.irfft2(bend, shape)))
            return misfit + penalty, 2 * fft.irfft2(slope, shape).ravel()

        options = {"maxiter": _SMOOTH_STEPS}
        found = optimize.minimize(
            cost, np.zeros(phase.size), jac=True, method="L-BFGS-B", options=options
        )
        return np.asarray(fft.irfft2(spectrum(found.x), shape), np.float32)


def _slopes(image: np.ndarray) -> np.ndarray:
    return np.stack([np.roll(image, -1, axis) - image for axis in (0, 1)])


def _divergence(slopes: np.ndarray) -> np.ndarray:
    return np.asarray(sum(slopes[axis] - np.roll(slopes[axis], 1, axis) for axis in (0, 1)))


def _without_vortices(field: np.ndarray) -> np.ndarray:
    """The phase whose steps between pixels are nearest to the field's, by least squares."""
    sources = _divergence((_slopes(np.angle(field)) + np.pi) % (2 * np.pi) - np.pi)
    rows, columns = np.ix_(*(2 * np.cos(2 * np.pi * np.arange(n) / n) - 2 for n in field.shape))
    return np.asarray(fft.ifft2(fft.fft2(sources) / np.minimum(rows + columns, -1e-4)).real)


def enlarged(field: np.ndarray, shape: tuple[int, ...], binning: float) -> np.ndarray:
    """The field on a grid that is `binning` times finer, and whose middle it covers."""
    corner = (np.array(shape) - binning * np.array(field.shape)) // 2 + (binning - 1) / 2
    return np.asarray(
        ndimage.affine_transform(field, [1 / binning] * 2, -corner / binning, shape, mode="nearest")
    )
