"""What the fringes say of each step between neighbours: how large it should be, and how surely."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from phaseless.unwrapping.puma import Reals, across_edges

# Gaussian blurs, in pixels. The slope's must reach past an aliased flank to the fringes beside it.
_SLOPE_BLUR, _COHERENCE_BLUR = 5, 1
_SHARPNESS = 4
_LEAST_WEIGHT = 0.01  # or a cut through noise could take any detour
_FARTHEST_SLOPE = 0.9 * np.pi


def slopes_and_coherence(phase: Reals, used: NDArray[np.bool_]) -> tuple[Reals, Reals]:
    """The step to expect along each edge, and the edge's weight in (0, 1], as edge arrays.

    The weight is small where nearby steps disagree: on cliffs, aliased slopes and noise.
    """
    joined = across_edges(np.minimum, used.astype(np.float32))
    steps = across_edges(np.subtract, phase.astype(np.float32))
    phasors = joined * np.exp(1j * steps)

    # On a sharp crest the mean phasor may point anywhere. Kept within half a turn of the wrapped
    # step, the slope chooses where a cut goes, but never calls for one.
    wrapped = np.angle(phasors)
    slopes = np.angle(_blurred(phasors, _SLOPE_BLUR))
    slopes = slopes.clip(wrapped - _FARTHEST_SLOPE, wrapped + _FARTHEST_SLOPE)

    length, count = abs(_blurred(phasors, _COHERENCE_BLUR)), _blurred(joined, _COHERENCE_BLUR)
    agreement = np.divide(length, count, out=np.ones_like(count), where=count > 0)
    coherence = (agreement.prod(axis=0) ** _SHARPNESS).clip(_LEAST_WEIGHT, 1)
    return slopes, np.broadcast_to(coherence, slopes.shape)


def _blurred(edges: NDArray[Any], width: float) -> NDArray[Any]:
    return np.asarray(ndimage.gaussian_filter(edges, (0, width, width), truncate=3))
