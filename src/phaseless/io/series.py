"""The files of a folder or glob that hold one frame each."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from phaseless.errors import InputError
from phaseless.io.detectors import DETECTOR_SUFFIXES
from phaseless.io.name_order import in_order
from phaseless.io.names import family
from phaseless.io.pictures import PICTURE_SUFFIXES

_SUFFIXES = (*PICTURE_SUFFIXES, ".npy", ".mat", *DETECTOR_SUFFIXES)
_NUMBER = re.compile(r"(\d+)")


class Series(NamedTuple):
    """The frames' files in their order, and the images beside them that are not frames."""

    files: list[Path]
    strays: list[Path]

    def describe(self) -> str:
        """A clause that lets the user check the order."""
        names = [file.name for file in self.files]
        order = ", ".join(names if len(names) <= 12 else [*names[:3], "...", names[-1]])
        strays = ", ".join(file.name for file in self.strays)
        return f"in the order {order}" + f"; left out {strays}" * bool(strays)


def is_series(path: Path) -> bool:
    """Whether `path` is a folder or a glob."""
    return path.is_dir() or (bool(re.search(r"[*?[]", path.name)) and not path.exists())


def images_in(path: Path) -> list[Path]:
    """Every image of a folder or glob, in any letter case, with `f2` before `f10`."""
    folder, pattern = (path, "*") if path.is_dir() else (path.parent, path.name.lower())
    images = (
        file
        for file in folder.glob("[!.]*")  # macOS leaves a hidden ._twin beside each file
        if fnmatchcase(file.name.lower(), pattern) and file.suffix.lower() in _SUFFIXES
    )
    return sorted(images, key=natural_order)


def find_series(path: Path) -> Series:
    """A glob's numbered images, or the one family of names in a folder that differ by number."""
    images = images_in(path)
    if not images:
        fault = "holds no" if path.is_dir() else "does not exist, and matches no"
        raise InputError(f"{path} {fault} frames ({', '.join(_SUFFIXES)}).")
    files = [file for file in images if _NUMBER.search(file.stem)] or images
    if path.is_dir():
        families = defaultdict(list)
        for file in files:
            families[family(file) + file.suffix.lower().replace(".tiff", ".tif")].append(file)
        candidates = [name for name in families if len(families[name]) > 1] or list(families)
        if len(candidates) > 1:
            globs = " or ".join(f"'{path / name}'" for name in candidates)
            raise InputError(f"It is unclear which files in {path} are the frames; give {globs}.")
        files = families[candidates[0]]
    return Series(in_order(files), sorted(set(images) - set(files)))


def natural_order(file: Path) -> list[str | int]:
    """A key that sorts `f2` before `f10`."""
    parts = _NUMBER.split(file.stem.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
