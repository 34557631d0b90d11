"""Which scans a batch has, and where their results go."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from phaseless.errors import InputError
from phaseless.io import Source
from phaseless.io.formats import READERS
from phaseless.io.series import images_in, is_series


def absolute(source: str | Path) -> str:
    """`FILE` or `FILE:NAME` as a worker in another directory needs it."""
    path, name = Source.parse(source)
    # Links keep their names, unless `..` must be followed through them.
    path = path.resolve() if ".." in path.parts else path.absolute()
    return str(path) if name is None else f"{path}:{name}"


def find_scans(sources: Iterable[str | Path]) -> list[str]:
    """Each scan once. A folder or glob of images is one scan; any other stands for its files."""
    scans = []
    for source in map(absolute, sources):
        path, files = Path(source), []
        if is_series(path) and not images_in(path):
            matches = path.glob("*") if path.is_dir() else path.parent.glob(path.name)
            files = [f for f in matches if f.suffix.lower() in READERS and f.name[0] != "."]
        scans += sorted(map(str, files)) or [source]
    if not scans:
        raise InputError("There are no scans; name at least one.")
    return list(dict.fromkeys(scans))


def result_paths(scans: list[str], folder: Path) -> dict[str, Path]:
    """A file for each scan, which lies in `folder` as the scan does in the scans' common folder."""
    sources = {scan: Source.parse(scan) for scan in scans}
    root = os.path.commonpath([source.path.parent for source in sources.values()])

    def path(source: Source, *, keep_suffix: bool) -> Path:
        keep_suffix |= source.path.suffix.lower() not in READERS  # as in the folder run_1.5s
        name = source.path.name if keep_suffix else source.path.stem
        name = re.sub(r"[*?/:]", "_", f"{name}-{source.name}" if source.name else name)
        return folder / source.path.parent.relative_to(root) / f"{name}.h5"

    paths = {scan: path(source, keep_suffix=False) for scan, source in sources.items()}
    paths |= {scan: path(sources[scan], keep_suffix=True) for scan in _clashing(paths)}
    if clashing := _clashing(paths):
        raise InputError(f"The results of {', '.join(clashing)} would share a name; rename one.")
    return paths


def check_inputs_are_safe(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is one of the inputs, even through a link."""
    files = (file for source in inputs for file in Source.parse(source).files())
    taken = {_identity(file): file for file in files}
    for output in outputs:
        if (identity := _identity(output)) and identity in taken:
            raise InputError(
                f"The output {output} is the input {taken[identity]}, and an input is never "
                "replaced; choose another folder."
            )


def _clashing(paths: dict[str, Path]) -> list[str]:
    counts = Counter(str(path).casefold() for path in paths.values())  # as macOS compares them
    return [scan for scan, path in paths.items() if counts[str(path).casefold()] > 1]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
