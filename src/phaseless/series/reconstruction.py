"""The call that reconstructs a series of arrays."""

from collections.abc import Iterable, Iterator
from inspect import signature
from itertools import chain
from operator import length_hint
from typing import Any

import numpy as np

from phaseless.backend import Array
from phaseless.catalogue import DEFAULT_METHOD
from phaseless.errors import InputError
from phaseless.methods import Method
from phaseless.optics import as_optics
from phaseless.pipeline import reconstruct
from phaseless.pipeline.series import Series
from phaseless.progress import progress_bar
from phaseless.records import Result


def reconstruct_series(
    frames: Iterable[Array],
    optics: Any,
    method: str | Method = DEFAULT_METHOD,
    *,
    progress: bool = False,
    **keywords: Any,
) -> Iterator[Result]:
    """Reconstruct one item after another, with the calibration and the prior carried on.

    Parameters
    ----------
    frames : array of ``(T, *optics.frames_shape)``, or any iterable of items
        It is read one item at a time, so an HDF5 dataset, a Zarr array, a memory map or a
        generator may be larger than the memory. Optics of one frame also take ``(T, H, W)``.
    optics, method, **keywords
        As for `reconstruct`.
    progress : bool
        Draw a progress bar on the terminal, which counts the items.

    Returns
    -------
    iterator of Result
        One for each item, in order. An item that is bad input has an untrusted result with a
        field of zeros, whose `doubts` say why.

    Raises
    ------
    InputError
        For a bad setting, or if the first item does not fit the optics.
    """
    signature(reconstruct).bind(frames, optics, method, **keywords)
    series = Series(optics, method, **keywords)
    total, items = _count(frames), iter(frames)
    if (first := next(items, None)) is None:
        return iter(())
    _check_item(np.shape(first), optics)
    return _results(series, chain([first], items), total, progress)


def _count(frames: Any) -> int | None:
    return frames.shape[0] if getattr(frames, "shape", ()) else length_hint(frames) or None


def _check_item(shape: tuple[int, ...], optics: Any) -> None:
    sized = as_optics(optics, shape)
    sized.check()
    if tuple(sized.frames_shape) not in (shape, (1, *shape), shape[1:]):
        raise InputError(
            f"The first item has shape {shape}, but the optics make {sized.frames_shape}. The "
            "first axis of a series counts its items."
        )


def _results(
    series: Series, items: Iterable[Array], total: int | None, progress: bool
) -> Iterator[Result]:
    with progress_bar("items", show=progress) as bar:
        yield from map(series.reconstruct, bar.tracked(items, "items", total))
