"""Finished items, each in a file of its own until all make one stack.

A file appears whole or not at all, so a kill or a full disk loses only the item in hand. It is one
line of JSON, and then the item's images as little-endian floats.
"""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.records import replacing

KEPT = "Finished items are kept; run the same command again to resume."
_FLOAT = np.dtype("<f4")


@dataclass(frozen=True)
class Item:
    """What became of one item of a series.

    Attributes
    ----------
    name
        That of its file, or its place in the file.
    trusted, phase_error, doubts, notes, pixel_size
        As in its `Result`.
    planes, shape
        The names and the size of its images. It has none if it could not be reconstructed, and
        is then zero in the stack.
    fingerprint
        A digest of what was read.
    """

    name: str
    trusted: bool = False
    phase_error: float | None = None
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    pixel_size: float | None = None
    planes: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    fingerprint: str | None = None


@dataclass(frozen=True)
class Parts:
    """The folder is named after the settings, so no worker of an older run can write into it."""

    folder: Path

    @classmethod
    def beside(cls, output: Path, settings: str, *, force: bool) -> Self:
        """Those of a run that has this digest of its `settings`. `force` deletes any others."""
        folder = output.with_name(f".partial-{output.name}.items") / settings[:32]
        for other in set(folder.parent.glob("*")) - {folder}:
            if (count := len(cls(other).numbers())) and not force:
                raise InputError(
                    f"{folder.parent} holds {count} finished items of a run with other settings, "
                    "darks or flats. Give those again to resume it, or start afresh with "
                    "`force=True`."
                )
            shutil.rmtree(other, ignore_errors=True)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        return cls(folder)

    def numbers(self) -> set[int]:
        return {int(path.stem) for path in self.folder.glob("[0-9]*.item")}

    def has(self, number: int) -> bool:
        return self._path(number).exists()

    def write(self, number: int, item: Item, images: Mapping[str, NDArray[Any]]) -> None:
        shape = next((image.shape for image in images.values()), ())
        header = json.dumps(asdict(replace(item, planes=tuple(images), shape=shape)))
        try:
            with replacing(self._path(number), overwrite=True) as draft, draft.open("wb") as file:
                file.write(f"{header}\n".encode())
                for image in images.values():
                    file.write(np.ascontiguousarray(image, _FLOAT).data)
        except InputError as error:
            raise InputError(f"{error} {KEPT}") from error

    def item(self, number: int) -> Item | None:
        """None if its file is missing, or was cut short by a loss of power."""
        with suppress(OSError, ValueError, TypeError), self._path(number).open("rb") as file:
            values = json.loads(header := file.readline())
            values |= {name: tuple(one) for name, one in values.items() if isinstance(one, list)}
            item = Item(**values)
            size = len(header) + len(item.planes) * prod(item.shape) * _FLOAT.itemsize
            return item if file.seek(0, 2) == size else None
        return None

    def image(self, number: int, item: Item, plane: str) -> NDArray[np.float32]:
        count = prod(item.shape)
        with self._path(number).open("rb") as file:
            start = len(file.readline()) + item.planes.index(plane) * count * _FLOAT.itemsize
        return np.fromfile(self._path(number), _FLOAT, count, offset=start).reshape(item.shape)

    def discard(self, number: int) -> None:
        self._path(number).unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder.parent, ignore_errors=True)

    def _path(self, number: int) -> Path:
        return self.folder / f"{number}.item"
