"""Which files a series has, and which reader finds its items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phaseless.batching.finding import absolute, find_scans
from phaseless.io import ArrayFile, Source
from phaseless.io.items import Items, array_items, file_items, mapped_npy
from phaseless.io.nxtomo import nxtomo_frames, nxtomo_items
from phaseless.io.ome_zarr import is_zarr, zarr_items
from phaseless.io.pictures import TIFF_SUFFIXES
from phaseless.io.series import find_series, is_series
from phaseless.io.tiff_items import tiff_items


def find_sources(
    source: str | Path,
    side_files: Iterable[str | Path] = (),
    report: Callable[[str], object] = lambda note: None,
) -> list[str]:
    """One file that holds the whole series, or one file or folder for each item."""
    path = Path(whole := absolute(source))
    if is_zarr(path) or not is_series(path):
        return [whole]
    if (scans := find_scans([whole], None, side_files, report)) != [whole]:
        return scans
    frames = find_series(path)
    report(f"Taking the files of {source} {frames.describe()}.")
    return list(map(str, frames.files))


@contextmanager
def opened(
    sources: Sequence[str], frame_axis: int | None, role: str = "intensities"
) -> Iterator[Items]:
    """The items of what `find_sources` has found. `role` is their array's usual name."""
    path, name = Source.parse(sources[0])
    if is_zarr(path) and len(sources) == 1:
        yield zarr_items(path)
    elif len(sources) > 1 or path.is_dir():
        yield file_items(sources)
    elif path.suffix.lower() in TIFF_SUFFIXES and path.exists():
        with tiff_items(path, name) as items:
            yield items
    elif path.suffix.lower() == ".npy" and path.exists():
        yield array_items(mapped_npy(path), frame_axis, role)
    elif frames := nxtomo_frames(file := ArrayFile(sources[0])):
        yield nxtomo_items(file, frames)
    else:
        yield array_items(file, frame_axis, role)
