"""Let a process that is told to end remove its drafts first."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

# From a job scheduler or `kill`, and from a terminal that closes. Windows has only the first.
_SIGNALS = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def unwound_on_termination() -> Iterator[None]:
    """A signal that would end the process runs the block's `finally` clauses, and then ends it.

    A program's own handlers are left alone. Python lets only the main thread handle signals.
    """
    is_main = current_thread() is main_thread()
    taken = [one for one in _SIGNALS if is_main and signal.getsignal(one) is signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        if not received:  # a second signal must not cut the cleaning short
            received.append(number)
            raise SystemExit(128 + number)

    try:
        for one in taken:
            signal.signal(one, unwind)
        yield
    finally:
        for one in taken:
            signal.signal(one, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
