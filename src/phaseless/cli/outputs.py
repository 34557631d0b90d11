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
    from phaseless.io import Source
    from phaseless.records import check_output

    sources = (Source.parse(source) for source in inputs if source is not None)
    for path in (path for source in sources for path in source.files()):
        if _same_file(output, path):
            raise InputError(
                f"The output {output} is the input {path}, and an input is never replaced; "
                "choose another name."
            )
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {output}: its name must end in {', '.join(suffixes)}.")
    check_output(output, overwrite=force)


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # one is missing or out of reach, which its own check reports
        return False
