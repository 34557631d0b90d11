"""Compiled loops, for what BLAS cannot do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from numba.core import event

# Sums may be reordered, which lets them vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use and keep the code on disk. It runs without the lock."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        with suppress(RuntimeError):  # nowhere to write, so each process compiles anew
            compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper of kernels, written into each caller so that its loops vectorise there."""
    return numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function)


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self._pending = [callback]

    def on_start(self, _: event.Event) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once, should a kernel have to be compiled rather than read from disk."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield
