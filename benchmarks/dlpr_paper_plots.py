"""The plots of dlpr_paper.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

STYLES = {
    "twf": ("#777777", "x"),
    "gs-f": ("#E69F00", "v"),
    "spar": ("#009E73", "s"),
    "dlpr": ("#0072B2", "o"),
    "dlpr with prior": ("#56B4E9", "^"),
    "adaptive": ("#D55E00", "D"),
}
DPI = 90


@dataclass(frozen=True)
class Curves:
    """Phase errors, a row for each noise level and a column for each method."""

    axis: str
    levels: Sequence[float]
    methods: Sequence[str]
    errors: np.ndarray

    @property
    def label(self) -> str:
        return "χ" if self.axis == "chi" else "SNR (dB)"


def plot_curves(panels: dict[str, Curves], path: Path) -> None:
    figure = Figure((1.8 + 2.5 * len(panels), 3), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        for method, errors in zip(curves.methods, curves.errors.T, strict=True):
            colour, marker = STYLES[method]
            axes.plot(curves.levels, errors, color=colour, marker=marker, ms=4, label=method)
        axes.set(title=title, xlabel=curves.label, yscale="log")
        axes.set_xscale("log" if curves.axis == "chi" else "linear")
        axes.set_xticks(curves.levels)
        axes.grid(alpha=0.3)
    row[0].set_ylabel("Phase RMSE (rad)")
    row[0].yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    row[0].yaxis.set_major_formatter("{x:g}")
    row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=DPI)


def plot_phases(objects: dict[str, dict[str, np.ndarray]], path: Path, *, wrapped: bool) -> None:
    """A row for each object and a column for each method, on the colour scale of the "truth"."""
    columns = len(next(iter(objects.values())))
    figure = Figure((1.4 * columns + 1, 1.5 * len(objects) + 0.3), layout="constrained")
    grid = figure.subplots(len(objects), columns, squeeze=False)
    for row, (name, phases) in zip(grid, objects.items(), strict=True):
        low, high = (-np.pi, np.pi) if wrapped else (phases["truth"].min(), phases["truth"].max())
        for axes, (method, phase) in zip(row, phases.items(), strict=True):
            colours = "twilight" if wrapped else "viridis"
            image = axes.imshow(phase, colours, vmin=low, vmax=high, interpolation="nearest")
            axes.set(title=method, xticks=[], yticks=[])
        row[0].set_ylabel(name.replace("_", " "))
        figure.colorbar(image, ax=row, label="rad", shrink=0.8, pad=0.01)
    figure.savefig(path, dpi=DPI)
