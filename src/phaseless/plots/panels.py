"""The panels that figures are made of."""

import math
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import EngFormatter, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.typing import NDArray

from phaseless.backend import to_numpy

_PANEL_INCHES = 2.6
_DPI = 130
_SHARP_UP_TO = 256  # Pixels a side. Larger images shrink to fit, and would alias.
_ATOMS_SHOWN = 64
_CYCLIC = "twilight_shifted"
_STRAY_PIXELS = 10  # more than these at either end of a scale may be a small object
_WHOLE_TURN = (-np.pi, np.pi)


class _NotebookFigure(Figure):
    """A notebook shows a plain figure only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        return png_of(self)


def png_of(figure: Figure) -> bytes:
    stream = BytesIO()
    figure.savefig(stream, format="png", bbox_inches="tight")
    return stream.getvalue()


def blank_figure(width: float, height: float) -> Figure:
    """An empty figure, its size given in panels."""
    size = (_PANEL_INCHES * width, _PANEL_INCHES * height)
    return _NotebookFigure(figsize=size, dpi=_DPI, layout="constrained")


def draw(axes: Axes, image: NDArray[Any], title: str, **style: Any) -> AxesImage:
    """Draw an image, or the channels of a colour image side by side."""
    axes.set_title(title, fontsize=11, parse_math=False)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    flat = np.concatenate(image, axis=1) if image.ndim == 3 else image
    interpolation = "nearest" if max(flat.shape) <= _SHARP_UP_TO else "hanning"
    # Resample colours, not values: the mean of −π and π is not 0.
    return axes.imshow(flat, interpolation=interpolation, interpolation_stage="rgba", **style)


def phase_range(field: NDArray[Any]) -> tuple[float, float]:
    """The ends of a phase scale for this field: ±π, or less for a weak object, which that hides."""
    bright = np.abs(field) > 0.1 * np.abs(field).max()
    if not bright.any():
        return _WHOLE_TURN
    phases = np.sort(np.angle(field[bright]))
    spared = min(len(phases) // 500, _STRAY_PIXELS)
    lowest, highest = phases[[spared, -1 - spared]]
    if not 0 < highest - lowest < np.pi:
        return _WHOLE_TURN
    margin = 0.15 * (highest - lowest)
    return float(lowest - margin), float(highest + margin)


def draw_phase(axes: Axes, field: NDArray[Any], title: str, ends: tuple[float, float]) -> AxesImage:
    """A zero has no phase, and is left blank."""
    cmap = _CYCLIC if ends == _WHOLE_TURN else "cividis"
    phase = np.where(field != 0, np.angle(field), np.nan)
    return draw(axes, phase, title, cmap=cmap, vmin=ends[0], vmax=ends[1])


def draw_amplitude(axes: Axes, amplitude: NDArray[Any]) -> None:
    """On a scale that shows weak absorption, but does not blow up the noise of an even beam."""
    known = amplitude[np.isfinite(amplitude)]
    lowest, middle, highest = np.percentile(known, (0.2, 50, 99.8)) if known.size else (0, 0, 0)
    ends = {"vmin": min(lowest, 0.85 * middle), "vmax": max(highest, 1.15 * middle) or None}
    colour_bar(draw(axes, amplitude, "Amplitude", cmap="gray", **ends))


def scale_bar(axes: Axes, pixel_size: float | None) -> None:
    """Mark a round length, up to a third of the image's width, if the pixel size is known."""
    if pixel_size is None:
        return
    room = abs(np.diff(axes.get_xlim()).item()) * pixel_size / 3
    decade = 10 ** math.floor(math.log10(room))
    length = decade * max((step for step in (2, 5) if step * decade <= room), default=1)
    label, pixels = EngFormatter("m")(length), length / pixel_size
    bar = AnchoredSizeBar(
        axes.transData, pixels, label, "lower right", pad=0.3, size_vertical=pixels / 25
    )
    bar.patch.set(alpha=0.8, linewidth=0)
    axes.add_artist(bar)


def draw_error(axes: Axes, error: NDArray[Any], title: str) -> None:
    limit = np.abs(error).max() or 1
    colour_bar(draw(axes, error, title, cmap="RdBu_r", vmin=-limit, vmax=limit))


def atoms_of(prior: Any) -> NDArray[Any] | None:
    """The atoms that a prior has to show. One learned on an empty field of view may have none."""
    atoms = getattr(prior, "atoms", None)
    return None if atoms is None or 0 in atoms.shape else to_numpy(atoms)


def draw_atoms(axes: Axes, atoms: NDArray[Any]) -> None:
    shown = atoms[:, :_ATOMS_SHOWN]
    count = f"{shown.shape[1]} of {atoms.shape[1]}"
    if np.iscomplexobj(atoms):
        # An atom's global phase is arbitrary; a zero-phase sum gives like atoms like colours.
        phases = np.angle(shown * np.exp(-1j * np.angle(shown.sum(axis=0))))
        cmap = colormaps[_CYCLIC].with_extremes(bad="0.25")
        title = f"Learned atoms, phase\n{count}"
        draw(axes, _mosaic(phases), title, cmap=cmap, vmin=-np.pi, vmax=np.pi)
    else:
        peaks = np.abs(shown).max(axis=0)
        scaled = shown / np.where(peaks > 0, peaks, 1)
        draw(axes, _mosaic(scaled), f"Learned atoms\n{count}", cmap="gray", vmin=-1, vmax=1)


def _mosaic(atoms: NDArray[Any]) -> NDArray[Any]:
    """Tile the columns of `atoms` as square patches in reading order, with NaN between them."""
    patch, across = math.isqrt(len(atoms)), math.ceil(math.sqrt(atoms.shape[1]))
    tiles = np.full((across**2, patch + 1, patch + 1), np.nan)
    tiles[: atoms.shape[1], :patch, :patch] = atoms.T.reshape(-1, patch, patch)
    grid = tiles.reshape(across, across, patch + 1, patch + 1).swapaxes(1, 2)
    return grid.reshape(across * (patch + 1), -1)[:-1, :-1]


def draw_history(axes: Axes, history: dict[str, NDArray[Any]]) -> None:
    # Figures that begin late still end with the run.
    end = 1 + max(map(len, history.values()), default=0)
    lines = [axes.plot(range(end - len(v), end), v, marker=".")[0] for v in history.values()]
    if any(np.any(np.asarray(values) > 0) for values in history.values()):
        axes.set_yscale("log", nonpositive="mask")
    legend = axes.legend(
        lines, list(history), frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_title("History", fontsize=11)
    axes.set_xlabel("Iteration")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)


def colour_bar(image: AxesImage, beside: Axes | None = None) -> Colorbar:
    # An inset keeps the bar as tall as the image, whatever its aspect.
    bar = Colorbar((beside or image.axes).inset_axes((1.04, 0, 0.04, 1)), image)
    bar.outline.set_linewidth(0.4)
    return bar


def phase_bar(image: AxesImage, beside: Axes | None = None) -> None:
    bar = colour_bar(image, beside)
    if image.norm.vmax == np.pi:
        bar.set_ticks([-np.pi, 0, np.pi], labels=["−π", "0", "π"])
