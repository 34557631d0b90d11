"""`phaseless reconstruct --series`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import typer

from phaseless.cli.job import setup_keywords
from phaseless.cli.messages import NOT_TRUSTED, explain_compilation, say
from phaseless.cli.scan_options import ScanOptions
from phaseless.cli.summary import printable
from phaseless.cli.table import table

if TYPE_CHECKING:
    from phaseless.series.parts import Item

_HEADER = ("Verdict", "Items", "Median expected error", "Largest")
_MOST_REASONS, _MOST_NAMES = 8, 3


def run_series(frames: str, output: Path, options: ScanOptions, **keywords: Any) -> None:
    """The `keywords` are those of `reconstruct_files`."""
    from phaseless.series.files import reconstruct_files

    with explain_compilation():
        items = reconstruct_files(
            frames, output, progress=True, report=say, **keywords, **setup_keywords(options)
        )
    say(f"\n{series_summary(items)}")
    if not all(item.trusted for item in items):
        raise typer.Exit(NOT_TRUSTED)


def series_summary(items: Sequence["Item"]) -> str:
    """A row for each verdict, and the commonest reasons, however many items there are."""
    verdicts = {
        "trusted": [item for item in items if item.trusted],
        "NOT TRUSTED": [item for item in items if item.planes and not item.trusted],
        "FAILED, left zero": [item for item in items if not item.planes],
    }
    rows = [(name, str(len(some)), *_errors(some)) for name, some in verdicts.items() if some]
    reasons = defaultdict(list)
    for item in items:
        if not item.trusted:  # alike but for their figures
            reasons[re.sub(r"[\d.]+", "", " ".join(item.doubts[:1]))].append(item)
    groups = sorted(reasons.values(), key=len, reverse=True)
    lines = [_reason(group) for group in groups[:_MOST_REASONS]]
    if others := sum(map(len, groups[_MOST_REASONS:])):
        lines.append(f"{others} more have other reasons, which the output lists.")
    return "\n\n".join(filter(None, [table(_HEADER, rows), "\n".join(lines)]))


def _errors(items: Sequence["Item"]) -> list[str]:
    errors = [item.phase_error for item in items if item.phase_error is not None]
    return [f"{pick(errors):.3f} rad" if errors else "-" for pick in (median, max)]


def _reason(group: Sequence["Item"]) -> str:
    names = "; ".join(item.name for item in group[:_MOST_NAMES])
    more = f" and {len(group) - _MOST_NAMES} more" * (len(group) > _MOST_NAMES)
    return printable(f"{names}{more}: {' '.join(group[0].doubts)}")
