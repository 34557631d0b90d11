"""Objects to simulate or to learn from, each named as a built-in one or as a file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from phaseless import objects
from phaseless.errors import InputError
from phaseless.io.fields import Part, read_field, read_fields

_DEFAULT_SHAPE = (100, 100)


def read_object(
    source: str, shape: tuple[int, int] | None, *, real: Part, report: Callable[[str], object]
) -> NDArray[Any]:
    """One complex field. `real` and `report` are as for `read_field`."""
    if _is_file(source):
        if shape is not None:
            raise InputError("`shape=...` is for built-in objects; a file's image keeps its size.")
        return read_field(source, real=real, report=report)
    return _built_in(source, shape or _DEFAULT_SHAPE)


def read_examples(
    sources: Iterable[str], *, real: Part, frame_axis: int | None, report: Callable[[str], object]
) -> list[NDArray[Any]]:
    """Every image of `sources`, for `phaseless.learn`. The keywords are as for `read_fields`."""
    fields: list[NDArray[Any]] = []
    for source in sources:
        if _is_file(source):
            fields.extend(read_fields(source, real=real, frame_axis=frame_axis, report=report))
        else:
            fields.append(_built_in(source, _DEFAULT_SHAPE))
    if real == "amplitude" and not any(field.imag.any() for field in fields):
        return [field.real for field in fields]  # a run with bounds needs a real prior
    return fields


def _built_in(name: str, shape: tuple[int, int]) -> NDArray[Any]:
    try:
        return objects.field(name, shape)
    except InputError as error:
        raise InputError(f"{error} Or give a file, with its suffix.") from error


def _is_file(source: str) -> bool:
    return bool(Path(source).suffix) or Path(source).is_dir() or "*" in source
