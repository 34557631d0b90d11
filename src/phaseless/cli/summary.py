"""The outcomes of a batch as plain text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from phaseless.cli.table import table

if TYPE_CHECKING:
    from phaseless.batching import Outcome

_HEADER = ("Scan", "Status", "Trusted", "Expected error", "Seconds")


def summary(outcomes: Sequence["Outcome"]) -> str:
    """A row for each scan, the reasons for any trouble, and the counts."""
    # Trouble comes last, where it is still on the screen after a thousand rows.
    outcomes = sorted(outcomes, key=lambda outcome: (not outcome.has_result, not outcome.trusted))
    reasons = [
        f"{_name(o)}: {'not trusted' if o.has_result else o.status}. {printable(o.reason)}"
        for o in outcomes
        if not o.trusted
    ]
    counts = Counter[str](outcome.status for outcome in outcomes)
    counts["not trusted"] = sum(o.has_result and not o.trusted for o in outcomes)
    totals = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
    parts = table(_HEADER, map(_cells, outcomes)), "\n".join(reasons), f"{totals}."
    return "\n\n".join(part for part in parts if part)


def _cells(outcome: "Outcome") -> tuple[str, ...]:
    verdict = ("yes" if outcome.trusted else "NO") if outcome.has_result else "-"
    error = "-" if outcome.phase_error is None else f"{outcome.phase_error:.3f} rad"
    return _name(outcome), outcome.status, verdict, error, f"{outcome.seconds:.1f}"


def _name(outcome: "Outcome") -> str:
    path, here = Path(outcome.scan), Path.cwd()
    return printable(str(path.relative_to(here) if path.is_relative_to(here) else path))


def printable(text: str) -> str:
    """A file's name may hold a line break or a terminal's escape code."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
