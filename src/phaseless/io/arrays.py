"""Find the wanted array in a file: by `FILE:NAME`, by its usual name, or as the only candidate."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.formats import READERS, Stored, check_sizes
from phaseless.io.series import Series, find_series, images_in, is_series
from phaseless.records.sizes import check_size, shape_text

# An array with one of these names is never taken for something else.
_ROLES = (
    *("intensities", "masks", "valid", "truth", "dark", "flat"),
    *("support", "empty", "start", "probe", "positions"),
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
        """The files that may be read: the one that is named, or the images of a folder or glob."""
        return images_in(self.path) if is_series(self.path) else [self.path]


class ArrayFile:
    """The numeric arrays in the file that `FILE` or `FILE:NAME` names.

    A folder or glob of images is a file of one array, their stack, and has a `series`.
    """

    def __init__(self, source: str | Path) -> None:
        self.path, self.name = Source.parse(source)
        self.suffix = self.path.suffix.lower()
        self.series: Series | None = None
        stored: Mapping[str, Stored]
        with self._reading():
            if is_series(self.path):
                self.series = find_series(self.path)
                self.suffix = self.series.files[0].suffix.lower()
                stored = {"frames": _stacked(self.series.files)}
            elif not self.path.exists():
                raise InputError(f"{self.path} does not exist.")
            elif self.suffix not in READERS:
                raise InputError(f"Cannot read {self.path}: use one of {', '.join(READERS)}.")
            else:
                stored = READERS[self.suffix](self.path)
        self.arrays = {name: a for name, a in stored.items() if a.dtype.kind in "biufc"}

    def pick(self, *roles: str, ndim: int | None = None) -> NDArray[Any]:
        """The array that was asked for, or one named after a role, or else the only candidate.

        Among several candidates, the only one with `ndim` axes is taken.
        """
        if self.name is not None:
            if self.name not in self.arrays:
                raise InputError(f"{self.path} has no array '{self.name}'. {self.listing()}")
            return self.load(self.name)
        for role in roles:
            if (array := self.find(role)) is not None:
                return array

        axes = {name: sum(n > 1 for n in a.shape) for name, a in self.arrays.items()}
        names = [name for name in axes if axes[name] >= 2 and _leaf(name) not in _ROLES]
        names = [name for name in names if axes[name] == ndim] or names
        if not roles and len(axes) == 1:
            names = list(axes)
        if len(names) != 1:
            raise InputError(
                f"It is unclear which array in {self.path} to read"
                f"{f' as the {roles[0]}' if roles else ''}; "
                f"name one as {self.path}:NAME. {self.listing()}"
            )
        return self.load(names[0])

    def at(self, name: str) -> Self:
        """The same file, as `FILE:NAME` would give it."""
        file = copy(self)
        file.name = name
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
        return [n for n in names if role in ("masks", "valid") and not self.of_another_run(n)]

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
        """The one array that `names` gives, if any."""
        names = self.names(role)
        if len(names) > 1:
            raise InputError(
                f"It is unclear which array in {self.path} to read as the {role}; "
                f"name one as {self.path}:NAME. {self.listing()}"
            )
        return self.load(names[0]) if names else None

    def unit(self, name: str) -> str | None:
        """The unit that the file states for the array with this full name."""
        return getattr(self.arrays[name], "unit", None)

    def listing(self) -> str:
        """A sentence that lists the arrays with their shapes."""
        items = [f"{name} ({shape_text(a.shape)})" for name, a in sorted(self.arrays.items())]
        return f"It holds {', '.join(items) or 'no numeric arrays'}."

    def load(self, name: str) -> NDArray[Any]:
        """The values of the array with this full name."""
        check_sizes(self.path, {name: self.arrays[name]})
        with self._reading():
            array = np.asarray(self.arrays[name])
        if array.size == 0:
            raise InputError(f"The array '{name}' in {self.path} is empty.")
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except PermissionError as error:
            raise InputError(f"Cannot read {self.path}: permission denied.") from error
        except Exception as error:  # parsers meet a damaged file with errors of every type
            raise InputError(
                f"Cannot read {self.path}: it is truncated, damaged or not a {self.suffix} file "
                f"of plain arrays ({error})."
            ) from error


def read_array(source: str | Path) -> NDArray[Any]:
    """Read the array `FILE:NAME`, or the only one in `FILE`, with its axes as they were saved."""
    return ArrayFile(source).pick()


def _stacked(files: list[Path]) -> NDArray[Any]:
    first = read_array(files[0]).squeeze()
    check_size(f"The stack in {files[0].parent}", (len(files), *first.shape), first.itemsize)
    frames = [first, *(read_array(file).squeeze() for file in files[1:])]
    for file, frame in zip(files, frames, strict=True):
        if frame.ndim != 2:
            raise InputError(f"{file} is {shape_text(frame.shape)}, not one grey image.")
        if frame.shape != first.shape:
            raise InputError(
                f"{file} is {shape_text(frame.shape)}, but {files[0]} is {shape_text(first.shape)}."
            )
    return np.stack(frames)


def _leaf(name: str) -> str:
    return name.removeprefix(_group(name)).lower()


def _group(name: str) -> str:
    """What precedes an array's own name: its HDF5 group or MATLAB struct."""
    return name[: max(name.rfind("/"), name.rfind(".")) + 1]
