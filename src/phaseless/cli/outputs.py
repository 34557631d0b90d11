"""The checks that an output passes before any work starts."""

from collections.abc import Iterable
from pathlib import Path

from phaseless.errors import InputError

RECORD_SUFFIXES = (".h5", ".hdf5")
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def check_destination(
    output: Path, suffixes: tuple[str, ...], *, inputs: Iterable[str | Path | None], force: bool
) -> None:
    """Refuse an output that is an input, has the wrong format, exists or cannot be written."""
    from phaseless.io.overwriting import check_inputs_are_safe
    from phaseless.records import check_output

    check_inputs_are_safe([output], (source for source in inputs if source is not None))
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {output}: its name must end in {', '.join(suffixes)}.")
    check_output(output, overwrite=force)
