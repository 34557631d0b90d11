"""Figures of results. They are built without pyplot, so they need no display."""

from phaseless.plots.comparison import comparison_figure
from phaseless.plots.demo import demo_figure
from phaseless.plots.result import result_figure
from phaseless.plots.saving import save

__all__ = ["comparison_figure", "demo_figure", "result_figure", "save"]
