"""One pool of threads for all parallel work.

NumPy, SciPy and the compiled kernels release the interpreter lock, so plain threads scale. Each
thread takes a whole block of work and gets one BLAS thread: nested pools would fight for cores.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock, local
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class _Loan:
    """BLAS's threads, borrowed for as long as any caller is inside `own_threads`."""

    lock = Lock()
    holders = 0
    count = 1
    limiter: Any = None


_this_thread = local()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(
        count, "phaseless", initializer=setattr, initargs=(_this_thread, "is_alone", True)
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def thread_count() -> int:
    """As many threads as BLAS may use, so that `OMP_NUM_THREADS` and its like are obeyed."""
    if getattr(_this_thread, "is_alone", False):
        return 1
    if _Loan.holders:
        return _Loan.count
    counts = [library.num_threads for library in _blas().lib_controllers]
    if not counts:  # threadpoolctl does not see Apple's
        asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
        return (int(asked) if asked.isdecimal() else 0) or os.cpu_count() or 1
    return min(counts)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread. Its idle threads spin, so hold it across a whole computation."""
    with _Loan.lock:
        if not _Loan.holders:
            _Loan.count = thread_count()
            _Loan.limiter = _blas().limit(limits=1)
        _Loan.holders += 1
    try:
        yield
    finally:
        with _Loan.lock:
            _Loan.holders -= 1
            if not _Loan.holders:
                _Loan.limiter.restore_original_limits()


@contextmanager
def this_thread_only() -> Iterator[None]:
    """Hand no work to the pool, as the pool's own threads do not."""
    before, _this_thread.is_alone = getattr(_this_thread, "is_alone", False), True
    try:
        yield
    finally:
        _this_thread.is_alone = before


def parallel_map(work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield `work(item)` for each item, in order, computed by the caller and the pool."""
    if len(items) == 1 or thread_count() == 1:
        yield from map(work, items)
        return
    with own_threads():
        pool = _pool(thread_count() - 1)
        futures = {number: pool.submit(work, item) for number, item in enumerate(items)}
        untried = iter(range(len(items)))
        try:
            for number in range(len(items)):
                # Waking a thread takes as long as a small item, so the caller works, not waits.
                while not futures[number].done() and (other := next(untried, None)) is not None:
                    if other in futures and futures[other].cancel():
                        futures[other] = _done_here(work, items[other])
                yield futures.pop(number).result()
        finally:
            for future in futures.values():
                future.cancel()


def _done_here(work: Callable[[Item], Outcome], item: Item) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    with this_thread_only():
        future.set_result(work(item))
    return future
