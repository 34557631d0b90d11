"""Figures of results. They are built without pyplot, so they need no display."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from phaseless import metrics
from phaseless.errors import InputError
from phaseless.records import Result, replacing

__all__ = ["demo_figure", "result_figure", "save"]

_PANEL_INCHES = 2.6
_DPI = 130
_SHARP_UP_TO = 256  # Pixels a side. Larger images shrink to fit, and would alias.
_ATOMS_SHOWN = 64
_CYCLIC = "twilight_shifted"


def result_figure(result: Result, truth: NDArray[Any] | None = None) -> Figure:
    """Draw a result: its phase and amplitude or, if real, its picture; its atoms; its history.

    Parameters
    ----------
    result
        The reconstruction.
    truth
        The true field. It adds a row with the truth and the error. A real array beside a complex
        result is taken as a phase in radians.
    """
    is_complex = np.iscomplexobj(result.field)
    atoms = getattr(result.prior, "atoms", None)
    top = ["phase", "amplitude"] if is_complex else ["image"]
    bottom = [] if truth is None else ["truth", "error"]
    if atoms is not None:
        top.append("atoms")
    if result.history:
        (bottom or top).append("history")

    rows = [row for row in (top, bottom) if row]
    columns = max(map(len, rows))
    figure = _figure(1.3 * columns, 1.1 * len(rows))
    figure.suptitle(result.method, fontweight="bold", parse_math=False)
    layout: Any = [row + ["."] * (columns - len(row)) for row in rows]
    axes = figure.subplot_mosaic(layout)

    (_draw_complex if is_complex else _draw_real)(axes, result.field, truth)
    if atoms is not None:
        _draw_atoms(axes["atoms"], atoms)
    if result.history:
        _draw_history(axes["history"], result.history)
    return figure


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
    atoms = getattr(priors[-1], "atoms", None) if priors else None
    columns = 2 + len(results) + (atoms is not None)
    figure = _figure(columns, 1.18)
    axes = figure.subplots(1, columns)

    # A few pixels near zero frequency would otherwise leave the single photons black.
    brightest = max(np.percentile(frame, 99.5), 1)
    title = f"One measured frame\n{np.mean(frame):.2g} photons per pixel"
    _draw(axes[0], frame, title, cmap="gray", vmin=0, vmax=brightest)
    phase = _draw_phase(axes[1], truth, "True phase\nwrapped, in radians")
    for panel, (label, result) in zip(axes[2:], results.items(), strict=False):
        title = f"{label}\nRMSE {metrics.phase_rmse(result.field, truth):.2f} rad"
        _draw_phase(panel, metrics.align(result.field, truth), title)
    if atoms is not None:
        _draw_atoms(axes[-1], atoms)
    _phase_bar(phase, beside=axes[-1])
    return figure


def save(figure: Figure, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a figure, whole or not at all, in the format that the suffix of `path` names."""
    # PGF is left out because it needs LaTeX.
    formats = sorted(figure.canvas.get_supported_filetypes().keys() - {"pgf"})
    if Path(path).suffix[1:].lower() not in formats:
        raise InputError(f"Cannot save a figure as {path}. End it in one of {', '.join(formats)}.")
    with replacing(path, overwrite=overwrite) as temporary:
        figure.savefig(temporary, bbox_inches="tight")


def _figure(width: float, height: float) -> Figure:
    """An empty figure, its size given in panels."""
    size = (_PANEL_INCHES * width, _PANEL_INCHES * height)
    return Figure(figsize=size, dpi=_DPI, layout="constrained")


def _draw_complex(axes: dict[str, Axes], field: NDArray[Any], truth: NDArray[Any] | None) -> None:
    if truth is not None:
        truth = truth if np.iscomplexobj(truth) else np.exp(1j * truth)
        field = metrics.align(field, truth)
        _phase_bar(_draw_phase(axes["truth"], truth, "True phase"))
        title = f"Phase error\nRMSE {metrics.phase_rmse(field, truth):.3f} rad"
        _draw_error(axes["error"], np.angle(field * truth.conj()), title)
    _phase_bar(_draw_phase(axes["phase"], field, "Phase"))
    _bar(_draw(axes["amplitude"], np.abs(field), "Amplitude", cmap="gray", vmin=0))


def _draw_real(axes: dict[str, Axes], image: NDArray[Any], truth: NDArray[Any] | None) -> None:
    picture = _draw(axes["image"], image, "Image", cmap="gray")
    _bar(picture)
    if truth is None:
        return
    if truth.shape != image.shape or np.any(truth.imag):
        raise InputError(
            f"The truth must be real and of shape {image.shape} like the result, but it is "
            f"{truth.dtype} of shape {truth.shape}."
        )
    _bar(_draw(axes["truth"], truth.real, "Truth", cmap="gray", norm=picture.norm))
    error = image - truth.real.astype(float)
    _draw_error(axes["error"], error, f"Error\nRMSE {np.sqrt(np.mean(error**2)):.3g}")


def _draw(axes: Axes, image: NDArray[Any], title: str, **style: Any) -> AxesImage:
    """Draw an image, or the channels of a colour image side by side."""
    axes.set_title(title, fontsize=11, parse_math=False)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    flat = np.concatenate(image, axis=1) if image.ndim == 3 else image
    interpolation = "nearest" if max(flat.shape) <= _SHARP_UP_TO else "hanning"
    # Resample colours, not values: the mean of −π and π is not 0.
    return axes.imshow(flat, interpolation=interpolation, interpolation_stage="rgba", **style)


def _draw_phase(axes: Axes, field: NDArray[Any], title: str) -> AxesImage:
    return _draw(axes, np.angle(field), title, cmap=_CYCLIC, vmin=-np.pi, vmax=np.pi)


def _draw_error(axes: Axes, error: NDArray[Any], title: str) -> None:
    limit = np.abs(error).max() or 1
    _bar(_draw(axes, error, title, cmap="RdBu_r", vmin=-limit, vmax=limit))


def _draw_atoms(axes: Axes, atoms: NDArray[Any]) -> None:
    shown = atoms[:, :_ATOMS_SHOWN]
    count = f"{shown.shape[1]} of {atoms.shape[1]}"
    if np.iscomplexobj(atoms):
        # An atom's global phase is arbitrary; a zero-phase sum gives like atoms like colours.
        phases = np.angle(shown * np.exp(-1j * np.angle(shown.sum(axis=0))))
        cmap = colormaps[_CYCLIC].with_extremes(bad="0.25")
        title = f"Learned atoms, phase\n{count}"
        _draw(axes, _mosaic(phases), title, cmap=cmap, vmin=-np.pi, vmax=np.pi)
    else:
        peaks = np.abs(shown).max(axis=0)
        scaled = shown / np.where(peaks > 0, peaks, 1)
        _draw(axes, _mosaic(scaled), f"Learned atoms\n{count}", cmap="gray", vmin=-1, vmax=1)


def _mosaic(atoms: NDArray[Any]) -> NDArray[Any]:
    """Tile the columns of `atoms` as square patches in reading order, with NaN between them."""
    patch, across = math.isqrt(len(atoms)), math.ceil(math.sqrt(atoms.shape[1]))
    tiles = np.full((across**2, patch + 1, patch + 1), np.nan)
    tiles[: atoms.shape[1], :patch, :patch] = atoms.T.reshape(-1, patch, patch)
    grid = tiles.reshape(across, across, patch + 1, patch + 1).swapaxes(1, 2)
    return grid.reshape(across * (patch + 1), -1)[:-1, :-1]


def _draw_history(axes: Axes, history: dict[str, NDArray[Any]]) -> None:
    lines = [axes.plot(range(1, len(v) + 1), v, marker=".")[0] for v in history.values()]
    if any(np.any(np.asarray(values) > 0) for values in history.values()):
        axes.set_yscale("log", nonpositive="mask")
    for text in axes.legend(lines, list(history), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set_title("History", fontsize=11)
    axes.set_xlabel("Iteration")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)


def _bar(image: AxesImage, beside: Axes | None = None) -> Colorbar:
    # An inset keeps the bar as tall as the image, whatever its aspect.
    bar = Colorbar((beside or image.axes).inset_axes((1.04, 0, 0.04, 1)), image)
    bar.outline.set_linewidth(0.4)
    return bar


def _phase_bar(image: AxesImage, beside: Axes | None = None) -> None:
    _bar(image, beside).set_ticks([-np.pi, 0, np.pi], labels=["−π", "0", "π"])
