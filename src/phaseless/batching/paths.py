"""Where the results of a batch go."""

import os
import re
from collections import Counter
from pathlib import Path

from phaseless.errors import InputError
from phaseless.io import Source
from phaseless.io.formats import READERS


def result_paths(scans: list[str], folder: Path) -> dict[str, Path]:
    """A file for each scan, which lies in `folder` as the scan does in the scans' common folder."""
    sources = {scan: Source.parse(scan) for scan in scans}
    parents = {source.path.parent for source in sources.values()}
    # A mistyped folder must not move the results of the others.
    root = os.path.commonpath([parent for parent in parents if parent.exists()] or list(parents))

    def path(source: Source, *, keep_suffix: bool) -> Path:
        keep_suffix |= source.path.suffix.lower() not in READERS  # as in the folder run_1.5s
        name = source.path.name if keep_suffix else source.path.stem
        name = re.sub(r"[*?/:]", "_", f"{name}-{source.name}" if source.name else name)
        parent = source.path.parent
        below = parent.relative_to(root if parent.is_relative_to(root) else parent.anchor)
        return folder / below / f"{name}.h5"

    paths = {scan: path(source, keep_suffix=False) for scan, source in sources.items()}
    paths |= {scan: path(sources[scan], keep_suffix=True) for scan in _clashing(paths)}
    if clashing := _clashing(paths):
        raise InputError(f"The results of {', '.join(clashing)} would share a name; rename one.")
    return paths


def _clashing(paths: dict[str, Path]) -> list[str]:
    counts = Counter(str(path).casefold() for path in paths.values())  # as macOS compares them
    return [scan for scan, path in paths.items() if counts[str(path).casefold()] > 1]
