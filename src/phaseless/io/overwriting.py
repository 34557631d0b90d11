"""No output replaces an input."""

from collections.abc import Iterable
from pathlib import Path

from phaseless.errors import InputError
from phaseless.io.arrays import Source


def check_inputs_are_safe(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is one of the inputs, even through a link."""
    files = (file for source in inputs for file in Source.parse(source).files())
    taken = {_identity(file): file for file in files}
    for output in outputs:
        if (identity := _identity(output)) and identity in taken:
            raise InputError(
                f"The output {output} is the input {taken[identity]}, and an input is never "
                "replaced; write elsewhere."
            )


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:  # missing or out of reach, which its own check reports
        return None
    return status.st_dev, status.st_ino
