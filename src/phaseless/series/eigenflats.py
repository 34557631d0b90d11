"""Dynamic flat-field correction: each projection gets the flat that the beam then had.

The logarithm of the beam over its mean is a sum of the flats' principal components u, with weights
w that change from frame to frame. A projection adds its object a:

    log(projection / mean flat) = Σ w·u + a + noise.

The paper finds w by least total variation, which takes the slow changes of a thick object for beam.
`beam_weights` has the fit that is used here.

Van Nieuwenhove, De Beenhouwer, De Carlo, Mancini, Marone and Sijbers, "Dynamic intensity
normalization using eigen flat fields in X-ray imaging", Optics Express 23, 27975 (2015).
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn, idctn
from scipy.ndimage import uniform_filter

from phaseless.errors import InputError
from phaseless.series.beam_weights import Components

Image = NDArray[Any]

_BLOCKS = 128  # each way, to which a frame is binned for the fit
_MOST_COMPONENTS = 10
_ABOVE_NOISE = 2  # times the median eigenvalue, around which those of noise crowd
_DIMMEST = 0.05  # of the usual light; a logarithm of less is mostly noise


@dataclass(frozen=True)
class Beam:
    """What a stack of flats shows of a beam. No image here includes the dark frame."""

    mean: Image
    components: Image
    """(K, H, W), each as large as it typically is among the flats."""
    binned: Components

    @classmethod
    def of(cls, flat: Callable[[int], Image], count: int) -> Self:
        """From `count` flats, which are read thrice and never held together."""
        total, lights = np.zeros(flat(0).shape), np.zeros(count)
        for number in range(count):
            total += (one := _finite(flat(number)))
            lights[number] = one.mean()
        if not (usual := np.median(lights)) > 0:
            raise InputError("The flats hold no light. Are they the dark frames?")
        used = np.flatnonzero(lights > usual / 2).tolist()  # or the shutter was closed
        total -= sum(_finite(flat(number)) for number in range(count) if number not in used)
        mean = (total / len(used)).astype(np.float32)
        lit = mean > _DIMMEST * usual

        def relative(number: int) -> Image:
            return _finite(flat(number)) * np.float32(lights[used].mean() / lights[number])

        logs = np.nan_to_num([_log_ratio(relative(number), mean, lit) for number in used])
        logs -= logs.mean(axis=0)
        rows = logs.reshape(len(used), -1)
        values, vectors = np.linalg.eigh(rows @ rows.T)
        # Taking out the mean made the least one zero.
        floor = max(np.median(values[1:]) if len(used) > 1 else 0.0, 1e-12 * rows.shape[1])
        is_real = values > _ABOVE_NOISE * floor
        shares = vectors[:, is_real][:, -_MOST_COMPONENTS:].T / len(used) ** 0.5
        components = np.zeros((len(shares), *mean.shape), np.float32)
        for number, own in zip(used, shares.T.tolist(), strict=True) if len(shares) else ():
            ratio = np.divide(relative(number), mean, out=np.ones_like(mean), where=lit)
            log = np.log(ratio.clip(min=_DIMMEST))
            for component, share in zip(components, own, strict=True):
                component += share * log
        noise = float(floor / rows.shape[1])
        for component in components:
            component[:] = lit * _denoised(component, noise * _block_side(mean) ** 2 / len(used))
        binned = Components.of(np.tensordot(shares, logs, 1), noise, len(used))
        return cls(mean, components, binned)

    def under(self, frame: Image, valid: Image | None = None) -> Image:
        """The flat that goes with this `frame`, at the mean one's scale."""
        if not len(self.components):
            return self.mean
        used = np.isfinite(frame) & (self.mean > 0) & (True if valid is None else valid)
        weights = self.binned.weights(_log_ratio(frame, self.mean, used))
        change = np.tensordot(weights.astype(np.float32), self.components, 1)
        return np.multiply(np.exp(change, out=change), self.mean, out=change)


def _finite(image: Image) -> Image:
    return np.nan_to_num(np.asarray(image, np.float32), nan=0, posinf=0, neginf=0)


def _denoised(component: Image, noise: float) -> Image:
    """By Wiener's filter, or a large weight would print the flats' noise on the projection."""
    cosines = dctn(component, norm="ortho")
    power = uniform_filter(cosines**2, 5)
    return idctn(cosines * (1 - noise / np.maximum(power, noise)), norm="ortho")


def _block_side(image: Image) -> int:
    return min(ceil(prod(image.shape) ** 0.5 / _BLOCKS), *image.shape)


def _log_ratio(image: Image, mean: Image, used: Image) -> Image:
    """Of their sums over blocks; NaN where one has no light."""
    factor = _block_side(image)
    height, width = (length // factor for length in image.shape)

    def sums(values: Image) -> Image:
        values = (values if used.all() else np.where(used, values, 0))[: height * factor]
        rows = values.reshape(height, factor, -1).sum(axis=1, dtype=np.float32)
        return rows[:, : width * factor].reshape(height, width, factor).sum(axis=2, dtype=float)

    above, below = sums(image), sums(mean)
    ratio = np.divide(
        above, below, out=np.full_like(above, np.nan), where=(above > 0) & (below > 0)
    )
    return np.log(ratio)
