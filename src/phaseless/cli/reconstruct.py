"""`phaseless reconstruct`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phaseless as pl
from phaseless.cli.messages import explain_compilation
from phaseless.cli.options import Force, FrameAxis, Seed
from phaseless.cli.outputs import check_destination
from phaseless.errors import InputError

if TYPE_CHECKING:
    from phaseless.noise import Noise


def reconstruct(
    frames: Annotated[
        str,
        typer.Argument(
            metavar="FRAMES",
            help="The intensities, as FILE or FILE:NAME: .npy, .npz, .mat, HDF5, TIFF or PNG.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The result: .h5, .npz, .mat or .tif.")
    ],
    masks: Annotated[
        str | None, typer.Option(metavar="FILE", help="The masks, unless FRAMES holds them.")
    ] = None,
    valid: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Detector pixels: non-zero to use, zero to leave out."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="A method such as dlpr, gs or gs-f.")
    ] = None,
    prior: Annotated[Path | None, typer.Option(help="A prior from 'phaseless learn'.")] = None,
    iterations: Annotated[
        int | None, typer.Option(min=1, help="Iterations, in place of the method's own number.")
    ] = None,
    gain: Annotated[
        float | None, typer.Option(help="Photon noise: intensities are this times the counts.")
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(help="Gaussian noise of this deviation, in the frames' units.")
    ] = None,
    centered: Annotated[
        bool | None,
        typer.Option(
            "--centered/--no-centered",
            help="Zero frequency at the frames' centre, or at their corner. By default as the "
            "scan records, or else found from the data.",
            show_default=False,
        ),
    ] = None,
    frame_axis: FrameAxis = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Recover amplitude and phase from measured intensities."""
    from phaseless import io

    check_destination(output, io.RESULT_SUFFIXES, inputs=[frames, masks, valid, prior], force=force)
    settings = _settings(method, iterations)
    noise = _noise(gain, sigma)
    learned = None if prior is None else _load_prior(prior)
    scan = io.read_scan(
        frames,
        masks=masks,
        valid=valid,
        frame_axis=frame_axis,
        centered=centered,
        report=typer.echo,
    )
    with explain_compilation():
        result = pl.reconstruct(
            scan.intensities,
            scan.optics,
            method=settings,
            noise=noise or scan.noise,
            valid=scan.valid,
            prior=learned,
            seed=seed,
            progress=True,
        )
    io.write_result(result, output, overwrite=force)
    for note in result.notes:
        typer.echo(note)
    if scan.truth is not None:
        error = pl.metrics.phase_rmse(result.field, scan.truth)
        typer.echo(f"Phase RMSE against the stored truth: {error:.3f} rad.")
    typer.echo(f"Wrote {output}.")


def _settings(name: str | None, iterations: int | None) -> Any:
    from phaseless.methods import DEFAULT_METHOD, method_from

    settings = method_from(name or DEFAULT_METHOD)
    return settings if iterations is None else replace(settings, iterations=iterations)


def _noise(gain: float | None, sigma: float | None) -> "Noise | None":
    if gain is not None and sigma is not None:
        raise InputError("Give --gain for photon noise or --sigma for Gaussian noise, not both.")
    if gain is not None:
        return pl.Poisson(gain)
    return None if sigma is None else pl.Gaussian(sigma)


def _load_prior(path: Path) -> Any:
    prior = pl.load(path)
    if isinstance(prior, pl.Scan | pl.Result):
        raise InputError(
            f"{path} holds a {type(prior).__name__.lower()}, not a prior; "
            "make one with 'phaseless learn'."
        )
    return prior
