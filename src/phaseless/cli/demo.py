"""`phaseless demo`."""

from enum import StrEnum
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import explain_compilation
from phaseless.errors import InputError


class Instrument(StrEnum):
    """The instruments that have a demonstration."""

    CODED_DIFFRACTION = "coded-diffraction"
    HOLOGRAM = "hologram"
    MICROSCOPE = "microscope"
    PTYCHOGRAPHY = "ptychography"
    FOURIER_PTYCHOGRAPHY = "fourier-ptychography"


def demo(
    instrument: Annotated[
        Instrument, typer.Argument(help="What to simulate.")
    ] = Instrument.CODED_DIFFRACTION,
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the demo's files.")
    ] = Path("phaseless-demo"),
) -> None:
    """Simulate a scan, and reconstruct it by the usual method and by the default."""
    from phaseless import plots
    from phaseless.catalogue import DEFAULT_METHOD
    from phaseless.jobs.demos import DEMOS
    from phaseless.records import check_output
    from phaseless.scoring import comparable

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    figure_path, scan_path, result_path = _unused_paths(folder)
    check_output(figure_path, overwrite=False)

    chosen = DEMOS[instrument]()
    scan, fields = chosen.scan, {}
    typer.echo(f"Simulated {chosen.description}.")
    with explain_compilation():
        for label, method in [
            ("Usual method", chosen.usual_method),
            ("Default method", DEFAULT_METHOD),
        ]:
            result = pl.reconstruct(
                scan.intensities, scan.optics, method, noise=scan.noise, progress=True
            )
            truth = comparable(scan.truth, result)
            assert truth is not None
            rmse = pl.metrics.phase_rmse(result.field, truth, where=truth != 0)
            verdict = "trusted" if result.trusted else "not trusted"
            typer.echo(f"{label} ({method}): phase RMSE {rmse:.3f} rad, {verdict}.")
            fields[f"{method}\nRMSE {rmse:.2f} rad"] = result.field * (truth != 0)

    counts = scan.intensities[len(scan.intensities) // 2] / scan.noise.gain
    figure = plots.demo_figure(counts, truth, fields, result.prior, result.pixel_size)
    plots.save(figure, figure_path, overwrite=False)
    scan.save(scan_path)
    result.save(result_path)
    typer.echo(f"Wrote {scan_path}, {result_path} and the figure {figure_path}.")


def _unused_paths(folder: Path) -> list[Path]:
    """Names for the figure, scan and result. Later runs are numbered and replace nothing."""
    tags = ("" if run == 1 else f"-{run}" for run in count(1))
    runs = ([f"demo{tag}.png", f"scan{tag}.h5", f"result{tag}.h5"] for tag in tags)
    names = next(run for run in runs if not any(lexists(folder / name) for name in run))
    return [folder / name for name in names]
