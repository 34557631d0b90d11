"""`phaseless batch`."""

from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.groups import with_groups
from phaseless.cli.job import setup_keywords
from phaseless.cli.messages import BAD_INPUT, NOT_TRUSTED, say
from phaseless.cli.options import MethodName
from phaseless.cli.scan_options import ScanOptions
from phaseless.cli.summary import summary


@with_groups
def batch(
    scans: Annotated[
        list[str],
        typer.Argument(
            metavar="SCANS...",
            help="Each as 'reconstruct' takes it, or a folder or quoted glob of scan files.",
        ),
    ],
    *,
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ],
    method: MethodName = None,
    prior_from: Annotated[
        str | None,
        typer.Option(metavar="SCAN", help="Learn the prior once, from this scan, for all."),
    ] = None,
    calibration_from: Annotated[
        str | None,
        typer.Option(metavar="SCAN", help="Find the instrument and the prior once, on this scan."),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler. By default a local one starts."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local worker processes; by default one a core.")
    ] = None,
    options: ScanOptions,
    force: Annotated[
        bool, typer.Option("--force", help="Replace results of other input or settings.")
    ] = False,
) -> None:
    """Reconstruct many scans in parallel, skipping those already done.

    A bad scan does not stop the others. The exit status is 2 if any scan failed or has a stale
    result, or else 3 if any result is not trusted.
    """
    outcomes = pl.batch(
        scans,
        folder,
        method,
        prior_from=prior_from,
        calibration_from=calibration_from,
        scheduler=scheduler,
        workers=workers,
        force=force,
        progress=True,
        **setup_keywords(options),
    )
    say(summary(outcomes))
    if not all(outcome.has_result for outcome in outcomes):
        raise typer.Exit(BAD_INPUT)
    if not all(outcome.trusted for outcome in outcomes):
        raise typer.Exit(NOT_TRUSTED)
