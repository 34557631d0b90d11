"""The figure of several reconstructions of one object."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from phaseless import metrics
from phaseless.backend import Array, to_numpy
from phaseless.plots.panels import (
    blank_figure,
    colour_bar,
    draw,
    draw_phase,
    phase_bar,
    phase_range,
    scale_bar,
)


def comparison_figure(
    fields: Mapping[str, Array],
    truth: Array | None = None,
    pixel_size: float | None = None,
) -> Figure:
    """Draw fields side by side on common scales: phase over amplitude or, if real, the picture.

    Parameters
    ----------
    fields
        At least one field, by its caption.
    truth
        The true field, which comes first. Phases are aligned to the first column.
    pixel_size
        In metres, for a scale bar.
    """
    fields = {caption: to_numpy(field) for caption, field in fields.items()}
    columns = fields if truth is None else {"Truth": to_numpy(truth), **fields}
    reference = next(iter(columns.values()))
    is_complex = any(np.iscomplexobj(field) for field in fields.values())
    rows = 2 if is_complex else 1
    figure = blank_figure(len(columns) + 0.2, rows + 0.25)
    axes = figure.subplots(rows, len(columns), squeeze=False)

    images = [np.abs(field) if is_complex else field.real for field in columns.values()]
    # The first column sets the scale, so that one failed run cannot wash out the others.
    lowest, highest = min(images[0].min(), 0), images[0].max()
    if is_complex:
        highest *= 1.3  # or a pure phase object would be blank white
    for panel, caption, image in zip(axes[-1], columns, images, strict=True):
        title = "" if is_complex else caption
        picture = draw(panel, image, title, cmap="gray", vmin=lowest, vmax=highest)
    colour_bar(picture)

    if is_complex:
        ends = phase_range(reference)
        for panel, (caption, field) in zip(axes[0], columns.items(), strict=True):
            phase = draw_phase(panel, metrics.align(field + 0j, reference + 0j), caption, ends)
        phase_bar(phase)
        axes[0, 0].set_ylabel("Phase")
        axes[1, 0].set_ylabel("Amplitude")
    scale_bar(axes[0, 0], pixel_size)
    return figure
