"""The progress bar. Any layer may count a round on it, and none can read it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

Item = TypeVar("Item")


class Bar:
    """One line: the stage, how far it has come, and the time since the first stage began."""

    def __init__(self, display: Progress, label: str) -> None:
        self._display, self._task = display, display.add_task(label, total=None, count="")
        self._rounds, self._has_total = 0, False

    def count_round(self) -> None:
        if not self._has_total:
            self._rounds += 1
            self._display.update(self._task, count=f"round {self._rounds}")

    def tracked(self, items: Iterable[Item], label: str, total: int | None) -> Iterator[Item]:
        """`items`, as a stage of at most `total` steps, if that is known."""
        self._display.refresh()
        self._has_total = True
        of_total = "" if total is None else f"/{total}"
        self._display.update(self._task, description=label, total=total, count=f"0{of_total}")
        for done, item in enumerate(items, start=1):
            yield item
            self._display.update(self._task, completed=done, count=f"{done}{of_total}")


_current: ContextVar[Bar | None] = ContextVar("progress_bar", default=None)


@contextmanager
def progress_bar(label: str, *, show: bool) -> Iterator[Bar]:
    """A bar, drawn on standard error if `show` is set and that is a terminal.

    It begins with the stage `label`, whose length is not known.
    """
    console = Console(stderr=True)
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=console,
        refresh_per_second=4,
        transient=True,
        redirect_stdout=Console().is_terminal,
    )
    bar = Bar(display, label)
    token = _current.set(bar)
    try:
        if show and console.is_terminal:
            with display:
                yield bar
        else:
            yield bar
    finally:
        _current.reset(token)


def count_round() -> None:
    """Count one round of a search on the bar of the run that is going on, if there is one."""
    if (bar := _current.get()) is not None:
        bar.count_round()
