"""Read a prior: one that phaseless learned, or another program's dictionary."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from phaseless.errors import InputError
from phaseless.io.arrays import ArrayFile
from phaseless.io.records import is_record
from phaseless.loading import load
from phaseless.priors import Dictionary
from phaseless.records import Result, Scan


def read_prior(source: str | Path, *, report: Callable[[str], object] = lambda note: None) -> Any:
    """Read a prior file, a result's prior, or an array of `(patch², atoms)` as a `Dictionary`.

    The patches of a `.mat` file are taken as flattened column by column, all others row by row.
    """
    file = ArrayFile(source)
    if file.name is None and is_record(file):
        if isinstance(prior := load(file.path), Result) and prior.prior is not None:
            report(f"Took the prior of the result {file.path}.")
            return prior.prior
        if isinstance(prior, Scan | Result):
            raise InputError(
                f"{file.path} holds a {type(prior).__name__.lower()}, not a prior; "
                "make one with 'phaseless learn'."
            )
        return prior

    dictionary = Dictionary(file.pick("dictionary", "atoms", "d"))
    side, order = dictionary.patch, "row by row"
    if file.suffix == ".mat":
        patches = dictionary.atoms.reshape(side, side, -1).swapaxes(0, 1)
        dictionary, order = Dictionary(patches.reshape(side**2, -1)), "column by column"
    count = dictionary.atoms.shape[1]
    report(f"Read {count} atoms of {side}x{side} from {file.path}, flattened {order}.")
    return dictionary
