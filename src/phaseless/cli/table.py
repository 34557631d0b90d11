"""Tables as plain text."""

from collections.abc import Iterable, Sequence
from io import StringIO

_WIDTH = 10_000  # a row stays on one line, whatever the terminal


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, and the others to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(*header, box=None, pad_edge=False)
    for column in grid.columns[1:]:
        column.justify = "right"
    for row in rows:
        grid.add_row(*map(Text, row))
    stream = StringIO()
    Console(file=stream, width=_WIDTH, color_system=None, force_jupyter=False).print(grid)
    return stream.getvalue().rstrip()
