"""HDF5 as detectors and NeXus write it: with links, virtual datasets and numbered parts."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import h5py
import hdf5plugin  # noqa: F401  # registers the detectors' compression filters
import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.stored import DEFAULT, SIGNAL, WHOLE, Index, Stored, joined

SUFFIXES = (".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".cxi", ".emd", ".hspy")
_PART = re.compile(r"((?:.*/)?data)_(\d{6})")  # as Dectris numbers them


def read_hdf5(path: Path) -> dict[str, Stored]:
    arrays = {}
    with h5py.File(path, "r") as file:
        default = _default_group(file)
        for name, group, leaf in _members(file):
            rank = (_text(group, "signal") == leaf) * (DEFAULT if group == default else SIGNAL)
            if (item := group.get(leaf)) is None:
                if isinstance(link := group.get(leaf, getlink=True), h5py.ExternalLink):
                    refuse = partial(_refuse, f"{path}:{name}", link.filename, link.path)
                    rank = DEFAULT if _text(group, "default") == leaf else rank
                    arrays[name] = Stored((), np.dtype(float), refuse, rank=rank, is_missing=True)
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                arrays[name] = Stored(
                    item.shape,
                    joined(np.empty(0, item.dtype)).dtype,
                    partial(_read, path, name),
                    _text(item, "units"),
                    rank or SIGNAL * (_text(item, "signal") == "1"),
                    hash(item.id),
                    read_part=partial(_read, path, name),
                )
    return arrays | dict(_joined_parts(arrays, path))


def linked_files(path: Path) -> set[Path]:
    """This file and all that it leads to, by any number of links."""
    found, waiting = set(), [path]
    while waiting:
        if (own := waiting.pop().resolve()) in found or not own.is_file():
            continue
        found.add(own)
        with suppress(OSError), h5py.File(own, "r") as file:  # a damaged one leads nowhere
            for _, group, leaf in _members(file):
                holder = Path(group.file.filename)
                if isinstance(link := group.get(leaf, getlink=True), h5py.ExternalLink):
                    waiting += _places(link.filename, holder)
                elif isinstance(item := group.get(leaf), h5py.Dataset):
                    names = [one.file_name for one in _mappings(item)]
                    names += [name for name, _, _ in item.external or ()]
                    waiting += [one for name in set(names) for one in _places(name, holder)]
    return found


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


def _mappings(dataset: h5py.Dataset) -> list[Any]:
    return list(dataset.virtual_sources()) if dataset.is_virtual else []


def _places(name: str, holder: Path) -> list[Path]:
    """The files that HDF5 would take for `name`, which may have a counter, %b."""
    places = (
        [holder]
        if name == "."
        else [holder.parent / name, Path(name), holder.parent / Path(name).name]
    )
    patterns = (glob.escape(str(place)).replace("%b", "[0-9]*") for place in places)
    return [Path(match) for pattern in patterns for match in sorted(glob.glob(pattern))]  # noqa: PTH207


def _check_sources(dataset: h5py.Dataset, subject: str, depth: int = 8, number: Any = None) -> None:
    """Refuse a virtual dataset in which HDF5 would fill in zeros; or only its row `number`."""
    for one in _mappings(dataset) if depth else ():
        bounds = None if number is None else one.vspace.get_select_bounds()
        if bounds and not bounds[0][0] <= number <= bounds[1][0]:
            continue
        if not (places := _places(one.file_name, Path(dataset.file.filename))):
            _refuse(subject, one.file_name, one.dset_name)
        with h5py.File(places[0], "r") as file:
            if not isinstance(source := file.get(one.dset_name.replace("%b", "0")), h5py.Dataset):
                _refuse(subject, places[0], one.dset_name)
            with suppress(RuntimeError, ValueError):  # an unlimited selection has no size
                if source.size < one.vspace.get_select_npoints():
                    raise OSError(f"{places[0]} holds less than {subject} takes from it")
            _check_sources(source, subject, depth - 1)


def _read(path: Path, name: str, index: Index = ()) -> NDArray[Any]:
    with h5py.File(path, "r") as file:
        _check_sources(file[name], f"{path}:{name}", number=index[0] if len(index) == 1 else None)
        return joined(np.asarray(file[name][index]))


def _refuse(subject: str, file: str | Path, member: str) -> NoReturn:
    raise InputError(f"{subject} needs '{member}' from {file}, which is missing. Put it back.")


def _joined_parts(arrays: dict[str, Stored], path: Path) -> Iterator[tuple[str, Stored]]:
    families: dict[str, dict[int, Stored]] = defaultdict(dict)
    for name, array in arrays.items():
        if match := _PART.fullmatch(name):
            families[match[1]][int(match[2])] = array
    for name, numbered in families.items():
        parts = [numbered[number] for number in sorted(numbered)]
        if name in arrays:  # a virtual dataset that joins them
            yield name, replace(arrays[name], rank=WHOLE)
        if name in arrays or any(len(part.shape) != 3 for part in parts if not part.is_missing):
            continue
        if lacking := set(range(min(1, *numbered), max(numbered))) - set(numbered):
            raise InputError(f"{path} lacks {name}_{min(lacking):06d}, a part of its frames.")
        whole = next((part for part in parts if part.is_missing), None) or Stored(
            (sum(part.shape[0] for part in parts), *parts[0].shape[1:]),
            parts[0].dtype,
            partial(_concatenated, parts),
            read_part=partial(_frame_among, parts),
        )
        yield name, replace(whole, rank=WHOLE)


def _concatenated(parts: list[Stored]) -> NDArray[Any]:
    return np.concatenate([part.read() for part in parts])


def _frame_among(parts: list[Stored], index: Index) -> NDArray[Any]:
    if not isinstance(number := index[0], int):
        return _concatenated(parts)[index]
    for part in parts:
        if number < part.shape[0]:
            break
        number -= part.shape[0]
    return part.part(0, number).read()
