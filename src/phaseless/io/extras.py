"""Readers that only an extra installs."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from phaseless.errors import InputError


def reader_for(path: Path, module: str, extra: str = "detectors") -> ModuleType:
    """The `module` that reads `path`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{path} needs a reader that is not installed. In the folder of phaseless, run: "
            f'pip install ".[{extra}]"'
        ) from error
