"""Pictures as stored arrays that know their colour axis and their response."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.io.response import Response
from phaseless.io.stored import Stored


def picture(levels: NDArray[Any], response: Response | None, axis: int | None) -> Stored:
    """Without alpha, and without colours that are all the same. `axis` has any samples of a pixel.

    A last sample that varies is no alpha: the array may be a few frames, saved frames last.
    """
    if axis == -1:
        if levels.shape[-1] in (2, 4) and (levels[..., -1] == levels[..., -1].flat[0]).all():
            levels = levels[..., :-1]
        if levels.shape[-1] in (1, 3) and (levels == levels[..., :1]).all():
            levels, axis = levels[..., 0], None
    is_colour = axis is not None and levels.shape[axis] == 3
    return Stored.of(levels, colour_axis=axis if is_colour else None, responses=(response,))


def stacked(pictures: Sequence[Stored]) -> Stored:
    """Pictures, or stacks of them, of one size. If any is in colour, so are all."""
    has_colour = any(one.colour_axis for one in pictures)

    def pages(one: Stored) -> NDArray[Any]:
        levels, size = one.read(), one.grey_shape[-2:]
        if one.colour_axis:
            return np.moveaxis(levels, one.colour_axis, -1).reshape(-1, *size, 3)
        levels = levels.reshape(-1, *size)
        return np.stack([levels] * 3, axis=-1) if has_colour else levels

    return Stored.of(
        np.concatenate([pages(one) for one in pictures]),
        colour_axis=-1 if has_colour else None,
        responses=tuple(response for one in pictures for response in one.responses),
    )
