"""Messages that several commands share."""

import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import typer

import phaseless as pl
from phaseless.cli.flags import with_flags

if TYPE_CHECKING:
    from phaseless.io.verdicts import Verdict

BAD_INPUT = 2
"""The exit status when some input cannot be used."""
NOT_TRUSTED = 3
"""The exit status when the work is done and written, but not trusted."""
OUT_OF_MEMORY = "Out of memory. Crop or bin the frames, or use fewer."


def say(message: str, *, err: bool = False) -> None:
    """Print what the library has to say, with flags in place of its Python arguments."""
    typer.echo(with_flags(message), err=err)


def explain_compilation() -> AbstractContextManager[object]:
    """Inside this context, say why the command waits if it has to compile."""
    from phaseless.backend import on_compile

    message = "Compiling for this computer. Later runs start at once, if the code can be kept."
    # `typer.echo` would write past the progress bar's hold on the stream, into its line.
    return on_compile(lambda: print(message, file=sys.stderr))


def exit_if_untrusted(source: str, verdict: "Verdict | None") -> None:
    """For a command that has worked on the output of a reconstruction."""
    if verdict is not None and not verdict.trusted:
        typer.echo(f"NOT TRUSTED: {source} is from a reconstruction that was not trusted.")
        for doubt in verdict.doubts:
            say(doubt, err=True)
        raise typer.Exit(NOT_TRUSTED)


def print_verdict(result: "pl.Result") -> None:
    """Say whether to believe a result, and how far. The doubts go to standard error."""
    from phaseless.pipeline.findings import NONE_TO_SPARE

    if result.trusted and NONE_TO_SPARE in result.notes:
        typer.echo("Trusted: the field fits the frames.")
    elif result.trusted:
        typer.echo("Trusted: the field predicts detector pixels that it had not seen.")
    else:
        typer.echo("NOT TRUSTED.")
    for doubt in result.doubts:
        say(doubt, err=True)
    if result.phase_error is not None:
        caveat = "" if result.trusted else ", but only if the model is right"
        typer.echo(f"Expected phase error: {result.phase_error:.3f} rad{caveat}.")
    if result.is_mostly_slow:
        typer.echo(
            f"Most of that is in slow changes. The detail's is {result.detail_error:.3f} rad."
        )
    if result.resolution is not None:
        typer.echo(f"Finest period measured: {result.resolution_text}.")
