"""The figure of one result."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from phaseless import metrics
from phaseless.backend import Array, to_numpy
from phaseless.errors import InputError
from phaseless.optics import wrapped
from phaseless.plots.panels import (
    atoms_of,
    blank_figure,
    colour_bar,
    draw,
    draw_amplitude,
    draw_atoms,
    draw_error,
    draw_history,
    draw_phase,
    phase_bar,
    phase_range,
    scale_bar,
)
from phaseless.plots.scan import draw_probe, draw_shifts, draw_slices, zoom_to
from phaseless.records import Result
from phaseless.scoring import comparable

_DIMMEST = 0.05  # of the greatest exposure; the noise of a dimmer rim would set the scales
_MOST_IN_ONE_ROW = 3


def result_figure(
    result: Result, truth: Array | None = None, *, atoms: bool = False, history: bool = False
) -> Figure:
    """The figure that `Result.plot` describes."""
    field, optics = to_numpy(result.field), wrapped(result.optics)
    is_complex, scan = np.iscomplexobj(field), optics.scan
    learned = atoms_of(result.prior) if atoms else None
    is_shown = {
        "object": True,
        "unwrapped": result.unwrapped is not None,
        "amplitude": is_complex,
        "slices": len(result.slices) > 1,
        "frame": result.central_frame is not None,
        "probe": scan is not None,
        "shifts": scan is not None and result.position_shifts is not None,
        "truth": truth is not None,
        "error": truth is not None,
        "atoms": learned is not None,
        "history": history and bool(result.history),
    }
    figure, axes = _panels([name for name in is_shown if is_shown[name]])
    colour = "black" if result.trusted else "firebrick"
    figure.suptitle(headline(result), color=colour, fontsize=11, parse_math=False)

    if truth is not None:
        truth = _checked_truth(to_numpy(truth), replace(result, field=field))
    is_seen = optics.where_lit(np.ones(field.shape[-2:]), _DIMMEST) > 0
    (_draw_phases if is_complex else _draw_real)(axes, field * is_seen, truth)
    if is_complex:
        draw_amplitude(axes["amplitude"], np.where(is_seen, abs(field), np.nan))
    if result.unwrapped is not None:
        unwrapped = np.where(is_seen, to_numpy(result.unwrapped), np.nan)
        colour_bar(draw(axes["unwrapped"], unwrapped, "Unwrapped phase, rad"))
    if "slices" in axes:
        draw_slices(axes["slices"], to_numpy(result.slices), is_seen)
    if field.ndim == 2:
        for name in axes.keys() & {"object", "unwrapped", "amplitude", "truth", "error"}:
            zoom_to(axes[name], is_seen)
    scale_bar(axes["object"], result.pixel_size)
    if result.central_frame is not None:
        frame = to_numpy(result.central_frame)
        colour_bar(draw(axes["frame"], frame, "Central frame", cmap="gray", vmin=0))
    if scan is not None:
        modes, name = scan.shown_probe
        draw_probe(axes["probe"], to_numpy(modes), name)
        if result.position_shifts is not None:
            draw_shifts(axes["shifts"], scan.places, to_numpy(result.position_shifts))
    if learned is not None:
        draw_atoms(axes["atoms"], learned)
    if "history" in axes:
        draw_history(axes["history"], result.history)
    return figure


def headline(result: Result) -> str:
    """The method, the verdict, the resolution and the expected error, in short lines."""
    lines = [f"{result.method}: {'trusted' if result.trusted else 'NOT TRUSTED'}"]
    if result.resolution is not None:
        lines[0] += f", finest period {result.resolution_text}"
    if result.phase_error is not None:
        caveat = "" if result.trusted else " if the model is right"
        lines.append(f"Expected phase error {result.phase_error:.3f} rad{caveat}")
    if result.is_mostly_slow:
        lines.append(f"Mostly in slow changes; {result.detail_error:.3f} rad in the detail")
    return "\n".join(lines)


def _panels(names: list[str]) -> tuple[Figure, dict[str, Axes]]:
    rows = 1 if len(names) <= _MOST_IN_ONE_ROW else 2
    columns = ceil(len(names) / rows)
    figure = blank_figure(1.3 * columns, 1.1 * rows + 0.25)
    return figure, {name: figure.add_subplot(rows, columns, n) for n, name in enumerate(names, 1)}


def _checked_truth(truth: NDArray[Any], result: Result) -> NDArray[Any] | None:
    field = result.field
    if truth.shape != field.shape:
        raise InputError(f"The truth has shape {truth.shape}, but the result has {field.shape}.")
    if np.iscomplexobj(field):
        truth = truth if np.iscomplexobj(truth) else np.exp(1j * truth)
        return comparable(truth, result)
    if np.any(truth.imag):
        raise InputError("The result is real, so the truth must be real too.")
    return truth.real


def _draw_phases(axes: dict[str, Axes], field: NDArray[Any], truth: NDArray[Any] | None) -> None:
    ends = phase_range(field if truth is None else truth)
    if truth is not None:
        field = metrics.align(field, truth)
        phase_bar(draw_phase(axes["truth"], truth, "True phase, rad", ends))
        title = f"Phase error\nRMSE {metrics.phase_rmse(field, truth, where=truth != 0):.3f} rad"
        draw_error(axes["error"], np.angle(field * truth.conj() + 0), title)
    phase_bar(draw_phase(axes["object"], field, "Phase, rad", ends))


def _draw_real(axes: dict[str, Axes], image: NDArray[Any], truth: NDArray[Any] | None) -> None:
    picture = draw(axes["object"], image, "Image", cmap="gray")
    colour_bar(picture)
    if truth is not None:
        colour_bar(draw(axes["truth"], truth, "Truth", cmap="gray", norm=picture.norm))
        error = image - truth.astype(float)
        draw_error(axes["error"], error, f"Error\nRMSE {np.sqrt(np.mean(error**2)):.3g}")
