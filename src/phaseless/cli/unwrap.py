"""`phaseless unwrap`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import exit_if_untrusted, explain_compilation, say
from phaseless.cli.options import Force
from phaseless.cli.outputs import check_destination


def unwrap(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PHASE",
            help="A result, or a phase in radians or a complex field as FILE or FILE:NAME.",
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The unwrapped phase: .tif, .npy, .npz, .mat or .h5."),
    ],
    weights: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="How far to believe each pixel, on any scale."),
    ] = None,
    valid: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Pixels: non-zero to use, zero to leave out."),
    ] = None,
    exponent: Annotated[
        float,
        typer.Option(help="Power of the cost of a step. Below 1 keeps cliffs; 2 smooths them."),
    ] = 0.5,
    turn: Annotated[
        float | None, typer.Option(help="What one turn is in the file, such as 256 or 360.")
    ] = None,
    force: Force = False,
) -> None:
    """Unwrap a phase image, keeping its cliffs. Invalid pixels are written as NaN.

    The phase of a result that is not trusted is still written, and the exit status is 3.
    """
    import numpy as np

    from phaseless import io
    from phaseless.io.verdicts import read_verdict

    check_destination(output, io.UNWRAPPED_SUFFIXES, inputs=[source, weights, valid], force=force)
    phase = io.read_phase(source, turn=turn, report=say)
    pixel_size, verdict = io.read_pixel_size(source), read_verdict(source)
    with explain_compilation():
        unwrapped = pl.unwrap(
            phase,
            weights=None if weights is None else io.ArrayFile(weights).pick("weights"),
            valid=None if valid is None else io.ArrayFile(valid).pick("valid"),
            exponent=exponent,
        )
    io.write_unwrapped(unwrapped, output, pixel_size=pixel_size, verdict=verdict, overwrite=force)
    if invalid := np.isnan(unwrapped).sum():
        typer.echo(f"Left out {invalid} of {unwrapped.size} pixels, which are written as NaN.")
    low, high = np.nanmin(unwrapped), np.nanmax(unwrapped)
    typer.echo(f"Wrote {output}, from {low:.3g} to {high:.3g} radians.")
    exit_if_untrusted(source, verdict)
