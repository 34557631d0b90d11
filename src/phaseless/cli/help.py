"""`phaseless help`."""

from typing import Annotated

import typer

from phaseless.cli.instruments import INSTRUMENTS, Instrument, flag
from phaseless.errors import InputError

BY_INSTRUMENT = (
    "Each instrument needs only a few of these options. For yours, and an example, run "
    "'phaseless help INSTRUMENT'. 'phaseless help' lists the instruments."
)
_WIDTH = 80


def instrument_help(
    instrument: Annotated[
        str | None, typer.Argument(metavar="[INSTRUMENT]", help=", ".join(INSTRUMENTS) + ".")
    ] = None,
) -> None:
    """Show one instrument's options, and an example."""
    if instrument is None:
        typer.echo("For an instrument's options and an example, run 'phaseless help INSTRUMENT'.\n")
        typer.echo(_columns({name: one.summary for name, one in INSTRUMENTS.items()}))
        typer.echo("\nAdd --series for a time-lapse or a tomogram. 'phaseless --help' has more.")
    elif instrument in INSTRUMENTS:
        typer.echo(_screen(INSTRUMENTS[instrument]))
    else:
        raise InputError(
            f"There is no instrument '{instrument}'. Choose from {', '.join(INSTRUMENTS)}. "
            "For a command's options, run 'phaseless COMMAND --help'."
        )


def _screen(instrument: Instrument) -> str:
    typed = {name: f"{flag(name)} {value}" for name, (value, _) in instrument.options.items()}
    examples = [
        _continued([frames, *instrument.switches, *map(typed.__getitem__, names), "-o result.h5"])
        for frames, *names in instrument.examples
    ]
    return "\n\n".join(
        [
            instrument.summary,
            "\n".join([*examples, "  phaseless view result.h5"]),
            _columns({typed[name]: meaning for name, (_, meaning) in instrument.options.items()}),
            "What the file records may be left out. With -o figure.png the result is drawn.\n"
            f"More: docs/{instrument.page}.md, and 'phaseless reconstruct --help'.",
        ]
    )


def _continued(parts: list[str]) -> str:
    """The command in lines that a shell joins."""
    lines = ["  phaseless reconstruct"]
    for part in parts:
        if len(f"{lines[-1]} {part} \\") > _WIDTH:
            lines.append("     ")
        lines[-1] += f" {part}"
    return " \\\n".join(lines)


def _columns(rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join(f"  {left:{width}}  {right}" for left, right in rows.items())
