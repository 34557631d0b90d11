"""Which scans a batch has."""

import glob
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile

from phaseless.errors import InputError
from phaseless.io import ArrayFile, Source, tables
from phaseless.io.formats import READERS
from phaseless.io.pictures import PICTURE_SUFFIXES, TIFF_SUFFIXES
from phaseless.io.series import images_in, is_series, natural_order
from phaseless.io.setup import Setup
from phaseless.jobs.probes import check_probe_source


def absolute(source: str | Path) -> str:
    """`FILE` or `FILE:NAME` as a worker in another directory needs it."""
    path, name = Source.parse(source)
    # Links keep their names, unless `..` must be followed through them.
    path = path.resolve() if ".." in path.parts else path.absolute()
    return str(path) if name is None else f"{path}:{name}"


def for_workers(setup: Setup) -> Setup:
    """With absolute paths, to files that are known to hold what they should."""
    check_probe_source(setup.probe)
    for role, source in setup.files.items():
        roles = (role, "field") if role == "start" else (role,)
        file = ArrayFile(source)
        if len(file.arrays) != 1 or file.name is not None:
            file.choose(*roles, ndim=1 if role == "distances" else None)
    paths: dict[str, Any] = {name: absolute(source) for name, source in setup.files.items()}
    return replace(setup, **paths)


def find_scans(
    sources: Iterable[str | Path],
    output: Path | None,
    side_files: Iterable[str | Path] = (),
    report: Callable[[str], object] = lambda note: None,
) -> list[str]:
    """Each scan once. Folders and globs leave out `side_files`, and the results in `output`.

    `report` is told of each folder whose data are passed over.
    """
    named = {Source.parse(source).path.resolve() for source in side_files}
    results = output and output.resolve()

    def is_other(path: Path) -> bool:
        path = path.resolve()
        return path in named or bool(results and path.is_relative_to(results) and _is_result(path))

    scans: list[str] = []
    seen: list[Path] = []
    for source in map(absolute, sources):
        paths = _in_each_folder(Path(source))
        found = (scan for path in paths for scan in _scans(path, is_other, seen))
        scans += list(map(str, found)) or [source]
    if not scans:
        raise InputError("There are no scans; name at least one.")
    used = {folder for scan in map(Path, scans) for folder in (scan, *scan.parents)}
    for folder in dict.fromkeys(seen):
        if folder not in used and _holds_data(folder, is_other):
            report(f"Passed over the folder {folder}. To reconstruct what it holds, name it too.")
    return list(dict.fromkeys(scans))


def _holds_data(folder: Path, is_other: Callable[[Path], bool]) -> bool:
    return any(_is_data(file) and not is_other(file) for file in folder.rglob("[!.]*"))


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in READERS.keys() - tables.SUFFIXES and not path.is_dir()


def _in_each_folder(path: Path) -> list[Path]:
    """`path` without the wildcards in its folders."""
    if path.parent.exists():
        return [path]
    folders = (Path(match) for match in sorted(glob.glob(str(path.parent))))  # noqa: PTH207
    return [one for folder in folders if (one := folder / path.name).exists() or is_series(one)]


def _scans(path: Path, is_other: Callable[[Path], bool], seen: list[Path]) -> list[Path]:
    """A folder or glob is one scan if it is mostly single frames; else it has several.

    The subfolders that are met on the way are added to `seen`.
    """
    if not is_series(path):
        return [path]
    images = set(images_in(path))
    matches = images.union(path.glob("*") if path.is_dir() else path.parent.glob(path.name))
    entries = [one for one in matches if one.name[0] != "." and not is_other(one)]
    entries.sort(key=natural_order)
    files, folders = list(filter(_is_data, entries)), list(filter(Path.is_dir, entries))
    seen += folders
    stacks = [file for file in files if file not in images or not _is_one_frame(file)]
    if len(files) <= 2 * len(stacks) and stacks:
        linked = {one for file in stacks for one in _others_read_with(file)}
        return [file for file in stacks if file.resolve() not in linked] or stacks[:1]
    # Frames, like run folders, share a name but for their numbers. Stray pictures seldom do.
    if _has_family(files) and not _has_family(folders):
        return [path]
    nested = [scan for one in folders for scan in _scans(one, is_other, seen)]
    is_scan = (not files or not scan.is_dir() or len(images_in(scan)) > 1 for scan in nested)
    return nested if any(is_scan) else [path] * bool(files)


def _has_family(paths: list[Path]) -> bool:
    return len({re.sub(r"[-+]?\d+", "", path.name) for path in paths}) < len(paths)


def _others_read_with(file: Path) -> set[Path]:
    return {one.resolve() for one in Source(file).files()} - {file.resolve()}


def _is_one_frame(image: Path) -> bool:
    """A damaged file counts as a scan, so that it is reported."""
    with suppress(Exception):
        if image.suffix.lower() == ".npy":
            return np.load(image, mmap_mode="r", allow_pickle=False).squeeze().ndim < 3
        if image.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(image, is_ome=False) as file:
                return len(file.series) == 1 and file.series[0].axes in ("YX", "YXS")
        if image.suffix.lower() in PICTURE_SUFFIXES:
            return True
        opened = ArrayFile(image)
        return not opened.names("intensities") and opened.pick().squeeze().ndim < 3
    return False


def _is_result(path: Path) -> bool:
    with suppress(OSError), h5py.File(path, "r") as file:
        return str(file.attrs.get("kind")) == "Result"
    return False
