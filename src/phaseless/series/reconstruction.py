"""The call that reconstructs a series of arrays."""

from collections.abc import Iterable, Iterator
from inspect import signature
from itertools import chain, islice
from operator import length_hint
from typing import Any

import numpy as np

from phaseless.backend import Array, to_numpy
from phaseless.catalogue import DEFAULT_METHOD, method_from
from phaseless.checks.inputs import per_pixel
from phaseless.errors import InputError
from phaseless.methods import Method
from phaseless.optics import Optics, as_optics
from phaseless.pipeline import reconstruct
from phaseless.pipeline.series import Series
from phaseless.progress import progress_bar
from phaseless.records import Result
from phaseless.series.flats import MEDIAN, MOST_HELD, FittedFlat, median_flat


def reconstruct_series(
    frames: Iterable[Array],
    optics: Any,
    method: str | Method = DEFAULT_METHOD,
    *,
    flat: Array | str | None = None,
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
    flat : array or "median", optional
        As for `reconstruct`. With one more axis in front, it is a stack of flats, whose principal
        components are fitted to each item to follow a drifting beam. "median" is the median of
        the series, for objects that move; of an iterator, it is that of the first 25 items.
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
        For a bad setting, or if the first item does not fit the optics. That item is
        reconstructed at the call, and the others as they are asked for.
    """
    signature(reconstruct).bind(frames, optics, method, **keywords)
    settings = method_from(method)
    total, items = _count(frames), iter(frames)
    if not (ahead := list(islice(items, 1))):
        return iter(())
    sized = _sized(optics, np.shape(ahead[0]))
    dark, valid = (_known(keywords.get(name), name, ahead[0], sized) for name in ("dark", "valid"))
    fitted = None
    if isinstance(flat, str):
        if flat != MEDIAN:
            raise InputError(f"`flat=...` is an array or '{MEDIAN}', not {flat!r}.")
        source: Any = frames
        if not (total and hasattr(frames, "__getitem__")):
            source = ahead = [_copied(one) for one in chain(ahead, islice(items, MOST_HELD - 1))]
        flat = median_flat(lambda number: to_numpy(source[number]), _count(source) or 0, dark)
    elif flat is not None and _is_stack(np.shape(flat), np.shape(ahead[0]), sized):
        flats, shape = flat, sized.frames_shape
        fitted = FittedFlat.of(
            lambda n: to_numpy(flats[n]).reshape(shape), np.shape(flats)[0], dark
        )
        flat, fitted = fitted.mean, fitted if fitted.components and sized.is_bright_field else None
    series = Series(optics, settings, flat=flat, **keywords)

    def result(item: Array) -> Result:
        own = {} if fitted is None else {"flat": fitted.under(to_numpy(item), valid)}
        return series.reconstruct(item, **own)

    results = map(result, chain(ahead, items))
    with progress_bar("calibration", show=progress):
        first = next(results)  # now, since many settings can only be checked against an item
    return _shown(chain([first], results), total, progress)


def _count(frames: Any) -> int | None:
    return frames.shape[0] if getattr(frames, "shape", ()) else length_hint(frames) or None


def _copied(item: Array) -> Array:
    """A camera's iterator may fill one buffer again and again."""
    return item.copy() if isinstance(item, np.ndarray) else item


def _sized(optics: Any, shape: tuple[int, ...]) -> Optics:
    sized = as_optics(optics, shape)
    sized.check()
    if tuple(sized.frames_shape) not in (shape, (1, *shape), shape[1:]):
        raise InputError(
            f"The first item has shape {shape}, but the optics make {sized.frames_shape}. The "
            "first axis of a series counts its items."
        )
    return sized


def _known(values: Array | None, name: str, item: Array, optics: Optics) -> Array | None:
    shape = max(np.shape(item), tuple(optics.frames_shape), key=len)
    return None if values is None else per_pixel(values, name, shape)


def _is_stack(flat: tuple[int, ...], item: tuple[int, ...], optics: Optics) -> bool:
    """Whether a flat of this shape is several, and not one for each of an item's frames."""
    frames = tuple(optics.frames_shape)
    return flat not in (item, frames) and len(flat) > 2 and frames in (flat[1:], (1, *flat[1:]))


def _shown(results: Iterable[Result], total: int | None, progress: bool) -> Iterator[Result]:
    with progress_bar("items", show=progress) as bar:
        yield from bar.tracked(results, "items", total)
