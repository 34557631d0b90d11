"""The runs of a comparison as text: a table, and a caption for each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import phaseless as pl
from phaseless.cli.table import table

if TYPE_CHECKING:
    from phaseless.scoring import Score


class Run(NamedTuple):
    """One method's result, its score against any truth, and the time that it took."""

    result: "pl.Result"
    score: "Score | None"
    seconds: float


def runs_table(runs: Sequence[Run]) -> str:
    """A row for each run."""
    measures = dict.fromkeys(run.score.name for run in runs if run.score)
    header = ["Method", "Trusted", "Expected error", *measures, "Iterations", "Seconds"]
    rows = ([cells.get(title, "-") for title in header] for cells in map(_cells, runs))
    return table(header, rows)


def caption(run: Run) -> str:
    """The method, its verdict and its errors, in lines short enough for a panel's title."""
    lines = [f"{run.result.method}: {'trusted' if run.result.trusted else 'NOT TRUSTED'}"]
    if expected := _cells(run).get("Expected error"):
        lines.append(f"Expected error {expected}")
    if run.score:
        lines.append(f"{run.score.name} {run.score.text}")
    return "\n".join(lines)


def _cells(run: Run) -> dict[str, str]:
    result = run.result
    cells = {
        "Method": result.method,
        "Trusted": "yes" if result.trusted else "NO",
        "Iterations": str(len(result.history["change"])),
        "Seconds": f"{run.seconds:.1f}",
    }
    if result.phase_error is not None:
        cells["Expected error"] = f"{result.phase_error:.3f} rad"
    if run.score:
        cells[run.score.name] = run.score.text
    return cells
