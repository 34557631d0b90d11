"""Unwrapping by least squares (Ghiglia and Romero 1994): quick, and blind to vortices."""

import numpy as np

from phaseless.backend import Array, angle, dct2, like, power, single

_DARK = 0.1  # of the mean brightness; darker pixels have less say


def unwrapped_cosines(field: Array) -> Array:
    """The cosine transform of the phase, of mean 0, whose steps are nearest to the field's."""
    dark = _DARK * float(power(field).mean()) + 1e-30
    sources = 0 * field.real
    for ahead, behind in ((np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])):
        product = field[ahead] * field[behind].conj()
        steps = angle(product) * (abs(product) / dark).clip(max=1)
        sources[ahead] += steps
        sources[behind] -= steps
    down, across = np.ix_(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in sources.shape))
    laplacian = down + across
    laplacian[0, 0] = np.inf
    return dct2(sources) * like(single(1 / laplacian), sources)
