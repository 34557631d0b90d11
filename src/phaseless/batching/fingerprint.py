"""A digest of all that decides a result.

It is taken of the arrays as they were read and not of the files, so it follows HDF5 links and side
files, and outlives a copy or a move.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from phaseless.errors import InputError


def fingerprint(value: Any) -> str:
    """The SHA-256 of arrays, numbers and text, nested in dataclasses, dicts and sequences."""
    digest = hashlib.sha256()
    for piece in _pieces(value):
        digest.update(f"{piece}\n".encode() if isinstance(piece, str) else piece)
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[str | memoryview]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif is_dataclass(value):
        yield type(value).__name__
        yield from _pieces({f.name: getattr(value, f.name) for f in fields(value) if f.init})
    elif isinstance(value, dict):
        yield from _pieces(sorted(value.items()))
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items"
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, float) and value.is_integer():
        yield repr(int(value))  # Python's bounds=(0, 1) are the command line's (0.0, 1.0)
    elif value is None or isinstance(value, str | int | float | complex):
        yield repr(value)
    else:
        raise InputError(
            f"A batch cannot tell whether a {type(value).__name__} has changed since the last run. "
            "Use phaseless's own priors and noise models, or call reconstruct for each scan."
        )
