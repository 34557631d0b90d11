"""Masks as they are saved: transmissions, phases, or a modulator's grey levels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from phaseless.errors import InputError
from phaseless.io.axes import Stack

MaskValues = Literal["transmission", "radians", "levels"]

_LEVELS_PER_TURN = 256


def as_transmissions(
    masks: Stack,
    values: MaskValues | None,
    levels_per_turn: float | None,
    report: Callable[[str], object],
) -> Stack:
    """Convert masks whose real `values` are as stated. Unstated, they must be transmissions."""
    array, path = masks.array, masks.file.path
    if levels_per_turn is not None:
        if values not in (None, "levels") or not 0 < levels_per_turn < np.inf:
            raise InputError("`levels_per_turn=...` is a positive number, for `masks_as='levels'`.")
        values = "levels"
    if array.dtype.kind == "c" and values in ("radians", "levels"):
        raise InputError(f"The masks in {path} are complex already; leave out `masks_as=...`.")
    if array.dtype.kind == "c" or values == "transmission":
        return masks

    low, high = float(array.min()), float(array.max())
    if values is None:
        if max(-low, high) > 1 + 1e-6:  # no mask adds light
            raise InputError(
                f"The masks in {path} are real, from {low:.4g} to {high:.4g}. Say what they are: "
                "`masks_as='radians'`, `masks_as='levels'` (a modulator's grey levels) "
                "or `masks_as='transmission'`."
            )
        report(f"Read the real masks in {path} as transmissions; for phases give `masks_as=...`.")
        return masks
    if values == "levels" and levels_per_turn is None and high >= _LEVELS_PER_TURN:
        raise InputError(f"The grey levels in {path} reach {high:g}; give `levels_per_turn=...`.")
    turn = 2 * np.pi if values == "radians" else levels_per_turn or _LEVELS_PER_TURN
    report(f"Read the masks in {path} as phases, with one turn at {turn:.5g}.")
    return replace(masks, array=np.exp(2j * np.pi / turn * array.astype(float)).astype("complex64"))
