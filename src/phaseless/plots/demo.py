"""The figure of the demonstration."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from phaseless import metrics
from phaseless.plots.panels import atoms_of, blank_figure, draw, draw_atoms, draw_phase, phase_bar
from phaseless.records import Result


def demo_figure(frame: NDArray[Any], truth: NDArray[Any], results: dict[str, Result]) -> Figure:
    """Draw one row that compares reconstructions of a simulated scan.

    Parameters
    ----------
    frame
        One frame of photon counts.
    truth
        The true complex field.
    results
        Reconstructions by label. The atoms of the last, if it has any, end the row.
    """
    priors = [result.prior for result in results.values()]
    atoms = atoms_of(priors[-1]) if priors else None
    columns = 2 + len(results) + (atoms is not None)
    figure = blank_figure(columns, 1.18)
    axes = figure.subplots(1, columns)

    # A few pixels near zero frequency would otherwise leave the single photons black.
    brightest = max(np.percentile(frame, 99.5), 1)
    title = f"One measured frame\n{np.mean(frame):.2g} photons per pixel"
    draw(axes[0], frame, title, cmap="gray", vmin=0, vmax=brightest)
    phase = draw_phase(axes[1], truth, "True phase\nwrapped, in radians")
    for panel, (label, result) in zip(axes[2:], results.items(), strict=False):
        title = f"{label}\nRMSE {metrics.phase_rmse(result.field, truth):.2f} rad"
        draw_phase(panel, metrics.align(result.field, truth), title)
    if atoms is not None:
        draw_atoms(axes[-1], atoms)
    phase_bar(phase, beside=axes[-1])
    return figure
