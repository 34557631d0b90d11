"""`phaseless learn`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import explain_compilation, say
from phaseless.cli.options import Force, FrameAxis, Part, RealAs, Seed
from phaseless.cli.outputs import RECORD_SUFFIXES, check_destination


def learn(
    images: Annotated[
        list[str],
        typer.Argument(
            metavar="IMAGES...",
            help="Clean images or stacks of them, as FILE or FILE:NAME, or built-in objects.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The prior: .h5.")],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="The method that will use it: adaptive, dlpr or dolphin."
        ),
    ] = "adaptive",
    real: RealAs = Part.PHASE,
    frame_axis: FrameAxis = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Learn a prior from clean images of one class of objects."""
    from phaseless.catalogue import method_from
    from phaseless.jobs import read_examples

    check_destination(output, RECORD_SUFFIXES, inputs=images, force=force)
    settings = method_from(method)
    fields = read_examples(images, real=real.value, frame_axis=frame_axis, report=say)
    with explain_compilation():
        prior = pl.learn(fields, settings, seed=seed, progress=True)
    prior.save(output, overwrite=force)
    typer.echo(f"Wrote {output}, learned from {len(fields)} image{'s' * (len(fields) != 1)}.")
