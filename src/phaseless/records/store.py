"""The HDF5 form of frozen dataclasses.

Arrays and scalars are datasets; None is an empty dataset. Dataclasses, dicts, tuples and lists are
groups, told apart by the attribute ``kind``. Nothing is pickled, so reading runs no foreign code.
"""

import dataclasses
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import h5py

from phaseless._version import __version__
from phaseless.errors import InputError
from phaseless.records.arrays import unmasked
from phaseless.records.atomic import hdf5_in, replacing
from phaseless.records.sizes import check_size

FORMAT = "phaseless"
FORMAT_VERSION = 1

_KINDS: dict[str, type] = {}
_T = TypeVar("_T")


def storable(cls: type[_T]) -> type[_T]:
    """Register a dataclass, under its name, as something that files can hold.

    It is rebuilt by calling the class with its stored fields. A field that a file lacks takes its
    default, so fields can be added without a new format version. The fields that it lists in
    `kept_by_name` may hold a user's own code, of which a file keeps only the name of its type.
    """
    _KINDS[cls.__name__] = cls
    return cls


class Saveable:
    """Mixin that lets a `storable` dataclass be a file of its own."""

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write an HDF5 file that `phaseless.load` reads back.

        What cannot be stored is an error. Only a result's optics, noise model, method or denoiser
        may be code of your own: the file names its type, and it reads back as None.

        Parameters
        ----------
        path
            Ends in ``.h5`` or ``.hdf5``.
        overwrite
            Whether to replace an existing file.
        """
        kind = type(self).__name__
        if Path(path).suffix.lower() not in (".h5", ".hdf5"):
            raise InputError(f"A {kind} is saved as HDF5, so {path} must end in .h5 or .hdf5.")
        with (
            replacing(path, overwrite=overwrite) as draft,
            draft.open("wb") as raw,
            hdf5_in(raw) as file,
        ):
            file.attrs.update(
                format=FORMAT, format_version=FORMAT_VERSION, package_version=__version__, kind=kind
            )
            _write_fields(file, self._as_stored())

    def _as_stored(self) -> Self:
        return self


class Settings:
    """Mixin for a record of how a run was made. It opens even if today's checks would refuse it."""

    @classmethod
    def restored(cls, values: dict[str, Any]) -> Self:
        settings: Any = object.__new__(cls)
        vars(settings).update(values)  # the class has the defaults of the rest
        return cast(Self, settings)


def read(path: str | Path) -> Any:
    """Read a file written by `Saveable.save`. The kinds it holds must be registered already.

    Raises
    ------
    InputError
        If the file is missing, damaged, another program's, from a newer format version, or claims
        an absurd size.
    """
    try:
        with h5py.File(path, "r") as file:
            _check_format(file, path)
            _check_sizes(file, path)
            return _read(file)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the name.") from error
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: it is not a readable file.") from error
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        if Path(path).suffix.lower() in (".npz", ".mat", ".tif", ".tiff"):
            raise InputError(
                f"{path} holds only arrays. 'show' needs the .h5 result of 'reconstruct -o "
                "NAME.h5'; priors and phaseless.load need .h5 files too."
            ) from error
        raise InputError(
            f"Cannot read {path}: it is truncated, damaged or not an HDF5 file ({error})."
        ) from error


def _check_format(file: h5py.File, path: str | Path) -> None:
    if str(file.attrs.get("format")) != FORMAT:
        raise InputError(f"{path} is not a scan, result or prior saved by phaseless.")
    if (version := file.attrs["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but phaseless {__version__} reads only up to "
            f"{FORMAT_VERSION}. Upgrade phaseless."
        )


def _check_sizes(group: h5py.Group, path: str | Path) -> None:
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            _check_sizes(member, path)
        elif isinstance(member, h5py.Dataset) and member.shape is not None:
            check_size(f"By its header, '{name}' in {path}", member.shape, member.dtype.itemsize)


def _write_fields(group: h5py.Group, record: Any) -> None:
    for name in (field.name for field in dataclasses.fields(record) if field.init):
        value = getattr(record, name)
        is_foreign = value is not None and not _is_storable(value)
        if is_foreign and name in getattr(record, "kept_by_name", ()):
            _write(group, name, None)
            group[name].attrs["type"] = type(value).__name__
        else:
            _write(group, name, value)


def _is_storable(value: Any) -> bool:
    return _KINDS.get(type(value).__name__) is type(value)


def _write(parent: h5py.Group, name: str, value: Any) -> None:
    if value is None:
        parent[name] = h5py.Empty("f")
    elif isinstance(value, str):
        parent[name] = str(value)  # HDF5 has no type for NumPy's own strings.
    elif _is_storable(value):
        _write_fields(_new_group(parent, name, type(value).__name__), value)
    elif isinstance(value, dict):
        group = _new_group(parent, name, "dict")
        for key, member in value.items():
            if not isinstance(key, str) or "/" in key:
                raise InputError(f"Cannot save the key {key!r} of `{name}`. Use text without '/'.")
            _write(group, key, member)
    elif isinstance(value, tuple | list):
        group = _new_group(parent, name, "list" if isinstance(value, list) else "tuple")
        for index, item in enumerate(value):
            _write(group, str(index), item)
    else:
        parent[name] = unmasked(value, f"{parent.name}/{name}".lstrip("/"))


def _new_group(parent: h5py.Group, name: str, kind: str) -> h5py.Group:
    group = parent.create_group(name, track_order=True)
    group.attrs["kind"] = kind
    return group


def _read(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Dataset):
        return _read_dataset(node)
    kind = node.attrs["kind"]
    if kind == "dict":
        return {name: _read(member) for name, member in node.items()}
    if kind in ("tuple", "list"):
        items = [_read(node[str(index)]) for index in range(len(node))]
        return tuple(items) if kind == "tuple" else items
    if kind not in _KINDS:
        raise InputError(
            f"{node.file.filename} holds a {kind}, which phaseless {__version__} does not know. "
            "Upgrade phaseless."
        )
    cls = _KINDS[kind]
    names = [f.name for f in dataclasses.fields(cls) if f.init and f.name in node]
    values = {name: _read(node[name]) for name in names}
    return cls.restored(values) if issubclass(cls, Settings) else cls(**values)


def _read_dataset(dataset: h5py.Dataset) -> Any:
    if dataset.shape is None:
        return None
    if h5py.check_string_dtype(dataset.dtype):
        return dataset.asstr()[()]
    return dataset[()] if dataset.ndim else dataset[()].item()
