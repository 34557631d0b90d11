"""PtyLab's files, of scanning and of Fourier ptychography. Their lengths are in metres."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.instruments import Instrument
from phaseless.io.pixels import stated_number
from phaseless.io.regime import far_unless_focused
from phaseless.records.sizes import shape_text

FRAMES = "ptychogram"
_AS_STORED, _TRANSPOSED = 0, 4


def is_ptylab(file: ArrayFile) -> bool:
    """Whether the file as a whole is meant, and has PtyLab's names."""
    return file.name is None and {FRAMES, "encoder"} <= file.arrays.keys()


def frames(file: ArrayFile) -> NDArray[Any]:
    """The frames, turned as their `orientation` asks."""
    stated = np.unique(file.load("orientation")) if "orientation" in file.arrays else [_AS_STORED]
    orientation, *others = stated
    if others:
        raise InputError(f"{file.path} has several orientations; its frames must share one.")
    if orientation == _AS_STORED:
        return file.load(FRAMES)
    if orientation == _TRANSPOSED:
        return file.load(FRAMES).swapaxes(*((0, 1) if file.suffix == ".mat" else (-2, -1)))
    # PtyLab's code flips other axes than its comments name.
    raise InputError(
        f"It is unclear which axes the orientation {orientation:g} in {file.path} flips. Save the "
        "frames as PtyLab shows them, with an orientation of 0."
    )


def completed(stated: Instrument, file: ArrayFile, report: Callable[[str], object]) -> Instrument:
    """The instrument, with what is not stated taken from the file."""
    if "theta" in file.arrays and np.nan_to_num(file.load("theta")).any():
        raise InputError(f"By its theta, {file.path} is of a tilted sample, which is not modelled.")
    if "spectralDensity" in file.arrays and np.ptp(file.load("spectralDensity")) > 0:
        raise InputError(f"{file.path} is of several wavelengths at once, which is not modelled.")
    wavelength = stated.geometry.wavelength or _number(file, "wavelength", "wavelength")
    stated = replace(stated, geometry=replace(stated.geometry, wavelength=wavelength))
    if "zled" in file.arrays:
        return _fourier(stated, file, report)

    geometry = stated.geometry
    if geometry.pixel_angle is None:
        distance = geometry.one_distance() or _number(file, "zo", "distances")
        pitch = geometry.pixel_size or _number(file, "dxd", "pixel_size")
        geometry = replace(geometry, distances=[distance], pixel_size=pitch)
    if not stated.has_places:
        stated = stated.at_lengths(_encoder(file))
    return far_unless_focused(replace(stated, geometry=geometry), file, report)


def _fourier(stated: Instrument, file: ArrayFile, report: Callable[[str], object]) -> Instrument:
    geometry = stated.geometry
    aperture = geometry.numerical_aperture or _number(file, "NA", "numerical_aperture")
    pixel = geometry.pixel_size or (
        _number(file, "dxd", "pixel_size") / _number(file, "magnification", "pixel_size")
    )
    if stated.directions is None and geometry.leds is None:
        places, height = _encoder(file), _number(file, "zled", "leds")
        # The light travels away from its LED.
        stated = replace(
            stated, directions=-places / np.hypot(np.hypot(*places.T), height)[:, None]
        )
    report(
        f"Took {file.path} as Fourier ptychography: wavelength {geometry.wavelength:.5g} m, "
        f"numerical aperture {aperture:.5g}, pixel {pixel:.5g} m."
    )
    return replace(
        stated, geometry=replace(geometry, numerical_aperture=aperture, pixel_size=pixel)
    )


def _encoder(file: ArrayFile) -> NDArray[Any]:
    """Rows and columns, as PtyLab's code takes them; its manual calls them x and y."""
    places = file.load("encoder").astype(float)
    if places.ndim != 2 or 2 not in places.shape:
        raise InputError(f"The encoder in {file.path} is {shape_text(places.shape)}, not Nx2.")
    return places if places.shape[1] == 2 else places.T


def _number(file: ArrayFile, name: str, attribute: str) -> float:
    """The number called `name`, which the `attribute` of a `Geometry` can stand in for."""
    if (value := stated_number(file, name.lower())) is None:
        raise InputError(f"{file.path} has no positive {name}; give `Geometry({attribute}=...)`.")
    return value
