"""The figure of one result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from phaseless import metrics
from phaseless.errors import InputError
from phaseless.optics import wrapped
from phaseless.plots.panels import (
    atoms_of,
    blank_figure,
    colour_bar,
    draw,
    draw_atoms,
    draw_error,
    draw_history,
    draw_phase,
    phase_bar,
    phase_limit,
    scale_bar,
)
from phaseless.plots.scan import draw_probe, draw_shifts
from phaseless.records import Result

_DIMMEST = 0.05  # of the greatest exposure; the noise of a dimmer rim would set the scales


def result_figure(result: Result, truth: NDArray[Any] | None = None) -> Figure:
    """Draw a result's verdict, its phase and amplitude (if real, its picture), atoms and history.

    An unwrapped phase, if the result has one, stands beside the wrapped one.

    Parameters
    ----------
    result
        The reconstruction.
    truth
        The true field. It adds a row with the truth and the error. A real array beside a complex
        result is taken as a phase in radians.
    """
    is_complex = np.iscomplexobj(result.field)
    atoms = atoms_of(result.prior)
    top = ["phase", "amplitude"] if is_complex else ["image"]
    if result.unwrapped is not None:
        top.insert(1, "unwrapped")
    if (frame := result.central_frame) is not None:
        top.insert(0, "frame")
    optics = wrapped(result.optics)
    top += ["probe"] * (optics.scan is not None) + ["shifts"] * (result.position_shifts is not None)
    bottom = [] if truth is None else ["truth", "error"]
    learned = ["atoms"] * (atoms is not None) + ["history"] * bool(result.history)
    (bottom if bottom or optics.scan is not None else top).extend(learned)

    rows = [row for row in (top, bottom) if row]
    columns = max(map(len, rows))
    figure = blank_figure(1.3 * columns, 1.1 * len(rows) + 0.1)
    colour = "black" if result.trusted else "firebrick"
    figure.suptitle(_headline(result), color=colour, fontweight="bold", parse_math=False)
    layout: Any = [row + ["."] * (columns - len(row)) for row in rows]
    axes = figure.subplot_mosaic(layout)

    (_draw_complex if is_complex else _draw_real)(
        axes, optics.where_lit(result.field, _DIMMEST), truth
    )
    scale_bar(axes["phase" if is_complex else "image"], optics.field_pixel)
    if result.unwrapped is not None:
        colour_bar(draw(axes["unwrapped"], result.unwrapped, "Unwrapped phase, rad"))
    if frame is not None:
        colour_bar(draw(axes["frame"], frame, "Central frame", cmap="gray", vmin=0))
    if (scan := optics.scan) is not None:
        draw_probe(axes["probe"], *scan.shown_probe)
        if result.position_shifts is not None:
            draw_shifts(axes["shifts"], scan.places, result.position_shifts)
    if atoms is not None:
        draw_atoms(axes["atoms"], atoms)
    if result.history:
        draw_history(axes["history"], result.history)
    return figure


def _headline(result: Result) -> str:
    headline = f"{result.method}: {'trusted' if result.trusted else 'NOT TRUSTED'}"
    if result.resolution is not None:
        headline += f", finest period {result.resolution:.1f} pixels"
    if result.phase_error is None:
        return headline
    caveat = "" if result.trusted else " if the model is right"
    slow = f", mostly slow; {result.detail_error:.3f} in detail" if result.is_mostly_slow else ""
    return f"{headline}\nExpected phase error {result.phase_error:.3f} rad{slow}{caveat}"


def _draw_complex(axes: dict[str, Axes], field: NDArray[Any], truth: NDArray[Any] | None) -> None:
    limit = phase_limit(field)
    if truth is not None:
        truth = truth if np.iscomplexobj(truth) else np.exp(1j * truth)
        limit = phase_limit(truth)
        field = metrics.align(field, truth)
        phase_bar(draw_phase(axes["truth"], truth, "True phase", limit))
        title = f"Phase error\nRMSE {metrics.phase_rmse(field, truth, where=truth != 0):.3f} rad"
        draw_error(axes["error"], np.angle(field * truth.conj() + 0), title)
    phase_bar(draw_phase(axes["phase"], field, "Phase", limit))
    colour_bar(draw(axes["amplitude"], np.abs(field), "Amplitude", cmap="gray", vmin=0))


def _draw_real(axes: dict[str, Axes], image: NDArray[Any], truth: NDArray[Any] | None) -> None:
    picture = draw(axes["image"], image, "Image", cmap="gray")
    colour_bar(picture)
    if truth is None:
        return
    if truth.shape != image.shape or np.any(truth.imag):
        raise InputError(
            f"The truth must be real and of shape {image.shape} like the result, but it is "
            f"{truth.dtype} of shape {truth.shape}."
        )
    colour_bar(draw(axes["truth"], truth.real, "Truth", cmap="gray", norm=picture.norm))
    error = image - truth.real.astype(float)
    draw_error(axes["error"], error, f"Error\nRMSE {np.sqrt(np.mean(error**2)):.3g}")
