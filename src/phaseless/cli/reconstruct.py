"""`phaseless reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from phaseless.cli.groups import with_groups
from phaseless.cli.job import read_job
from phaseless.cli.messages import NOT_TRUSTED, explain_compilation, print_verdict, say
from phaseless.cli.options import Force, Frames, MethodName
from phaseless.cli.outputs import check_destination
from phaseless.cli.scan_options import ScanOptions
from phaseless.errors import InputError


@with_groups
def reconstruct(
    frames: Frames,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The result: .h5, .npz, .mat or .tif.")
    ],
    method: MethodName = None,
    unwrap: Annotated[
        bool, typer.Option("--unwrap", help="Store the unwrapped phase too.")
    ] = False,
    options: ScanOptions,
    force: Force = False,
) -> None:
    """Recover amplitude and phase from measured intensities.

    A result that is not trusted is still written, and the exit status is 3.
    """
    from phaseless import io
    from phaseless.catalogue import method_from
    from phaseless.jobs import with_unwrapped
    from phaseless.scoring import comparable, score

    check_destination(output, io.RESULT_SUFFIXES, inputs=[frames, *options.files], force=force)
    if unwrap and options.bounds is not None:
        raise InputError("--bounds makes the object real, with no phase to --unwrap; drop one.")
    chosen = None if method is None else method_from(method)
    job = read_job(frames, options)
    with explain_compilation():
        result = job.run(chosen or job.default_method)
        if unwrap:
            result = with_unwrapped(result)
    io.write_result(result, output, overwrite=force)

    for note in result.notes:
        say(note)
    print_verdict(result)
    if scored := score(result.field, comparable(job.scan.truth, result)):
        typer.echo(f"{scored.name} against the stored truth: {scored.text}.")
    typer.echo(f"Wrote {output}.")
    if not result.trusted:
        raise typer.Exit(NOT_TRUSTED)
