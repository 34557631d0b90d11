"""Pictures that store, for each pixel, the number of a colour."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError

_LEAST_RAMP = 16  # colours
_LARGEST_STEP = 1 / 8  # of the brightest colour, between neighbours in a ramp
_OTHER_HUES = 0.15  # of the main hue's strength


def looked_up(numbers: NDArray[Any], palette: NDArray[Any], path: Path) -> NDArray[Any]:
    """The picture as it is shown, with red, green and blue on its last axis."""
    if is_coloured_ramp(palette):
        strengths = np.linalg.svd(palette[np.unique(numbers)].astype(float), compute_uv=False)
        if strengths[1:].sum() > _OTHER_HUES * strengths[0]:
            raise InputError(
                f"{path} is in false colours, whose palette does not say what was measured. "
                "Save it with a grey palette, or as RGB if the colours are real."
            )
    return np.asarray(palette[numbers])


def is_coloured_ramp(palette: NDArray[Any]) -> bool:
    """Whether the colours are no greys, and change smoothly with their number."""
    steps = abs(np.diff(palette.astype(int), axis=0))
    is_ramp = len(palette) >= _LEAST_RAMP and steps.max() <= _LARGEST_STEP * palette.max()
    return bool(is_ramp and (palette != palette[:, :1]).any())
