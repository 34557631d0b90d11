"""The command line, one file a command.

Commands import NumPy and all that needs it only when they run, so `--help` answers at once.
"""

from collections.abc import Sequence
from typing import Annotated

import typer

from phaseless import __version__
from phaseless.cli import batch, compare, demo, learn, reconstruct, show, simulate, unwrap
from phaseless.cli.messages import BAD_INPUT, say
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
app.command()(simulate.simulate)
app.command()(reconstruct.reconstruct)
app.command()(compare.compare)
app.command()(batch.batch)
app.command()(learn.learn)
app.command()(unwrap.unwrap)
app.command()(show.show)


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
    """Phase retrieval from photon-starved intensities. Start with: phaseless demo"""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 when done, 2 on bad input, 3 if not trusted, 130 on Ctrl-C."""
    try:
        app(arguments, prog_name="phaseless")
    except InputError as error:
        say(f"Error: {error}", err=True)
        raise SystemExit(BAD_INPUT) from None
    except MemoryError:
        say("Error: Out of memory. Crop or bin the frames, or use fewer.", err=True)
        raise SystemExit(BAD_INPUT) from None
