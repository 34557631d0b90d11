"""A start for a near-field stack whose object is too thick for descent from the empty beam.

Where the phase climbs steeply, descent may take it the wrong way round, and ends with a pair of
vortices that it cannot undo. So several descents are made on binned frames, and the best is kept.
"""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from phaseless.backend import fft2, ifft2

from .stack_fit import AXIAL, Stack

_ROUNDS, _STEPS, _LAST_STEPS = 4, 40, 100
_MOMENTUM = 0.95
_CLEARING = 0.3  # the first step's pull towards unit amplitude, which keeps vortices from opening
_PRIOR = 0.01  # of the alignment's: more would smear the steep places


def is_thick(stack: Stack) -> bool:
    """Whether the object sends so much light astray that the planes have dark places."""
    intensities = stack.amplitudes**2
    darkness = ndimage.uniform_filter(intensities, (1, 3, 3)) < 0.3
    # Where many pixels are all but black, the object is opaque or the light is low.
    return bool(darkness.mean() > 0.005 and np.quantile(intensities, 0.2) > 0.2)


def best_descent(stack: Stack, places: np.ndarray) -> np.ndarray:
    """The field, in the stack's pixels, that fits best once the distances may settle around it."""
    descent, ranked = _Descent(stack, places), np.argsort(abs(places[:, 2]))
    # Fewer planes have other false minima.
    half = len(ranked) // 2
    choices = (ranked, ranked[: half + 1], ranked[half - 1 :], ranked[::2])
    fields = (descent.run(descent.untangled(planes), ranked, _LAST_STEPS) for planes in choices)
    return min(fields, key=lambda field: replace(stack, start=field).fit(places, AXIAL).residual)


def polished(stack: Stack, places: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The field, fitted anew to planes that have moved a little."""
    return _Descent(stack, places).run(field, np.arange(len(places)), _LAST_STEPS)


class _Descent:
    def __init__(self, stack: Stack, places: np.ndarray) -> None:
        self._stack, self._known = stack, stack.seen | stack.held_out
        self._transfer = np.exp(1j * np.tensordot(places, stack.slopes, 1)).astype(np.complex64)
        self._damping = 1 / (1 + _PRIOR * stack.penalty / len(places))

    def untangled(self, planes: np.ndarray) -> np.ndarray:
        """Descend on some planes, and wipe out the vortices every so often."""
        field = np.ones(self._stack.amplitudes.shape[1:], np.complex64)
        for _ in range(_ROUNDS):
            field = _without_vortices(self.run(field, planes, _STEPS))
        return field

    def run(self, field: np.ndarray, planes: np.ndarray, steps: int) -> np.ndarray:
        """The field after so many steps."""
        amplitudes, known = self._stack.amplitudes[planes], self._known[planes]
        transfer, (height, width) = self._transfer[planes], field.shape
        shape, last = transfer.shape[1:], field
        for step in range(steps):
            field, last = field + min(step / (step + 3), _MOMENTUM) * (field - last), field
            # As in the optics, the field goes on beyond the frame at its mean along the edges.
            surround = (field[[0, -1]].mean() + field[:, [0, -1]].mean()) / 2
            spectrum = fft2(field - surround, shape=shape)
            waves = ifft2(spectrum * transfer, overwrite=True)[:, :height, :width] + surround
            moduli = abs(waves) + 1e-12
            errors = (amplitudes - moduli) * known
            pulls = fft2(waves * (errors / moduli), shape=shape) * transfer.conj()
            field = (
                ifft2((spectrum + pulls.mean(axis=0)) * self._damping)[:height, :width] + surround
            )
            field += _CLEARING * (1 - step / steps) * (field / (abs(field) + 1e-12) - field)
        return field


def _without_vortices(field: np.ndarray) -> np.ndarray:
    """The phase object whose steps between pixels are nearest to the field's, by least squares."""
    down, across = (np.angle(one[1:] * one[:-1].conj()) for one in (field, field.T))
    sources = sum(
        np.diff(steps, axis=axis, prepend=0, append=0)
        for axis, steps in enumerate((down, across.T))
    )
    rows, columns = np.ix_(*(2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in field.shape))
    phase = fft.idctn(fft.dctn(sources) / np.minimum(rows + columns, -1e-4))
    return np.asarray(np.exp(1j * phase), np.complex64)


def enlarged(field: np.ndarray, shape: tuple[int, ...], binning: float) -> np.ndarray:
    """The field on a grid that is `binning` times finer, and whose middle it covers."""
    corner = (np.array(shape) - binning * np.array(field.shape)) // 2 + (binning - 1) / 2
    return np.asarray(
        ndimage.affine_transform(field, [1 / binning] * 2, -corner / binning, shape, mode="nearest")
    )
