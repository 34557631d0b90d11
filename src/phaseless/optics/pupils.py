"""A lens's pupil: its aperture, its values on another grid, and Zernike's terms."""

from functools import lru_cache
from numbers import Real

import numpy as np
from scipy import ndimage
from scipy.special import eval_jacobi

from phaseless.backend import single
from phaseless.errors import InputError
from phaseless.records.findings import listed

_WORTH_NAMING = 0.05  # radians
ZERNIKES = {
    "defocus": (2, 0),
    "astigmatism": (2, 2),
    "oblique astigmatism": (2, -2),
    "coma across": (3, 1),
    "coma down": (3, -1),
    "trefoil across": (3, 3),
    "trefoil down": (3, -3),
    "spherical": (4, 0),
    "second astigmatism": (4, 2),
    "second oblique astigmatism": (4, -2),
    "quadrafoil": (4, 4),
    "oblique quadrafoil": (4, -4),
    "second coma across": (5, 1),
    "second coma down": (5, -1),
    "second spherical": (6, 0),
}
"""Each one's radial order, and its azimuthal order: of a cosine if positive, else of a sine."""


def check_aperture(aperture: float, index: float) -> None:
    """Refuse a numerical aperture that no lens has in a medium of that index."""
    if not (isinstance(index, Real) and 1 <= float(index) < 5):
        raise InputError(f"`refractive_index=...` must be from 1 to 5, not {index}.")
    if not (isinstance(aperture, Real) and 0 < float(aperture) < index):
        raise InputError(
            f"`numerical_aperture=...` must lie between 0 and the medium's index, {index:g}, "
            f"and is {aperture}. For an immersion objective, give `refractive_index=...`."
        )


def aperture(grid: tuple[int, ...], radius: float) -> np.ndarray:
    """The frequencies that a lens passes, with zero at the corner."""
    return np.asarray(np.hypot(*np.ix_(*map(np.fft.fftfreq, grid))) <= radius)


def regridded(pupil: np.ndarray, grid: tuple[int, ...], within: float = np.inf) -> np.ndarray:
    """A pupil on another `grid`. Beyond the radius `within`, it is continued from there."""
    centred, is_beyond = np.fft.fftshift(pupil), np.fft.fftshift(~aperture(pupil.shape, within))
    nearest = ndimage.distance_transform_edt(is_beyond, return_distances=False, return_indices=True)
    places = (
        old * np.fft.fftfreq(new) + old // 2 for old, new in zip(pupil.shape, grid, strict=True)
    )
    points = np.meshgrid(*places, indexing="ij")
    return single(ndimage.map_coordinates(centred[*nearest], points, mode="nearest"), 1j)


@lru_cache(maxsize=2)
def zernikes(grid: tuple[int, ...], radius: float) -> np.ndarray:
    """The `ZERNIKES`, each of unit RMS, with zero frequency at the corner."""
    down, across = np.ix_(*(np.fft.fftfreq(n) / radius for n in grid))
    # Two pixels beyond the aperture are all that a shift reaches, and further out they would soar.
    reach, angle = (
        np.hypot(down, across).clip(max=1 + 2 / (radius * min(grid))),
        np.arctan2(down, across),
    )
    terms = []
    for order, turns in ZERNIKES.values():
        radial = reach ** abs(turns) * eval_jacobi(
            (order - abs(turns)) // 2, 0, abs(turns), 2 * reach**2 - 1
        )
        around = np.cos(turns * angle) if turns >= 0 else np.sin(-turns * angle)
        terms.append(((order + 1) * (2 if turns else 1)) ** 0.5 * radial * around)
    return single(terms)


def aberrations(pupil: np.ndarray, radius: float) -> dict[str, float]:
    """The RMS phase of each of the `ZERNIKES`, fitted to the steps between the pupil's pixels."""
    terms = zernikes(pupil.shape, radius)
    is_open = aperture(pupil.shape, radius)
    design, steps = [], []
    for axis in (0, 1):
        both = is_open & np.roll(is_open, 1, axis)
        slopes = (terms - np.roll(terms, 1, axis + 1))[:, both].T
        products = (pupil * np.roll(pupil, 1, axis).conj())[both]
        weights = abs(products) ** 0.5  # where no light passes, the phase is noise
        tilts = np.eye(2)[[axis] * len(slopes)]
        design.append(np.column_stack([slopes, tilts]) * weights[:, None])
        steps.append(np.angle(products) * weights)
    found = np.linalg.lstsq(np.vstack(design), np.concatenate(steps), rcond=None)[0]
    return dict(zip(ZERNIKES, found.tolist(), strict=False))


def aberration_note(terms: dict[str, float]) -> str:
    named = [f"{name} {size:.2f}" for name, size in terms.items() if abs(size) > _WORTH_NAMING]
    return f"Its aberrations in radians RMS: {listed(named) or f'all under {_WORTH_NAMING}'}."
