"""`phaseless denoise`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import exit_if_untrusted, explain_compilation, say
from phaseless.cli.options import Force, Seed
from phaseless.cli.outputs import check_destination


def denoise(
    source: Annotated[
        str,
        typer.Argument(
            metavar="IMAGE",
            help="A complex field, a wrapped phase or a picture, or a stack: FILE or FILE:NAME.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The image: .tif, .npy, .npz, .mat or .h5.")
    ],
    sigma: Annotated[
        float | None, typer.Option(help="The noise's deviation. By default it is estimated.")
    ] = None,
    prior: Annotated[
        str | None, typer.Option(metavar="FILE", help="From 'phaseless learn', or a result.")
    ] = None,
    wrapped: Annotated[
        bool | None,
        typer.Option(
            help="It is a wrapped phase, which is written in radians. By default, radians that "
            "wrap are taken as one."
        ),
    ] = None,
    turn: Annotated[
        float | None, typer.Option(help="What one turn of such a phase is, such as 256 or 360.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Remove white noise with the learned prior alone.

    A result that is not trusted is still denoised, and the exit status is 3.
    """
    import numpy as np

    from phaseless import io
    from phaseless.denoising import is_wrapped
    from phaseless.io.images import IMAGE_SUFFIXES, write_image
    from phaseless.io.phases import read_noisy
    from phaseless.io.verdicts import read_verdict
    from phaseless.records.sizes import shape_text

    check_destination(output, IMAGE_SUFFIXES, inputs=[source, prior], force=force)
    if wrapped or turn:
        image, wrapped = io.read_phase(source, turn=turn, report=say), True
    else:
        image = read_noisy(source)
        wrapped = is_wrapped(image) if wrapped is None else wrapped
    known = None if prior is None else io.read_prior(prior, report=say)
    pixel_size, verdict = io.read_pixel_size(source), read_verdict(source)
    # MATLAB counts a stack's images on its last axis.
    axis = -1 if image.ndim == 3 and io.ArrayFile(source).suffix == ".mat" else 0
    with explain_compilation():
        clean = pl.denoise(np.moveaxis(image, axis, 0), sigma, known, wrapped=wrapped, seed=seed)
    clean = np.moveaxis(clean, 0, axis if output.suffix.lower() == ".mat" else 0)
    write_image("denoised", clean, output, pixel_size, verdict, overwrite=force)
    kind = "complex field" if clean.dtype.kind == "c" else "wrapped phase" if wrapped else "picture"
    typer.echo(f"Wrote {output}, an array of {shape_text(clean.shape)}, denoised as a {kind}.")
    exit_if_untrusted(source, verdict)
