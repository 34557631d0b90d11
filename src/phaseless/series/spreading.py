"""A series on a Dask cluster: one worker finds the calibration, and each takes a run of items."""

import time
from collections.abc import Generator, Iterator, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from distributed import Client, KilledWorker

from phaseless.batching.calibration import JobSeries
from phaseless.batching.cluster import WORKERS_DIED, result_of, sent_once
from phaseless.errors import InputError
from phaseless.series.parts import Item
from phaseless.series.work import Plan, calibrated, finished

# Each run begins from the first item's calibration, so few are better. But a worker that joins
# late, or is quicker, can only take a run that has not begun.
_LONGEST_RUN = 250
_POLL_SECONDS = 0.1


class Spread:
    """The workers write the parts themselves, so no finished item depends on their survival."""

    def __init__(self, client: Client, plan: Plan, first: Sequence[int]) -> None:
        """Find the calibration on the `first` good one of these items."""
        self._client, self._parts = client, plan.parts
        self._plan = sent_once(client, plan)
        try:
            found = result_of(client.submit(calibrated, self._plan, first, pure=False))
        except KilledWorker as error:
            raise InputError(f"The first item failed. {WORKERS_DIED}") from error
        self._calibration = sent_once(client, found)

    def finished(self, numbers: Sequence[int]) -> Iterator[int]:
        """Yield each of the `numbers` once its item is written."""
        slots = [name for name, threads in self._client.nthreads().items() for _ in range(threads)]
        lanes = max(len(slots), 1)
        count = min(lanes * ceil(len(numbers) / (lanes * _LONGEST_RUN)), len(numbers))
        runs = [one.tolist() for one in np.array_split(numbers, count)] if count else []
        waiting = set(numbers)
        # Left to itself, Dask prefers the one worker that holds the plan.
        placed = [
            self._submitted(*pair) for pair in zip(runs, cycle(slots or [None]), strict=False)
        ]
        suspects = yield from self._watched(dict(placed), waiting)
        # Dask blames every task that was queued on a dying worker, so each gets a trial of its own.
        for run in suspects:
            while left := [number for number in run if not self._parts.has(number)]:
                if not (yield from self._watched(dict([self._submitted(left, None)]), waiting)):
                    break
                if not self._parts.has(left[0]):
                    self._parts.write(left[0], Item("", doubts=(WORKERS_DIED,)), {})
        yield from waiting  # a network's file system may show them late

    def _submitted(self, run: list[int], worker: str | None) -> tuple[Any, list[int]]:
        where = {"workers": [worker], "allow_other_workers": True} if worker else {}
        arguments = self._plan, self._calibration, run
        return self._client.submit(_finish, *arguments, pure=False, **where), run

    def _watched(
        self, runs: dict[Any, list[int]], waiting: set[int]
    ) -> Generator[int, None, list[list[int]]]:
        """Yield the `waiting` numbers as they are written. Returns the runs that killed workers."""
        suspects = []
        while runs:
            time.sleep(_POLL_SECONDS)
            for future in [one for one in runs if one.done()]:
                run = runs.pop(future)
                try:
                    result_of(future)
                except KilledWorker:
                    suspects.append(run)
            written = waiting & self._parts.numbers()
            waiting -= written
            yield from written
        return suspects


def _finish(plan: Plan, calibration: JobSeries | None, numbers: list[int]) -> int:
    return sum(1 for _ in finished(plan, calibration, numbers))
