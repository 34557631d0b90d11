"""The progress bar."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def tracked(items: Iterable[Item], label: str, total: int, *, show: bool) -> Iterable[Item]:
    """`items`, drawing a bar on standard error if `show` is set and that is a terminal."""
    console = Console(stderr=True)
    if not (show and console.is_terminal):
        return items
    return track(items, label, total=total, console=console, transient=True)
