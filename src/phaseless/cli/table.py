"""The runs of a comparison as text: a table, and a caption for each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import phaseless as pl
from phaseless.errors import InputError

if TYPE_CHECKING:
    from phaseless.scoring import Score


class Run(NamedTuple):
    """One method's result, its score against any truth, and the time that it took."""

    result: "pl.Result"
    score: "Score | None"
    seconds: float


def table(outcomes: Mapping[str, Run | InputError]) -> str:
    """A row for each method: its figures, or why it refused the scan."""
    runs = {name: run for name, run in outcomes.items() if isinstance(run, Run)}
    measures = list(dict.fromkeys(run.score.name for run in runs.values() if run.score))
    header = ["Trusted", "Expected error", *measures, "Iterations", "Seconds"]
    cells = {name: _cells(run) for name, run in runs.items()}
    cells["Method"] = {title: title for title in header}
    widths = {title: max(len(row.get(title, "")) for row in cells.values()) for title in header}

    def line(name: str) -> str:
        if name not in cells:
            return f"Refused: {outcomes[name]}"
        return "  ".join(cells[name].get(title, "-").rjust(widths[title]) for title in header)

    names = ["Method", *outcomes]
    return "\n".join(f"{name:{max(map(len, names))}}  {line(name)}" for name in names)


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
        "Trusted": "yes" if result.trusted else "NO",
        "Iterations": str(len(result.history["change"])),
        "Seconds": f"{run.seconds:.1f}",
    }
    if result.phase_error is not None:
        cells["Expected error"] = f"{result.phase_error:.3f} rad"
    if run.score:
        cells[run.score.name] = run.score.text
    return cells
