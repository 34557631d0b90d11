"""HDF5 as detectors and NeXus write it: with links, virtual datasets and numbered parts."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  # registers the detectors' compression filters
import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.stored import Stored, joined

SUFFIXES = (".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".cxi")
_PART = re.compile(r"((?:.*/)?data)_(\d{6})")  # as Dectris numbers them


def read_hdf5(path: Path) -> dict[str, Stored]:
    arrays = {}
    with h5py.File(path, "r") as file:
        default = _default_group(file)
        for name, group, leaf in _members(file):
            if (item := group.get(leaf)) is None:
                if isinstance(link := group.get(leaf, getlink=True), h5py.ExternalLink):
                    refuse = partial(_refuse, f"{path}:{name}", link.filename, link.path)
                    arrays[name] = Stored((), np.dtype(float), refuse, is_missing=True)
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                is_signal = _text(group, "signal") == leaf or _text(item, "signal") == "1"
                arrays[name] = Stored(
                    item.shape,
                    joined(np.empty(0, item.dtype)).dtype,
                    partial(_read, path, name),
                    _text(item, "units"),
                    rank=(is_signal and item.ndim > 1) * (1 + (group == default)),
                    identity=hash(item.id),
                )
    return arrays | dict(_joined_parts(arrays, path))


def linked_files(path: Path) -> Iterator[Path]:
    """The other files that hold some of this one's data."""
    with h5py.File(path, "r") as file:
        for _, group, leaf in _members(file):
            if (item := group.get(leaf)) is not None:
                yield Path(item.file.filename)
                if isinstance(item, h5py.Dataset):
                    yield from (source for source, _ in _sources(item))


def _members(
    group: h5py.Group, prefix: str = "", above: tuple[h5py.Group, ...] = ()
) -> Iterator[tuple[str, h5py.Group, str]]:
    """Each link's full name, its group and its own name. Links to groups are followed."""
    for leaf in group:
        yield prefix + leaf, group, leaf
        if isinstance(item := group.get(leaf), h5py.Group) and item not in (*above, group):
            yield from _members(item, f"{prefix}{leaf}/", (*above, group))


def _default_group(group: h5py.Group, depth: int = 3) -> h5py.Group:
    member = group.get(_text(group, "default") or "-")
    return _default_group(member, depth - 1) if depth and isinstance(member, h5py.Group) else group


def _text(item: h5py.HLObject, attribute: str) -> str | None:
    if (values := np.ravel(item.attrs.get(attribute, ()))).size != 1:
        return None
    return os.fsdecode(values[0]) if isinstance(values[0], bytes) else str(values[0])


def _sources(dataset: h5py.Dataset, depth: int = 8) -> Iterator[tuple[Path, str | None]]:
    """The files that a dataset draws on, each with the name of a dataset that it lacks, if any."""
    own = Path(dataset.file.filename)
    yield from ((Path(name), None) for name, _, _ in dataset.external or ())
    mapped = dataset.virtual_sources() if dataset.is_virtual and depth else ()
    for name, member in dict.fromkeys((one.file_name, one.dset_name) for one in mapped):
        # The places where HDF5 itself looks.
        places = (
            [own] if name == "." else [own.parent / name, Path(name), own.parent / Path(name).name]
        )
        if (path := next((one for one in places if one.is_file()), None)) is None:
            yield places[0], member
            continue
        with h5py.File(path, "r") as file:
            if not isinstance(source := file.get(member), h5py.Dataset):
                yield path, member
                continue
            yield from ((path, None), (Path(source.file.filename), None))
            yield from _sources(source, depth - 1)


def _read(path: Path, name: str) -> NDArray[Any]:
    with h5py.File(path, "r") as file:
        for source, lacking in _sources(file[name]):
            if lacking is not None:  # HDF5 would fill in zeros
                _refuse(f"{path}:{name}", source, lacking)
        return joined(np.asarray(file[name][()]))


def _refuse(subject: str, file: str | Path, member: str) -> None:
    raise InputError(f"{subject} needs '{member}' from {file}, which is missing. Put it back.")


def _joined_parts(arrays: dict[str, Stored], path: Path) -> Iterator[tuple[str, Stored]]:
    families: dict[str, dict[int, Stored]] = defaultdict(dict)
    for name, array in arrays.items():
        if match := _PART.fullmatch(name):
            families[match[1]][int(match[2])] = array
    for name, numbered in families.items():
        parts = [numbered[number] for number in sorted(numbered)]
        if name in arrays or any(len(part.shape) != 3 for part in parts if not part.is_missing):
            continue
        if lacking := set(range(min(1, *numbered), max(numbered))) - set(numbered):
            raise InputError(f"{path} lacks {name}_{min(lacking):06d}, a part of its frames.")
        whole = next((part for part in parts if part.is_missing), None) or Stored(
            (sum(part.shape[0] for part in parts), *parts[0].shape[1:]),
            parts[0].dtype,
            partial(_concatenated, parts),
        )
        yield name, replace(whole, rank=3)


def _concatenated(parts: list[Stored]) -> NDArray[Any]:
    return np.concatenate([part.read() for part in parts])
