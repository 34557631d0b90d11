"""Write a file whole or not at all."""

import io
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import h5py

from phaseless.errors import InputError
from phaseless.records.termination import unwound_on_termination


def check_output(path: str | Path, *, overwrite: bool) -> None:
    """Refuse an output path that cannot be written, before the work that would fill it.

    Raises
    ------
    InputError
        If `path` is a folder, exists without `overwrite`, or lies in a folder that is missing or
        cannot be written.
    """
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if os.path.lexists(path) and not overwrite:
            raise _taken(path)
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist. Create it first.")
        # Permission bits miss read-only mounts and access lists, so try for real.
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


@contextmanager
def hdf5_in(file: BinaryIO) -> Iterator[h5py.File]:
    """Built in memory, since the HDF5 library crashes if a disk fills as it closes a file."""
    with h5py.File(image := io.BytesIO(), "w") as root:
        yield root
    file.write(image.getbuffer())


@contextmanager
def replacing(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` if the block succeeds.

    The temporary path lies beside `path` and has its suffix. After any exception, Ctrl-C or
    SIGTERM, it is gone and `path` is as it was.
    """
    path = Path(path)
    check_output(path, overwrite=overwrite)
    # The caller creates the file, so it gets ordinary permissions rather than mkstemp's 0600.
    temporary = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    with unwound_on_termination():
        try:
            yield temporary
            publish(temporary, path, overwrite=overwrite)
        except FileExistsError as error:
            raise _taken(path) from error
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
        finally:
            temporary.unlink(missing_ok=True)


def publish(draft: Path, path: Path, *, overwrite: bool) -> None:
    """Give a finished `draft` the name `path`. The caller removes what is left of the draft.

    Raises
    ------
    FileExistsError
        Without `overwrite`, if the name is taken at that very moment.
    """
    if not overwrite:
        try:
            path.hardlink_to(draft)  # unlike a rename, it never replaces a file
            return
        except (FileExistsError, FileNotFoundError):
            raise
        except OSError:  # FAT and some network shares have no links, so claim the name first
            path.touch(exist_ok=False)
    draft.replace(path)


def _taken(path: Path) -> InputError:
    return InputError(
        f"{path} already exists. Choose another name, or replace it with `overwrite=True`."
    )
