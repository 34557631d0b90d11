"""Write a figure to a file."""

from pathlib import Path

from matplotlib.figure import Figure

from phaseless.errors import InputError
from phaseless.records import replacing


def save(figure: Figure, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a figure, whole or not at all, in the format that the suffix of `path` names."""
    # PGF is left out because it needs LaTeX.
    formats = sorted(figure.canvas.get_supported_filetypes().keys() - {"pgf"})
    if Path(path).suffix[1:].lower() not in formats:
        raise InputError(f"Cannot save a figure as {path}. End it in one of {', '.join(formats)}.")
    with replacing(path, overwrite=overwrite) as temporary:
        figure.savefig(temporary, bbox_inches="tight")
