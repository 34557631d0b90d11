"""Whether a scan's detector is in the near field or in the far field.

The frames do not tell: under a curved probe, the far field is a hologram at another distance.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from phaseless.errors import InputError
from phaseless.instruments import Ptychography
from phaseless.instruments.ptychography.raw_frames import has_oblong_pixel
from phaseless.io.arrays import ArrayFile
from phaseless.io.axes import Shape
from phaseless.io.instruments import Instrument

_FINEST_PITCH = 1e-6  # metres; a finer pixel is a detector's as a lens or a cone beam shrinks it
_FINEST_FRINGE = 0.2  # pixels; finer ones are averaged away


def in_its_regime(instrument: Instrument, shape: Shape) -> Instrument:
    """A scan that has a distance, in the one regime that its lengths allow."""
    geometry = instrument.geometry
    if not instrument.is_scanned or instrument.is_fourier:
        return instrument
    if geometry.distances is None or geometry.focus_distance is not None:
        return instrument
    (distance, *_), wavelength, pitch = geometry.near_field()
    fringe, side = (wavelength * abs(distance)) ** 0.5 / pitch, max(shape[-2:])
    # No light resolves an object's pixel, λz/(Np), of under half a wavelength.
    can_be_far = pitch >= _FINEST_PITCH and side * pitch < 2 * distance
    can_be_near = fringe >= _FINEST_FRINGE
    if has_lengths := instrument.has_lengths or geometry.step is not None:
        places = instrument.in_pixels(shape, pitch)
        if places is not None and len(places) > 1:
            step = np.median(KDTree(places).query(places, k=2)[0][:, 1])
            can_be_far &= bool(step < fringe**2)  # the far field's window, in detector pixels
            can_be_near &= bool(np.ptp(places, axis=0).max() > 1)
    if geometry.detector_distance is not None and can_be_far:
        # Fringes under a pixel show next to nothing. And a far field whose window is as wide as
        # the detector holds any beam that a hologram could.
        can_be_near &= fringe >= 1 and not (has_lengths and fringe**2 >= side)
    if not can_be_far:
        return instrument
    if not can_be_near:
        return replace(instrument, geometry=geometry.far_field())
    raise InputError(
        f"A detector with pixels of {pitch:.4g} m at {distance:.4g} m may be in either regime. "
        "If the frames are diffraction patterns (the far field), replace the distance and the "
        f"pixel size by `Geometry(pixel_angle=...)`, which is {1e3 * pitch / distance:.6g}mrad. If "
        "they are holograms (the near field), add `Geometry(focus_distance=...)`, which is inf for "
        "a parallel beam."
    )


def beside_far_field(instrument: Instrument, recorded: Ptychography, shape: Shape) -> Instrument:
    """The same for options beside a scan that was `recorded` in the far field."""
    geometry = instrument.geometry
    if geometry.distances is None and geometry.pixel_angle is None:
        return instrument
    geometry = replace(geometry, wavelength=geometry.wavelength or recorded.wavelength)
    if geometry.pixel_size is not None:
        scanned = Instrument(geometry, positions=recorded.positions)
        geometry = in_its_regime(scanned, shape).geometry
    return replace(instrument, geometry=geometry)


def far_unless_focused(
    instrument: Instrument, file: ArrayFile, report: Callable[[str], object]
) -> Instrument:
    """For a format whose lengths are the detector's, and whose patterns are centred."""
    geometry = instrument.geometry
    if geometry.focus_distance is not None:
        return replace(instrument, geometry=geometry.parallel())
    report(f"{file.path} states no regime; for the near field give `Geometry(focus_distance=...)`.")
    if geometry.pixel_angle is None:
        geometry = geometry.far_field()
    return replace(instrument, geometry=geometry, centered=instrument.centered is not False)


def describe_regime(optics: Ptychography) -> str:
    """A sentence that lets the user check the regime and its lengths."""
    lengths = {
        "distance": optics.distance,
        "wavelength": optics.wavelength,
        "object's pixel": None if has_oblong_pixel(optics) else optics.pixel_size,
    }
    known = ", ".join(f"{name} {length:.5g} m" for name, length in lengths.items() if length)
    regime = "far" if optics.distance is None else "near"
    return f"Took the scan as the {regime} field{': ' * bool(known)}{known}."
