"""Ptychography: a known probe, moved over the object."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from phaseless.backend import Array, fft2, ifft2, like, namespace, power, to_numpy, zeros
from phaseless.errors import InputError
from phaseless.records import storable

from .base import Optics
from .checks import complex_array, require_shape
from .propagation import check_geometry, checked_length, shift_ramps, transfer_function
from .zero_frequency import centered_like_probe, tilt_note

_AXES = (-2, -1)


@storable
@dataclass(frozen=True, eq=False)
class Ptychography(Optics):
    """Frame s is the far or near field of the probe times the object's window at ``positions[s]``.

    Parameters
    ----------
    probe : (h, w) array
        The complex illumination, the size of a frame.
    positions : (S, 2) array
        Each window's top-left corner as (row, column), in pixels from 0. Fractions are allowed.
    distance : float, optional
        From the object to the detector, in metres; after Fresnel scaling, for a cone beam. Left
        out, the detector is in the far field.
    wavelength, pixel_size : float, optional
        In metres; needed with a distance. The pixel is the object's.
    centered : bool, optional
        In the far field, as for `CodedDiffraction`.
    shape : (H, W), optional
        The size of the object. Left out, it just holds all windows.
    """

    probe: Array
    positions: Array
    distance: float | None = None
    wavelength: float | None = None
    pixel_size: float | None = None
    centered: bool | None = None
    shape: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        probe, positions = complex_array(self.probe, "probe", (2,)), to_numpy(self.positions)
        if positions.ndim != 2 or positions.shape[1] != 2 or not positions.size:
            raise InputError(f"The positions must be (frames, 2), not {positions.shape}.")
        if not (np.isfinite(positions) & (positions > -0.5)).all():
            raise InputError("The positions must be pixels from 0 up. Subtract their minimum.")
        if len(positions) > 1 and 0 < np.ptp(positions, axis=0).max() < 1e-2:
            raise InputError("The positions span no pixel. Divide metres by the pixel size.")
        extent = tuple(int(n) for n in np.rint(positions).max(axis=0) + probe.shape)
        if self.shape is not None and (np.array(self.shape) < extent).any():
            raise InputError(f"The windows need an object of {extent}, not {self.shape}.")
        fields = {
            "probe": probe,
            "positions": positions.astype(float),
            "shape": self.shape or extent,
        }
        if self.distance is not None:
            checked_length(abs(self.distance), "distance")
            fields["wavelength"] = checked_length(self.wavelength, "wavelength")
            fields["pixel_size"] = checked_length(self.pixel_size, "pixel size")
            fields["distance"], fields["centered"] = float(self.distance), False
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def field_shape(self) -> tuple[int, ...]:
        assert self.shape is not None
        return tuple(self.shape)

    @property
    def frames_shape(self) -> tuple[int, ...]:
        return len(self.positions), *self.probe.shape

    @property
    def is_bright_field(self) -> bool:
        return self.distance is not None

    @property
    def is_scanned(self) -> bool:
        return len(self.positions) > 1

    @property
    def operands(self) -> tuple[str, ...]:
        return ("coverage", "_probes", "_transfer")[: 3 if self.is_bright_field else 2]

    @cached_property
    def coverage(self) -> Array:
        """The diagonal of AᴴA: the probe's power summed over the scan."""
        return self._add_windows(np.broadcast_to(power(self._probes), self.frames_shape))

    def forward(self, field: Array) -> Array:
        """The complex fields on the detector."""
        require_shape(field, self.field_shape, "field")
        xp = namespace(field)
        windows = xp.stack([field[..., rows, columns] for rows, columns in self._windows], axis=-3)
        spectra = fft2(windows * like(self._probes, field), overwrite=True)
        if self.distance is not None:
            return ifft2(spectra * like(self._transfer, field), overwrite=True)
        return xp.fft.fftshift(spectra, axes=_AXES) if self.centered else spectra

    def adjoint(self, frames: Array) -> Array:
        """The conjugate transpose of `forward`."""
        require_shape(frames, self.frames_shape, "frames")
        if self.distance is not None:
            frames = fft2(frames) * like(self._transfer, frames).conj()
        elif self.centered:
            frames = namespace(frames).fft.ifftshift(frames, axes=_AXES)
        return self._add_windows(ifft2(frames) * like(self._probes, frames).conj())

    def select(self, frames: slice) -> Self:
        """The optics of some of the frames."""
        return replace(self, positions=self.positions[frames])

    def check(self) -> None:
        """Refuse a geometry from which no phase can be had."""
        if self.distance is not None and self.wavelength and self.pixel_size:
            check_geometry(self.distance, self.wavelength, self.pixel_size, max(self.probe.shape))

    @property
    def field_pixel(self) -> float | None:
        return self.pixel_size

    @property
    def is_centered(self) -> bool | None:
        return self.centered

    def with_centered(self, centered: bool) -> Self:
        return replace(self, centered=centered)

    def find_centered(self, frames: np.ndarray, valid: np.ndarray) -> bool | None:
        return centered_like_probe(frames, valid, self.probe)

    def where_lit(self, field: Array, share: float) -> Array:
        return field * (self.coverage > share * self.coverage.max())

    def due_light(self, light: np.ndarray) -> np.ndarray:
        """The median of the nine nearest windows: an opaque object darkens those as well."""
        ranks = list(range(1, min(len(light), 9) + 1))
        around = light[KDTree(self.positions).query(self.positions, ranks)[1]]
        return np.asarray(np.median(np.nan_to_num(around), axis=1))

    @property
    def causes(self) -> str:
        causes = (
            "a probe that is not that of this scan; positions that are off, or have their axes "
            "swapped or negated; light that is only partly coherent"
        )
        return causes + "; a wrong wavelength, pixel size or distance" * self.is_bright_field

    def unmeasurable(self, field: Array) -> list[str]:
        return (
            [] if self.is_bright_field else tilt_note(field * self.coverage**0.5, self.probe.shape)
        )

    def _add_windows(self, windows: Array) -> Array:
        total = zeros((*windows.shape[:-3], *self.field_shape), windows)
        for index, (rows, columns) in enumerate(self._windows):
            total[..., rows, columns] += windows[..., index, :, :]
        return total

    @cached_property
    def _windows(self) -> list[tuple[slice, slice]]:
        height, width = self.probe.shape
        corners = np.rint(self.positions).astype(int).tolist()
        return [
            (slice(row, row + height), slice(column, column + width)) for row, column in corners
        ]

    def _ramps(self) -> np.ndarray:
        """The spectra's factors that shift by each position's fraction of a pixel."""
        fractions = self.positions - np.rint(self.positions)
        if not fractions.any():
            return np.ones((1, 1, 1), np.complex64)
        return shift_ramps(self.probe.shape, fractions)

    @cached_property
    def _probes(self) -> np.ndarray:
        """The windows lie on whole pixels, and the probe makes up the fraction."""
        return ifft2(fft2(to_numpy(self.probe)) * self._ramps())

    @cached_property
    def _transfer(self) -> np.ndarray:
        assert self.distance is not None
        assert self.wavelength
        assert self.pixel_size
        geometry = (self.distance, self.wavelength, self.pixel_size)
        # The detector moves with the probe.
        return transfer_function(self.probe.shape, *geometry) * self._ramps().conj()
