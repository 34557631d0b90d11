"""Find the wanted array in a file: by `FILE:NAME`, by its usual name, or as the only candidate."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io import hdf5, ome, pictures, tiff
from phaseless.io.channels import stacked
from phaseless.io.formats import READERS, check_sizes
from phaseless.io.series import Series, find_series, images_in, is_series
from phaseless.io.stored import SIGNAL, WHOLE, Stored
from phaseless.records.sizes import check_size, shape_text

# An array with one of these names is never taken for something else.
_ROLES = (
    *("intensities", "masks", "valid", "truth", "dark", "flat"),
    *("support", "empty", "start", "probe", "positions", "directions", "pixel_mask"),
)


class Source(NamedTuple):
    """A file and, optionally, the name of one array in it."""

    path: Path
    name: str | None = None

    @classmethod
    def parse(cls, text: str | Path) -> Self:
        """Split `FILE:NAME`. Only a colon after a known suffix counts, so `C:\\a.mat` is a path."""
        suffixes = "|".join(map(re.escape, READERS))
        match = re.fullmatch(rf"(.+(?:{suffixes})):(.+)", str(text), re.IGNORECASE)
        if match and not Path(text).exists():
            return cls(Path(match[1]).expanduser(), match[2].lstrip("/"))
        return cls(Path(text).expanduser())

    def files(self) -> list[Path]:
        """The files that may be read: those that are named, and those that they link to."""
        files = images_in(self.path) if is_series(self.path) else [self.path]
        with suppress(Exception):  # reading it will say what is wrong with it
            if self.path.suffix.lower() in hdf5.SUFFIXES:
                files.extend(hdf5.linked_files(self.path))
            elif self.path.suffix.lower() in pictures.TIFF_SUFFIXES:
                files.extend(ome.ome_files(self.path))
        return files


class ArrayFile:
    """The numeric arrays in the file that `FILE` or `FILE:NAME` names.

    A folder or glob of images is a file of one array, their stack, and has a `series`.
    A file of an OME set that `is_alone` gives only its own pages. An `ArrayFile` as the
    `source` is not read again.
    """

    def __init__(self, source: "str | Path | ArrayFile", *, is_alone: bool = False) -> None:
        if isinstance(source, ArrayFile):
            vars(self).update(vars(source))
            return
        self.path, self.name = Source.parse(source)
        self.suffix = self.path.suffix.lower()
        self.series: Series | None = None
        stored: Mapping[str, Stored]
        with reading(self.path, self.suffix):
            if is_series(self.path):
                self.series = find_series(self.path)
                self.suffix = self.series.files[0].suffix.lower()
        with reading(self.path, self.suffix):
            if self.series:
                stored = _stacked(self.series.files)
            elif not self.path.exists():
                raise InputError(f"{self.path} does not exist.")
            elif self.suffix not in READERS:
                raise InputError(f"Cannot read {self.path}: use one of {', '.join(READERS)}.")
            elif is_alone and self.suffix in pictures.TIFF_SUFFIXES:
                stored = tiff.read_tiff(self.path, is_alone=True)
            else:
                stored = READERS[self.suffix](self.path)
        self.arrays = {name: a for name, a in stored.items() if a.dtype.kind in "biufc"}

    @classmethod
    def of(cls, path: Path, arrays: Mapping[str, Stored], name: str) -> Self:
        """As `FILE:NAME` would be if the file at `path` held just these `arrays`."""
        file = object.__new__(cls)
        file.path, file.name, file.suffix = path, name, path.suffix.lower()
        file.series, file.arrays = None, dict(arrays)
        return file

    def pick(self, *roles: str, ndim: int | None = None) -> NDArray[Any]:
        """The values of the array that `choose` names."""
        return self.load(self.choose(*roles, ndim=ndim))

    def choose(self, *roles: str, ndim: int | None = None) -> str:
        """The array that was asked for, or one named after a role, or else the only candidate.

        Of several, those count that have `ndim` axes, and then those that the file marks.
        """
        if self.name is not None:
            if self.name not in self.arrays:
                self._refuse_missing(lambda name: f"{self.name}/".startswith(f"{name}/"))
                raise InputError(f"{self.path} has no array '{self.name}'. {self.listing()}")
            return self.name
        for role in roles:
            if (name := self.only(role)) is not None:
                return name

        axes = {name: sum(n > 1 for n in a.shape) for name, a in self.arrays.items()}
        least = min(ndim or 2, 2)
        names = [name for name in axes if axes[name] >= least and _leaf(name) not in _ROLES]
        names = [name for name in names if ndim in (axes[name], min(axes[name], 3))] or names
        # What marks the frames says nothing of a dark frame or a mask.
        lowest = SIGNAL if roles[:1] in ((), ("intensities",)) else WHOLE
        ranks = {name: a.rank * (a.rank >= lowest) for name, a in self.arrays.items()}
        highest = max((ranks[name] for name in names), default=0)
        self._refuse_missing(
            lambda name: (
                ranks[name] >= max(highest, 1) or not names or (not highest and _is_data(name))
            )
        )
        names = self._distinct([name for name in names if ranks[name] == highest])
        if len(axes) == 1 and (not roles or "table" in axes):
            names = list(axes)
        if len(names) != 1:
            raise InputError(
                f"It is unclear which array in {self.path} to read"
                f"{f' as the {roles[0]}' if roles else ''}; "
                f"name one as {self.path}:NAME. {self.listing()}"
            )
        return names[0]

    def _refuse_missing(self, matters: Callable[[str], bool]) -> None:
        """The array that is wanted may be one that lies in a missing file."""
        for name, array in self.arrays.items():
            if array.is_missing and matters(name):
                array.read()

    def _distinct(self, names: list[str]) -> list[str]:
        return list({self.arrays[name].identity or name: name for name in names}.values())

    def at(self, name: str) -> Self:
        """The same file, as `FILE:NAME` would give it."""
        file = copy(self)
        file.name = name
        return file

    def without_responses(self) -> Self:
        """The same file, whose pictures give their levels as they are stored."""
        file = copy(self)
        file.arrays = {name: replace(one, responses=()) for name, one in self.arrays.items()}
        return file

    def names(self, role: str) -> list[str]:
        """The nearest arrays called `role`. Beside `FILE:run2/frames`, that is `run2`'s own."""
        names = [name for name in self.arrays if _leaf(name) == role]
        if self.name is None:
            return names
        for group in (_group(self.name), ""):
            if near := [name for name in names if _group(name) == group]:
                return near
        # Instruments keep their setup in a group apart from the frames.
        return [
            n
            for n in names
            if role in ("masks", "valid", "pixel_mask") and not self.of_another_run(n)
        ]

    def of_another_run(self, name: str) -> bool:
        """Whether `name` lies beside a namesake of the array asked for, and so belongs to that."""
        return (
            self.name is not None
            and _group(name) not in ("", _group(self.name))
            and any(
                _group(other) == _group(name) and _leaf(other) == _leaf(self.name)
                for other in self.arrays
            )
        )

    def find(self, role: str) -> NDArray[Any] | None:
        """The values of the array that `only` names, if any."""
        return None if (name := self.only(role)) is None else self.load(name)

    def only(self, role: str) -> str | None:
        """The one array that `names` gives, if any."""
        names = self._distinct(self.names(role))
        if len(names) > 1:
            raise InputError(
                f"It is unclear which array in {self.path} to read as the {role}; "
                f"name one as {self.path}:NAME. {self.listing()}"
            )
        return names[0] if names else None

    def unit(self, name: str) -> str | None:
        """The unit that the file states for the array with this full name."""
        return self.arrays[name].unit

    def listing(self) -> str:
        """A sentence that lists the arrays with their shapes."""
        items = [f"{name} ({shape_text(a.shape)})" for name, a in sorted(self.arrays.items())]
        return f"It holds {', '.join(items) or 'no numeric arrays'}."

    def load(self, name: str) -> NDArray[Any]:
        """The values of the array with this full name."""
        check_sizes(self.path, {name: self.arrays[name]})
        with reading(self.path, self.suffix):
            array = np.asarray(self.arrays[name].read())
        if array.size == 0:
            raise InputError(f"The array '{name}' in {self.path} is empty.")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


@contextmanager
def reading(path: Path, suffix: str) -> Iterator[None]:
    """Whatever goes wrong in the block is a fault of the file, whose format has this `suffix`."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: permission denied.") from error
    except Exception as error:  # parsers meet a damaged file with errors of every type
        raise InputError(
            f"Cannot read {path}: it is truncated, damaged or not a {suffix} file "
            f"of plain arrays ({error})."
        ) from error


def read_array(source: str | Path) -> NDArray[Any]:
    """Read the array `FILE:NAME`, or the only one in `FILE`, with its axes as they were saved."""
    return ArrayFile(source).pick()


def _stacked(files: list[Path]) -> dict[str, Stored]:
    """The files' images as `frames`, and any lengths that the first one has beside its own."""
    if files[0].suffix.lower() in pictures.TIFF_SUFFIXES:
        ome.check_ome_set(files[0])
    opened = ArrayFile(files[0], is_alone=True)
    first = _one_image(opened)
    check_size(f"The stack in {files[0].parent}", (len(files), *first.shape), first.dtype.itemsize)
    images = [first, *(_one_image(ArrayFile(file, is_alone=True)) for file in files[1:])]
    for file, image in zip(files, images, strict=True):
        if image.grey_shape != first.grey_shape:
            raise InputError(
                f"{file} is {shape_text(image.grey_shape)}, "
                f"but {files[0]} is {shape_text(first.grey_shape)}."
            )
    shared = {
        name: opened.arrays[name] for name in ("pixel_size", "wavelength") if name in opened.arrays
    }
    return {"frames": stacked(images)} | shared


def _one_image(file: ArrayFile) -> Stored:
    stored, levels = file.arrays[name := file.choose()], file.load(name).squeeze()
    image = Stored.of(levels, colour_axis=stored.colour_axis, responses=stored.responses)
    if len(image.grey_shape) != 2:
        raise InputError(f"{file.path} is {shape_text(image.shape)}, not one image.")
    return image


def _is_data(name: str) -> bool:
    return bool(re.search("data|frame|image|count|raw|entry|scan|run", _leaf(name)))


def _leaf(name: str) -> str:
    return name.removeprefix(_group(name)).lower()


def _group(name: str) -> str:
    """What precedes an array's own name: its HDF5 group or MATLAB struct."""
    return name[: max(name.rfind("/"), name.rfind(".")) + 1]
