"""The finest detail that the data hold."""

import numpy as np

from phaseless.backend import Array, dct2, is_complex, like, resident
from phaseless.priors.power_law import rings_of

# The half-bit criterion (van Heel and Schatz 2005): signal over noise, in all the data.
_HALF_BIT = 0.4142


def finest_period(field: Array, noise: float | np.ndarray, exposure: Array = 1.0) -> float:
    """In pixels, the period of the finest ring of frequencies whose signal stands out.

    `field` is a posterior mean, and `noise` the variance of the data's own estimate of it, for
    each ring or for all. A posterior mean has the power ``S²/(S + noise)`` for a signal S.
    """
    rings = rings_of(tuple(field.shape))
    weights = 0 * abs(field) + exposure
    detail = weights * (field - (weights * field).sum() / weights.sum())
    parts = (detail.real, detail.imag) if is_complex(field) else (detail,)
    found = rings.mean(sum(dct2(part) ** 2 for part in parts)) / (weights * weights).mean()
    least = _HALF_BIT**2 / (1 + _HALF_BIT) * noise
    is_measured = found > (like(least, found) if np.ndim(least) else least)
    finest = (resident(rings.centres, found) * is_measured).max()
    return max(1 / max(float(finest), 0.5 / max(field.shape)), 2.0)
