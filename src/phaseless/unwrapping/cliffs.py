"""Cut where the phase itself shows a cliff, aliased fringes or noise, and not across clean ones."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from phaseless.unwrapping.cut import Integers
from phaseless.unwrapping.puma import Reals, puma

_SHARPNESS, _LEAST_WEIGHT = 4, 1e-3
# Around a cliff in clean fringes: the pixels that share one weight, and the least that it is.
_CLEAN, _REACH, _AT_A_CLIFF = 0.4, 9, 0.1


def around_cliffs(phase: Reals, turns: Integers, weights: Reals, exponent: float) -> Integers:
    """`puma` with the weights times the phase's coherence.

    A cliff looks coherent wherever it is a whole number of turns high, and a cut would bend to
    avoid those places. So beside a cliff in clean fringes the weight is even.
    """
    coherence = _coherence(phase, weights > 0) ** _SHARPNESS
    is_clean = ndimage.uniform_filter(coherence, 2 * _REACH + 1) > _CLEAN
    even = ndimage.minimum_filter(coherence, _REACH).clip(min=_AT_A_CLIFF)
    coherence = np.where(is_clean, even, coherence).clip(_LEAST_WEIGHT, 1)
    return puma(phase, turns, weights * coherence, exponent)


def _coherence(phase: Reals, used: NDArray[np.bool_]) -> Reals:
    """How well the steps between neighbours agree over 3×3 pixels, down times across."""
    field, coherence = np.exp(1j * phase.astype(np.float32)) * used, np.ones(phase.shape)
    for axis in (0, 1):
        steps = field * np.roll(field, 1, axis).conj()
        np.moveaxis(steps, axis, 0)[0] = 0
        agreement, count = (ndimage.uniform_filter(one, 3) for one in (steps, abs(steps)))
        coherence *= np.where(count > 0.05, abs(agreement) / count.clip(min=0.05), 1)
    return coherence
