"""Read back whatever phaseless saved."""

import importlib
from pathlib import Path
from typing import Any

from phaseless import records


def load(path: str | Path) -> Any:
    """Read a scan, a result or a prior from the file that its ``save`` wrote.

    Raises
    ------
    InputError
        If the file is missing, damaged, another program's, or from a newer format version.
    """
    # Importing a layer registers the kinds of object that it can put in a file.
    for layer in ("instruments", "noise", "priors", "methods"):
        importlib.import_module(f"phaseless.{layer}")
    return records.read(path)
