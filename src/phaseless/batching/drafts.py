"""Where a worker writes a result before it gets its name.

A killed worker cannot tidy up, so it writes in a folder that others can name.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from phaseless.errors import InputError
from phaseless.records import Result, publish

_ATTEMPTS = 5


def write(result: Result, output: Path, *, overwrite: bool) -> None:
    """Raises `FileExistsError` if `output` is there by now and is not to be overwritten."""
    # Another batch cannot tell this draft from a dead worker's, and clears it as it ends.
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError, InputError):
            return _write_once(result, output, overwrite=overwrite)
    return _write_once(result, output, overwrite=overwrite)


@contextmanager
def cleared(outputs: Iterable[Path]) -> Iterator[None]:
    """After the block, remove what workers that were killed while writing `outputs` have left."""
    try:
        yield
    finally:
        for output in outputs:
            shutil.rmtree(_folder(output), ignore_errors=True)


def _write_once(result: Result, output: Path, *, overwrite: bool) -> None:
    draft = _folder(output) / f"{uuid4().hex}.h5"
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        result.save(draft)
        publish(draft, output, overwrite=overwrite)
    finally:
        with suppress(OSError):  # the folder stays while it holds another's draft
            draft.unlink(missing_ok=True)
            draft.parent.rmdir()


def _folder(output: Path) -> Path:
    return output.with_name(f".partial-{output.name}.d")
