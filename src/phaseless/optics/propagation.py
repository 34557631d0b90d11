"""Free-space propagation by the angular spectrum."""

from math import inf

import numpy as np

from phaseless.backend import phasor, single, to_numpy
from phaseless.errors import InputError


def transfer_function(
    shape: tuple[int, ...],
    distance: float,
    wavelength: float,
    pixel_size: float,
    reach: tuple[float, ...] = (inf, inf),
) -> np.ndarray:
    """What propagation multiplies the spectrum by. A plane wave along the axis stays as it is.

    Evanescent waves are cut, and so are those that stray sideways by more than `reach` pixels.
    """
    down, across = np.ix_(*(np.fft.rfftfreq(length, pixel_size) for length in shape))
    squared = down**2 + across**2
    turns = -distance / (2 * np.pi) * defocus_rate(squared, wavelength)
    # Without its whole turns, the phase fits single precision.
    transfer = phasor(single(2 * np.pi * (turns - np.rint(turns))))
    cosine = single(np.sqrt(np.maximum(1 - wavelength**2 * squared, 0)))
    transfer *= cosine > 0
    for frequency, limit in zip((down, across), reach, strict=True):
        if limit < inf:
            paraxial = single(abs(distance * wavelength * frequency) / (pixel_size * limit))
            stray = paraxial / cosine.clip(min=1e-10)
            # A soft edge, over the last fifth, does not ring.
            transfer *= np.sin(np.pi / 2 * np.clip(5 * (1 - stray), 0, 1)) ** 2
    # It is even in both frequencies, so one quadrant was enough.
    rows, columns = (np.minimum(np.arange(n), n - np.arange(n)) for n in shape)
    return np.asarray(transfer.take(columns, axis=1).take(rows, axis=0))


def cosine_transfer(
    shape: tuple[int, ...], distance: float, wavelength: float, pixel_size: float
) -> np.ndarray:
    """The same for the cosines of a frame. Waves that stray past the frame are lost."""
    height, width = shape
    doubled = transfer_function((2 * height, 2 * width), distance, wavelength, pixel_size, shape)
    return doubled[:height, :width]


def defocus_rate(squared: np.ndarray, wavelength: float) -> np.ndarray:
    """The phase by which waves of these `squared` frequencies lag in a unit of distance."""
    # The textbook difference of the two roots cancels at X-ray wavelengths.
    axial = np.sqrt(np.maximum(wavelength**-2 - squared, 0))
    return np.asarray(2 * np.pi * squared / (axial + 1 / wavelength))


def farthest_stray(distance: float, wavelength: float, pixel_size: float) -> float:
    """How many pixels sideways the finest detail that the grid holds travels."""
    sine = wavelength / (2 * pixel_size)
    return inf if 2 * sine**2 >= 1 else abs(distance) * sine / (1 - 2 * sine**2) ** 0.5 / pixel_size


def checked_length(value: object, name: str) -> float:
    """A positive length in metres."""
    number = to_numpy(value)
    if number.ndim or number.dtype.kind not in "iuf" or not 0 < number < inf:
        raise InputError(f"The {name} must be a positive length in metres, not {value}.")
    return float(number)


def check_geometry(distance: float, wavelength: float, pixel_size: float, side: int) -> None:
    """Refuse lengths that no working near-field instrument has. They are in the wrong unit."""
    stated = f"wavelength {wavelength:g} m, distance {distance:g} m, pixel size {pixel_size:g} m"
    fresnel = (wavelength * abs(distance)) ** 0.5 / pixel_size
    if wavelength > 30 * pixel_size:
        fault = f"the wavelength is {wavelength / pixel_size:.0f} pixels, so almost no wave travels"
    elif fresnel > side:
        fault = f"one fringe, {fresnel:.0f} pixels, is wider than the frame"
    elif fresnel < 0.2:
        fault = f"fringes are {fresnel:.2g} pixels wide, so the phase leaves no trace"
    else:
        return
    raise InputError(f"Check the units of the {stated}: {fault}.")
