"""`phaseless simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.groups import with_groups
from phaseless.cli.messages import say
from phaseless.cli.optics_options import OpticsOptions
from phaseless.cli.options import Force, Part, RealAs, Seed
from phaseless.cli.outputs import RECORD_SUFFIXES, check_destination
from phaseless.errors import InputError

DEFAULT_PHOTONS = 1.2


@with_groups
def simulate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="OBJECT",
            help="A built-in phase surface such as truncated_gaussian, signal1 to signal9, "
            "or an image as FILE or FILE:NAME.",
        ),
    ],
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The scan: .h5.")],
    frames: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Random masks, a frame each: 12, or none in the near field. Or planes: 5.",
        ),
    ] = None,
    photons: Annotated[
        float | None,
        typer.Option(
            help=f"Detected photons per object pixel, in all frames; {DEFAULT_PHOTONS} by default."
        ),
    ] = None,
    snr: Annotated[
        float | None, typer.Option(help="Gaussian noise at this SNR in dB, in place of photons.")
    ] = None,
    shape: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="H W", help="Size of a built-in object; 100 100 by default."),
    ] = None,
    real: RealAs = Part.PHASE,
    options: OpticsOptions,
    detector_shape: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="M N", help="Size of a frame, for a detector that oversamples."),
    ] = None,
    centered: Annotated[
        bool, typer.Option(help="Zero frequency at the frames' centre, or at their corner.")
    ] = False,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Simulate a noisy scan: masks, the near field, a microscope, or (Fourier) ptychography."""
    from phaseless.io.setup import Setup
    from phaseless.jobs import read_object, simulated_optics
    from phaseless.simulation import noise_for

    check_destination(output, RECORD_SUFFIXES, inputs=[source, *options.files], force=force)
    if photons is not None and snr is not None:
        raise InputError("Give --photons for photon noise or --snr for Gaussian noise, not both.")
    if photons is None and snr is None:
        photons = DEFAULT_PHOTONS
    if shape is not None and min(shape) < 2:
        raise InputError("--shape needs a height and a width of at least 2.")

    field = read_object(source, shape, real=real.value, report=say)
    height, width = field.shape
    setup = Setup(**options.keywords, centered=centered, seed=seed)
    optics = simulated_optics(
        setup, (height, width), frames=frames, detector_shape=detector_shape, report=say
    )
    noise = noise_for(field, optics, photons=photons, snr=snr)
    intensities = pl.simulate(field, optics, noise, seed=seed)
    pl.Scan(intensities, optics, noise=noise, truth=field).save(output, overwrite=force)

    frames, height, width = optics.frames_shape
    dose = f"{photons:g} photons per pixel" if snr is None else f"an SNR of {snr:g} dB"
    typer.echo(f"Wrote {output}: {frames} frames of {height}x{width} at {dose}.")
