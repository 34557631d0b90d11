"""The figure of a demonstration."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phaseless import metrics
from phaseless.backend import Array, to_numpy
from phaseless.plots.panels import (
    atoms_of,
    blank_figure,
    draw,
    draw_atoms,
    draw_phase,
    phase_bar,
    phase_range,
    scale_bar,
)


def demo_figure(
    frame: Array,
    truth: Array,
    fields: Mapping[str, Array],
    prior: Any = None,
    pixel_size: float | None = None,
) -> Figure:
    """Draw one row: a frame of photon counts, the true phase, and each field's phase by caption.

    The atoms of the `prior`, if it has any, end the row.
    """
    frame, truth, atoms = to_numpy(frame), to_numpy(truth), atoms_of(prior)
    columns = 2 + len(fields) + (atoms is not None)
    figure = blank_figure(columns + 0.2, 1.18)
    axes = figure.subplots(1, columns)

    # A few pixels near zero frequency would otherwise leave the single photons black.
    brightest = max(np.percentile(frame, 99.5), 1)
    mean = float(f"{np.mean(frame):.2g}")
    title = f"One simulated frame\n{mean:g} photons per pixel"
    draw(axes[0], frame, title, cmap="gray", vmin=0, vmax=brightest)
    ends = phase_range(truth)
    phase = draw_phase(axes[1], truth, "True phase\nin radians", ends)
    for panel, (caption, field) in zip(axes[2:], fields.items(), strict=False):
        draw_phase(panel, metrics.align(field, truth), caption, ends)
    phase_bar(phase, beside=axes[1 + len(fields)])
    if atoms is not None:
        draw_atoms(axes[-1], atoms)
    scale_bar(axes[1], pixel_size)
    return figure
