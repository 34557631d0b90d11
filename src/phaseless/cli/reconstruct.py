"""`phaseless reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from phaseless.cli.groups import with_groups
from phaseless.cli.job import read_job
from phaseless.cli.messages import NOT_TRUSTED, explain_compilation, print_verdict, say
from phaseless.cli.options import Force, Frames, MethodName
from phaseless.cli.outputs import FIGURE_SUFFIXES, check_destination
from phaseless.cli.scan_options import ScanOptions
from phaseless.cli.series import run_series
from phaseless.errors import InputError


@with_groups
def reconstruct(
    frames: Frames,
    *,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="The result: .h5, .npz, .mat or .tif. Or only its figure: .png, .pdf or .svg.",
        ),
    ],
    method: MethodName = None,
    unwrap: Annotated[
        bool, typer.Option("--unwrap", help="Store the unwrapped phase too.")
    ] = False,
    optical_path: Annotated[
        bool,
        typer.Option(
            "--optical-path", help="Add the optical path in nanometres to a .tif, .npz or .mat."
        ),
    ] = False,
    series: Annotated[
        bool,
        typer.Option(
            "--series",
            help="FRAMES are many items, such as times or projections, with one calibration. "
            "The output is a stack: .h5, .tif or .zarr. --flat may be 'median'.",
        ),
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="For --series: local worker processes.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="For --series: a Dask scheduler.")
    ] = None,
    options: ScanOptions,
    force: Force = False,
) -> None:
    """Recover amplitude and phase from measured intensities.

    A result that is not trusted is still written, and the exit status is 3.
    """
    if series:
        run = {"workers": workers, "scheduler": scheduler, "force": force}
        run_series(frames, output, options, method=method, optical_path=optical_path, **run)
        return
    if workers or scheduler or options.flat == "median" or Path(frames).suffix == ".zarr":
        raise InputError("--workers, --scheduler, --flat median and OME-Zarr need --series.")

    from phaseless import io
    from phaseless.catalogue import method_from
    from phaseless.io.results import NO_WAVELENGTH
    from phaseless.jobs import with_unwrapped
    from phaseless.scoring import comparable, score

    suffixes = (*io.RESULT_SUFFIXES, *FIGURE_SUFFIXES)
    check_destination(output, suffixes, inputs=[frames, *options.files], force=force)
    if (unwrap or optical_path) and options.bounds is not None:
        option = "--unwrap" if unwrap else "give an --optical-path"
        raise InputError(f"--bounds makes the object real, with no phase to {option}; drop one.")
    chosen = None if method is None else method_from(method)
    job = read_job(frames, options)
    if optical_path and getattr(job.scan.optics, "wavelength", None) is None:
        raise InputError(NO_WAVELENGTH)
    with explain_compilation():
        result = job.run(chosen or job.default_method)
        if unwrap or optical_path:
            result = with_unwrapped(result)
    if output.suffix.lower() in FIGURE_SUFFIXES:
        from phaseless import plots

        plots.save(result.plot(), output, overwrite=force)
    else:
        io.write_result(result, output, overwrite=force, optical_path=optical_path)

    for note in result.notes:
        say(note)
    print_verdict(result)
    if scored := score(result.field, comparable(job.scan.truth, result)):
        typer.echo(f"{scored.name} against the stored truth: {scored.text}.")
    typer.echo(f"Wrote {output}.")
    if not result.trusted:
        raise typer.Exit(NOT_TRUSTED)
