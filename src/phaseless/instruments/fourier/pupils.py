"""A lens's pupil: moved by fractions of a pixel, put on another grid, or in Zernike's terms."""

from functools import lru_cache, partial

import numpy as np
from scipy import ndimage
from scipy.special import eval_jacobi

from phaseless.backend import Array, Windows, namespace, phasor, resident, single, to_numpy
from phaseless.stages import Value, output, plain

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


class ShiftedPupils:
    """A smooth function times a round aperture, moved by `fractions` and scaled for each frame.

    The aperture's edge is one pixel wide. The smooth part moves to first order. Only the
    `passband` is held, and the pictures come out moved by `-margin` pixels each way.
    """

    def __init__(
        self,
        grid: tuple[int, ...],
        radius: float,
        margin: int,
        fractions: np.ndarray,
        scales: np.ndarray,
    ) -> None:
        self._scales = single(scales)
        self._weights = single(np.vstack([np.ones(len(scales)), -fractions.T]), 1j)
        side, (down, across) = min(grid), single(fractions.T[..., None, None])
        self._stretch = single([side / n for n in grid])
        rows, columns = passband(grid, radius)
        self._band = Windows(rows[None] % grid[0], columns[None] % grid[1], grid)
        self._ramp = phasor(
            single(2 * np.pi * margin * np.add.outer(rows / grid[0], columns / grid[1]))
        )
        self._offsets = (
            (single(rows)[:, None] - down) * self._stretch[0],
            (single(columns) - across) * self._stretch[1],
        )
        self._distances = np.sqrt(self._offsets[0] ** 2 + self._offsets[1] ** 2)
        self._openness = (radius * side + 0.5 - self._distances).clip(0, 1)
        self._apertures = self._openness * self._scales[:, None, None]

    def of(self, pupil: Array) -> Array:
        moved = resident(self._weights, pupil).T @ self._terms(pupil).reshape(3, -1)
        moved = moved.reshape(self._apertures.shape)
        moved *= resident(self._apertures, pupil)
        return moved

    def stage(self, pupil: Value, places: Value) -> Value:
        """`of`, differentiable by the pupil and by the `places` that have these fractions."""
        own = plain(pupil)
        by_places = partial(self.by_shifts, pupil=own)
        return output(self.of(own), (pupil, self.by_pupil), (places, by_places))

    def by_pupil(self, pulls: Array) -> Array:
        """The transpose of `of`."""
        passed = (pulls * resident(self._apertures, pulls)).reshape(len(pulls), -1)
        terms = (resident(self._weights, pulls) @ passed).reshape(3, 1, *pulls.shape[1:])
        plain, down, across = self._band.add(terms * resident(self._ramp, pulls).conj())
        return plain - _slope(down, 0) - _slope(across, 1)

    def passed(self, powers: Array) -> Array:
        """The sum over the frames of the `powers` that their apertures pass, on the whole grid."""
        return self._band.add((powers * resident(self._apertures, powers) ** 2).sum(axis=0)[None])

    def by_shifts(self, pulls: Array, pupil: Array) -> np.ndarray:
        """The gradient by the fractions, from one by what `of` gives."""
        pulls, pupil = to_numpy(pulls), to_numpy(pupil)
        terms = self._terms(pupil)
        passed = (pulls * self._apertures).reshape(len(pulls), -1)
        gradient = -(passed @ terms[1:].reshape(2, -1).T.conj()).real.astype(float)
        edge = np.flatnonzero((self._openness > 0) & (self._openness < 1))
        frames, rows, columns = at = np.unravel_index(edge, pulls.shape)
        moved = (self._weights[:, frames] * terms[:, rows, columns]).sum(axis=0)
        on_edge = (pulls[at] * moved.conj()).real * self._scales[frames] / self._distances[at]
        outward = self._offsets[0][frames, rows, 0], self._offsets[1][frames, 0, columns]
        for axis, way in enumerate(outward):
            gradient[:, axis] += self._stretch[axis] * np.bincount(
                frames, on_edge * way, len(pulls)
            )
        return np.asarray(gradient)

    def _terms(self, pupil: Array) -> Array:
        terms = namespace(pupil).stack([pupil, _slope(pupil, 0), _slope(pupil, 1)])
        return self._band.cut(terms)[:, 0] * resident(self._ramp, pupil)


def passband(grid: tuple[int, ...], radius: float) -> list[np.ndarray]:
    """For each axis, the whole frequencies that an aperture reaches within half a pixel of zero."""
    reaches = (int(n * (radius + 0.5 / min(grid)) + 0.5) for n in grid)
    pairs = zip(grid, reaches, strict=True)
    return [np.arange(max(-reach, -(n // 2)), min(reach + 1, n - n // 2)) for n, reach in pairs]


def _slope(image: Array, axis: int) -> Array:
    xp = namespace(image)
    return (xp.roll(image, -1, axis=axis) - xp.roll(image, 1, axis=axis)) / 2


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
        design.append(np.column_stack([slopes, np.eye(2)[[axis] * len(slopes)]]))  # and a tilt
        steps.append(np.angle(pupil * np.roll(pupil, 1, axis).conj())[both])
    found = np.linalg.lstsq(np.vstack(design), np.concatenate(steps), rcond=None)[0]
    return dict(zip(ZERNIKES, found.tolist(), strict=False))
