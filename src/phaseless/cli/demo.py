"""`phaseless demo`."""

from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Annotated

import typer

import phaseless as pl
from phaseless.cli.messages import explain_compilation
from phaseless.errors import InputError

SHAPE = (100, 100)
FRAMES = 12
PHOTONS = 1.2
GAIN = FRAMES / PHOTONS


def demo(
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the demo's files.")
    ] = Path("phaseless-demo"),
) -> None:
    """Reconstruct a simulated scan with and without the prior."""
    from phaseless import plots
    from phaseless.methods import DEFAULT_METHOD
    from phaseless.records import check_output

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    figure_path, scan_path, result_path = _unused_paths(folder)
    check_output(figure_path, overwrite=False)

    typer.echo(f"Simulating {FRAMES} frames that share {PHOTONS} photons per object pixel.")
    truth = pl.objects.field("truncated_gaussian", SHAPE)
    optics = pl.CodedDiffraction(pl.random_masks(FRAMES, SHAPE), centered=False)
    noise = pl.Poisson(GAIN)
    intensities = pl.simulate(truth, optics, noise)

    results = {}
    with explain_compilation():
        for label, method in [("Without a prior", "gs-f"), ("Learned prior", DEFAULT_METHOD)]:
            result = pl.reconstruct(intensities, optics, method=method, noise=noise, progress=True)
            rmse = pl.metrics.phase_rmse(result.field, truth)
            verdict = "trusted" if result.trusted else "not trusted"
            typer.echo(f"{label} ({method}): phase RMSE {rmse:.3f} rad, {verdict}.")
            results[label] = result

    plots.save(
        plots.demo_figure(intensities[0] / GAIN, truth, results), figure_path, overwrite=False
    )
    pl.Scan(intensities, optics, noise=noise, truth=truth).save(scan_path)
    result.save(result_path)
    typer.echo(f"Wrote {scan_path}, {result_path} and the figure {figure_path}.")


def _unused_paths(folder: Path) -> list[Path]:
    """Names for the figure, scan and result. Later runs are numbered and replace nothing."""
    tags = ("" if run == 1 else f"-{run}" for run in count(1))
    runs = ([f"demo{tag}.png", f"scan{tag}.h5", f"result{tag}.h5"] for tag in tags)
    names = next(run for run in runs if not any(lexists(folder / name) for name in run))
    return [folder / name for name in names]
