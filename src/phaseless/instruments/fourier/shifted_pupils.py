"""What a lens passes of the object's spectrum under each LED.

Frame s gets ``scale·spectrum[k + n]·open(k − f)·(P − f·∇P)[k]`` at its frequency k. Its place in
the spectrum is n + f, with n whole, and P is the pupil's smooth part. The aperture's edge is one
pixel wide: ``open(k) = clip(R + ½ − |k|, 0, 1)``. P and its two slopes are the pupil's *terms*.

NumPy's arrays go through compiled loops over the aperture, and tensors through whole frames.
"""

from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from phaseless.backend import (
    Array,
    Windows,
    inlined,
    is_numpy,
    kernel,
    like,
    namespace,
    single,
    to_numpy,
)
from phaseless.stages import Value, linear, output, plain


class _Layout(NamedTuple):
    """Each array but the `runs` has a row for each frame."""

    rows: np.ndarray
    columns: np.ndarray
    """Those of the spectrum, k + n."""
    down: np.ndarray
    across: np.ndarray
    """The way from the aperture's centre, k − f."""
    runs: np.ndarray
    """Stretches of consecutive columns: the frame, the first in it and in the spectrum, how many.

    They are unsigned, which lets loops over them vectorise.
    """
    fractions: np.ndarray
    scales: np.ndarray
    rim: np.float32


class ShiftedPupils:
    """For frames on this `grid`, through an aperture of `radius` cycles a pixel."""

    def __init__(
        self,
        grid: tuple[int, ...],
        radius: float,
        field_shape: tuple[int, ...],
        places: np.ndarray,
        scales: np.ndarray,
    ) -> None:
        self._shape, self._field_shape = (len(places), *grid), field_shape
        self._stretch = single([min(grid) / n for n in grid])  # makes the aperture round
        centres, fractions = np.rint(places), single(places - np.rint(places))
        frequencies = [np.rint(np.fft.fftfreq(n, 1 / n)) for n in grid]
        rows, columns = (
            ((centres[:, [axis]] + frequencies[axis]) % field_shape[axis]).astype(np.uint32)
            for axis in (0, 1)
        )
        down, across = (
            single((frequencies[axis] - fractions[:, [axis]]) * self._stretch[axis])
            for axis in (0, 1)
        )
        rim = np.float32(radius * min(grid) + 0.5)
        runs = _runs(columns, int(rim / self._stretch[1] + 0.5))
        self._layout = _Layout(rows, columns, down, across, runs, fractions, single(scales), rim)

    def stage(self, spectrum: Value, terms: Value, places: Value, radius: Value) -> Value:
        """`passed`, differentiable, at the `places` and the `radius` that this was made with."""
        lens = output(
            None, (terms, itemgetter(0)), (places, itemgetter(1)), (radius, itemgetter(2))
        )
        return output(
            self.passed(plain(spectrum), plain(terms)),
            (spectrum, lambda by: self.by_spectrum(by, plain(terms))),
            (lens, lambda by: self.by_lens(by, plain(spectrum), plain(terms))),
        )

    def passed(self, spectrum: Array, terms: Array) -> Array:
        """The frames' spectra."""
        if not is_numpy(spectrum):
            return self._windows.cut(spectrum) * self._pupils(terms)
        spectra = np.zeros(self._shape, spectrum.dtype)
        _pass(spectrum, terms, spectra, self._layout, is_back=False)
        return spectra

    def by_spectrum(self, by_spectra: Array, terms: Array) -> Array:
        """The conjugate transpose of `passed`."""
        if not is_numpy(by_spectra):
            return self._windows.add(by_spectra * self._pupils(terms).conj())
        spectrum = np.zeros(self._field_shape, by_spectra.dtype)
        _pass(spectrum, terms, by_spectra, self._layout, is_back=True)
        return spectrum

    def by_lens(self, by_spectra: Array, spectrum: Array, terms: Array) -> tuple[Array, ...]:
        """The gradients by the `terms`, the places and the radius."""
        if is_numpy(by_spectra):
            by_terms, sums = np.zeros_like(terms), np.zeros((len(by_spectra), 5))
            _by_lens(by_terms, sums, spectrum, terms, by_spectra, self._layout)
        else:
            by_terms, sums = self._by_lens_in_frames(by_spectra, spectrum, terms)
        # A place moves the edge, and the slopes.
        by_edge, by_slopes, by_rim = np.split(sums, [2, 4], axis=1)
        return by_terms, by_edge * self._stretch - by_slopes, by_rim.sum() * min(self._shape[1:])

    def _by_lens_in_frames(
        self, by_spectra: Array, spectrum: Array, terms: Array
    ) -> tuple[Array, np.ndarray]:
        by_pupils = by_spectra * self._windows.cut(spectrum).conj() * self._scales(terms)
        openness = self._openness(terms)
        by_smooth = (by_pupils * openness).reshape(len(openness), -1)
        by_terms = (self._weights(terms).T @ by_smooth).reshape(terms.shape)
        by_slopes = to_numpy((by_smooth @ terms[1:].reshape(2, -1).T.conj()).real)
        # On the edge, |k − f| is the rim less the openness.
        on_edge = (by_pupils * self._smooth(terms).conj()).real * (openness > 0) * (openness < 1)
        ways = (one / (float(self._layout.rim) - openness) for one in self._ways(terms))
        *by_edge, by_rim = (to_numpy((on_edge * one).sum(axis=(1, 2))) for one in (*ways, 1))
        return by_terms, np.column_stack([*by_edge, by_slopes, by_rim]).astype(float)

    @cached_property
    def _windows(self) -> Windows:
        return Windows(self._layout.rows, self._layout.columns, self._field_shape)

    def _pupils(self, terms: Array) -> Array:
        return self._smooth(terms) * (self._openness(terms) * self._scales(terms))

    def _scales(self, reference: Array) -> Array:
        return like(self._layout.scales, reference)[:, None, None]

    def _weights(self, terms: Array) -> Array:
        return like(single(np.insert(-self._layout.fractions, 0, 1, axis=1), 1j), terms)

    def _smooth(self, terms: Array) -> Array:
        return (self._weights(terms) @ terms.reshape(3, -1)).reshape(self._shape)

    def _ways(self, reference: Array) -> tuple[Array, Array]:
        down, across = like(self._layout.down, reference), like(self._layout.across, reference)
        return down[:, :, None], across[:, None]

    def _openness(self, reference: Array) -> Array:
        down, across = self._ways(reference)
        return (float(self._layout.rim) - (down**2 + across**2) ** 0.5).clip(0, 1)


def terms_of(pupil: Value) -> Value:
    """A pupil and its slopes down and across."""

    def slope(image: Array, axis: int) -> Array:
        xp = namespace(image)
        return (xp.roll(image, -1, axis=axis) - xp.roll(image, 1, axis=axis)) / 2

    return linear(
        pupil,
        lambda one: namespace(one).concat([one, slope(one, -2), slope(one, -1)]),
        lambda by: by[:1] - slope(by[1:2], -2) - slope(by[2:], -1),
    )


def _runs(columns: np.ndarray, reach: int) -> np.ndarray:
    """The frequencies of either sign within `reach`, each parted where the spectrum wraps."""
    width, wrap = columns.shape[1], columns.argmin(axis=1)[:, None]
    middle = min(reach + 1, (width + 1) // 2)
    starts, ends = np.array([[0, max(width - reach, middle)], [middle, width]])
    parts = np.broadcast_arrays(starts, wrap.clip(starts, ends), ends)
    starts, ends = np.hstack(parts[:2]), np.hstack(parts[1:])
    frames, number = np.nonzero(ends > starts)
    starts, ends = starts[frames, number], ends[frames, number]
    return np.column_stack([frames, starts, columns[frames, starts], ends - starts]).astype("u8")


@inlined
def _openness(down: Any, across: Any, rim: Any) -> Any:
    return min(max(rim - np.sqrt(down * down + across * across), np.float32(0)), np.float32(1))


@inlined
def _times(value: complex, factor: float) -> complex:
    """Numba would make the factor complex first."""
    return complex(value.real * factor, value.imag * factor)


@inlined
def _smooth(terms: Array, down: float, across: float, i: int, j: int) -> Any:
    return terms[0, i, j] - _times(terms[1, i, j], down) - _times(terms[2, i, j], across)


@kernel
def _pass(spectrum: Array, terms: Array, spectra: Array, layout: _Layout, is_back: bool) -> None:
    """From the `spectrum` into the frames' `spectra`, or the conjugate transpose."""
    rows, _, down, across, runs, fractions, scales, rim = layout
    for s, first, column, count in runs:
        f, g, scale = fractions[s, 0], fractions[s, 1], scales[s]
        for i in np.flatnonzero(np.abs(down[s]) < rim):
            row, way = rows[s, i], down[s, i]
            for n in range(count):
                factor = _openness(way, across[s, first + n], rim) * scale
                pupil = _times(_smooth(terms, f, g, i, first + n), factor)
                if is_back:
                    spectrum[row, column + n] += spectra[s, i, first + n] * np.conj(pupil)
                else:
                    spectra[s, i, first + n] = spectrum[row, column + n] * pupil


@kernel
def _by_lens(
    by_terms: Array, sums: Array, spectrum: Array, terms: Array, by: Array, layout: _Layout
) -> None:
    rows, _, down, across, runs, fractions, scales, rim = layout
    by_smooth = np.empty_like(terms[0, 0])
    for s, first, column, count in runs:
        f, g, scale = fractions[s, 0], fractions[s, 1], scales[s]
        edge_down = edge_across = slope_down = slope_across = by_rim = np.float32(0)
        for i in np.flatnonzero(np.abs(down[s]) < rim):
            row, way = rows[s, i], down[s, i]
            for n in range(count):
                j = first + n
                openness = _openness(way, across[s, j], rim)
                by_pupil = _times(by[s, i, j] * np.conj(spectrum[row, column + n]), scale)
                by_smooth[n] = _times(by_pupil, openness)
                slope_down += (by_pupil * np.conj(terms[1, i, j])).real * openness
                slope_across += (by_pupil * np.conj(terms[2, i, j])).real * openness
                on_edge = (by_pupil * np.conj(_smooth(terms, f, g, i, j))).real
                on_edge *= np.float32((openness > 0) & (openness < 1))
                by_rim += on_edge
                edge_down += on_edge * way / (rim - openness)
                edge_across += on_edge * across[s, j] / (rim - openness)
            for term, factor in enumerate((np.float32(1), -f, -g)):
                for n in range(count):
                    by_terms[term, i, first + n] += _times(by_smooth[n], factor)
        sums[s] += np.array([edge_down, edge_across, slope_down, slope_across, by_rim])
