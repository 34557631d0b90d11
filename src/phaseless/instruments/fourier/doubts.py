"""Whether the LEDs and the lens, as they were found, can be those of the frames."""

import numpy as np
from scipy.spatial import KDTree

from .optics import FourierPtychography

_EDGE, _DEAD = 0.08, 0.1  # of the aperture, for an LED's own width; and of the bright frames
_WIDEST_GAP = 1.05  # radii of discs that share 36% of their area (Sun et al. 2016 ask for 35%)
_INNERMOST = 9  # LEDs


def aperture_doubts(
    optics: FourierPtychography, is_bright: np.ndarray, is_used: np.ndarray
) -> list[str]:
    """The frames that are bright must be those within the aperture, but for its very edge."""
    reach = np.hypot(*optics.directions.T) / optics.numerical_aperture
    wrong = np.count_nonzero((is_bright != (reach < 1)) & (abs(reach - 1) > _EDGE) & is_used)
    if wrong <= _DEAD * np.count_nonzero(is_bright):
        return []
    return [
        f"{wrong} frames are bright where the aperture should make them dark, or the reverse. "
        "Check the order of the LEDs, their pitch and height, and the numerical aperture."
    ]


def stray_light_doubts(optics: FourierPtychography, least_bright: float) -> list[str]:
    """Stray light that makes a bright frame by itself is the direct beam, through a wider lens."""
    if optics.stray_light is None or optics.stray_light.max() < least_bright:
        return []
    return [
        f"Frame {optics.stray_light.argmax()} (counted from 0) is bright, though its LED lies "
        "outside the aperture. The numerical aperture is probably larger than stated."
    ]


def overlap_doubts(optics: FourierPtychography) -> list[str]:
    """Each frame's part of the spectrum takes its phase from those that it overlaps."""
    gaps = KDTree(optics.directions).query(optics.directions, [2])[0] / optics.numerical_aperture
    # The sines of a flat array crowd outward, but the phase is carried from the middle.
    inner = np.argsort(np.hypot(*optics.directions.T))[:_INNERMOST]
    if (gap := max(np.median(gaps), np.median(gaps[inner]))) < _WIDEST_GAP:
        return []
    return [
        f"Neighbouring directions lie {gap:.2g} apertures apart, so the frames' "
        "spectra overlap too little. Move the LEDs further from the object, or use a stronger lens."
    ]
