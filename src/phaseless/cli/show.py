"""`phaseless show`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import say
from phaseless.cli.options import Force, Part, RealAs
from phaseless.cli.outputs import FIGURE_SUFFIXES, check_destination
from phaseless.errors import InputError


def show(
    source: Annotated[
        Path,
        typer.Argument(metavar="RESULT", help="A .h5 result of 'reconstruct', or a series."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The figure: .png, .pdf or .svg.")],
    truth: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The true object, or a scan that holds it."),
    ] = None,
    real: RealAs = Part.PHASE,
    atoms: Annotated[bool, typer.Option("--atoms", help="Add the prior's atoms.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Add the curves of the iterations.")
    ] = False,
    force: Force = False,
) -> None:
    """Draw a result, and its error if the truth is known."""
    from phaseless import io, plots
    from phaseless.io.series_output import read_series
    from phaseless.plots.series import series_figure
    from phaseless.scoring import comparable, score

    check_destination(output, FIGURE_SUFFIXES, inputs=[source, truth], force=force)
    if (series := read_series(source)) is not None:
        if truth is not None or atoms or history:
            raise InputError(f"{source} holds a series, so drop --truth, --atoms and --history.")
        name, images = list(series.images.items())[-1]
        title = "Phase, rad" if name == "phase" else name.capitalize()
        trusted = [verdict.trusted for verdict in series.verdicts]
        figure = series_figure(images, title, series.names, trusted, series.pixel_size)
        plots.save(figure, output, overwrite=force)
        typer.echo(f"Wrote {output}.")
        return
    result = pl.load(source)
    if not isinstance(result, pl.Result):
        raise InputError(
            f"{source} holds a {type(result).__name__.lower()}, not a result; "
            "make one with 'phaseless reconstruct'."
        )
    field = None
    if truth is not None:
        if result.field.dtype.kind != "c":  # a real result has no phase to compare
            real = Part.AMPLITUDE
        field = io.read_field(truth, real=real.value, report=say)
        if field.shape != result.field.shape:
            raise InputError(
                f"The truth in {truth} has shape {field.shape}, "
                f"but the result has {result.field.shape}."
            )
    if scored := score(result.field, comparable(field, result)):
        typer.echo(f"{scored.name}: {scored.text}.")
    plots.save(result.plot(field, atoms=atoms, history=history), output, overwrite=force)
    typer.echo(f"Wrote {output}.")
