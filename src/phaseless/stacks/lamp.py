"""A lamp or a laser's beam that is dimmer towards the edges of the view.

Left in the frames, it would pass for an object that crosses the border, for a blur, or for the slow
phase of matter that absorbs. Few objects are as smooth as a beam, which is how it is known.
"""

import numpy as np
from numpy.polynomial.polynomial import polygrid2d, polyvander2d

_BLOCKS, _SAMPLES = 12, 16  # each way: in the view, and at most in a block
_IS_TERM = np.add.outer(range(3), range(3)) <= 2  # a Gaussian's logarithm is a parabola
_ROUNDS = 12
_LEAST = 0.03  # RMS, of the light; the fit itself takes up less
_STANDS_OUT = 2.0  # times the blocks' deviation from the parabola; cells alone gave up to 1
_HOLLOW = 0.05  # of the light; no beam is that much dimmer in its middle than on both sides
_DIMMEST = 0.2  # of the median; dividing by less would spread the noise too unevenly


def lamp_of(frames: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
    """Its light in each pixel over the median, if it stands out of the object's own shading."""
    if min(frames.shape[1:]) < 4 * _BLOCKS:
        return None
    down, across = (np.linspace(-1, 1, n) for n in frames.shape[1:])
    rows, columns = map(_sampled, frames.shape[1:])
    index = np.s_[:, rows[:, None, :, None], columns[:, None]]
    readings = np.ma.array(frames[index], mask=~valid[index]).mean(axis=0)
    light = np.ma.median(readings.reshape(_BLOCKS**2, -1), axis=1).filled(0)
    if np.mean(is_lit := light > _DIMMEST * np.quantile(light, 0.9)) < 0.5:
        return None
    y, x = np.meshgrid(down[rows].mean(axis=1), across[columns].mean(axis=1), indexing="ij")
    terms = polyvander2d(y.ravel(), x.ravel(), [2, 2])[is_lit] * _IS_TERM.ravel()
    sizes, deviation = _robust_fit(terms, np.log(light[is_lit]))
    shading = terms @ sizes
    middle = np.median(shading)
    if shading.std() < max(_LEAST, _STANDS_OUT * deviation):
        return None
    (_, _, xx), (_, xy, _), (yy, _, _) = sizes.reshape(3, 3)
    if np.linalg.eigvalsh([[yy, xy / 2], [xy / 2, xx]]).max() > _HOLLOW:
        return None
    lamp = np.exp(polygrid2d(down, across, sizes.reshape(3, 3)) - middle)
    return np.asarray(lamp.clip(_DIMMEST, 1 / _DIMMEST), np.float32)


def is_vignetted(lamp: np.ndarray) -> bool:
    """Whether it is clearly brighter in the middle than a plain slope would be."""
    height, width = lamp.shape
    corners = np.log(lamp[:: height - 1, :: width - 1]).mean()
    return bool(np.log(lamp[height // 2, width // 2]) - corners > _HOLLOW)


def _sampled(length: int) -> np.ndarray:
    """The indices of each block's samples along an axis."""
    count = min(_SAMPLES, length // _BLOCKS)
    return np.linspace(0, length - 1, _BLOCKS * count).round().astype(int).reshape(_BLOCKS, count)


def _robust_fit(terms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """The terms' sizes under Cauchy's loss, and the deviation of the usual value from them."""
    weights = np.ones(len(values))
    for _ in range(_ROUNDS):
        sizes = np.linalg.lstsq(weights[:, None] * terms, weights * values)[0]
        residuals = values - terms @ sizes
        deviation = 1.48 * float(np.median(abs(residuals))) + 1e-9
        weights = (1 + (residuals / deviation) ** 2) ** -0.5
    return sizes, deviation
