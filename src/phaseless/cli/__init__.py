"""The command line, one file a command.

Commands import NumPy and all that needs it only when they run, so `--help` answers at once.
"""

import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated

import typer

from phaseless import __version__
from phaseless.cli import (
    batch,
    compare,
    demo,
    denoise,
    learn,
    reconstruct,
    show,
    simulate,
    unwrap,
    view,
)
from phaseless.cli.crop import CroppingCommand
from phaseless.cli.help import BY_INSTRUMENT, instrument_help
from phaseless.cli.messages import BAD_INPUT, OUT_OF_MEMORY, say
from phaseless.errors import InputError

# Without markup, brackets in help and in file names stay as they are.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command("help")(instrument_help)
app.command()(simulate.simulate)
app.command(cls=CroppingCommand, epilog=BY_INSTRUMENT)(reconstruct.reconstruct)
app.command(cls=CroppingCommand, epilog=BY_INSTRUMENT)(compare.compare)
app.command(cls=CroppingCommand, epilog=BY_INSTRUMENT)(batch.batch)
app.command()(learn.learn)
app.command()(denoise.denoise)
app.command()(unwrap.unwrap)
app.command()(show.show)
app.command(cls=CroppingCommand, epilog=BY_INSTRUMENT)(view.view)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"phaseless {__version__}")
        raise typer.Exit


@app.callback()
def _phaseless(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Phase retrieval from photon-starved intensities.

    Start with 'phaseless demo'. For your own frames, 'phaseless help' lists the instruments.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 when done, 2 on bad input, 3 if not trusted, 130 on Ctrl-C."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as Python has it for standard error
    # On Windows, Typer expands even quoted globs. Only `learn` wants a glob's files one by one.
    expands_globs = sys.argv[1:2] == ["learn"]
    try:
        app(arguments, prog_name="phaseless", windows_expand_args=expands_globs)
    except InputError as error:
        say(f"Error: {error}", err=True)
        raise SystemExit(BAD_INPUT) from None
    except MemoryError:
        say(f"Error: {OUT_OF_MEMORY}", err=True)
        raise SystemExit(BAD_INPUT) from None
