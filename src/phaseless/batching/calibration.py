"""One calibration for many jobs."""

from dataclasses import replace

import numpy as np

from phaseless.batching.fingerprint import fingerprint
from phaseless.jobs import Job
from phaseless.methods import Method
from phaseless.pipeline.series import Series
from phaseless.records import Result

_OWN = ("valid", "flat", "noise")
"""What may differ between jobs that have one setup and the same optics."""


class JobSeries:
    """What the jobs so far have shown of their instrument and their objects."""

    def __init__(self, first: Job, method: Method) -> None:
        arguments = first.arguments(method)
        del arguments["intensities"]
        self._method, self._optics = method, fingerprint(arguments["optics"])
        self._usual = {name: arguments[name] for name in _OWN}
        self._series = Series(**arguments, device=first.setup.device)

    @property
    def is_found(self) -> bool:
        return self._series.is_calibrated

    def serves(self, job: Job) -> bool:
        """Whether the `job` states the same optics as the first."""
        return fingerprint(job.scan.optics) == self._optics

    def run(self, job: Job) -> Result:
        """Reconstruct a job that it `serves`, and learn from it."""
        given = job.arguments(self._method)
        own = {
            name: given[name]
            for name, usual in self._usual.items()
            if not (given[name] is usual or np.array_equal(given[name], usual))
        }
        result = self._series.reconstruct(given["intensities"], **own)
        return replace(result, notes=(*job.measurement.notes, *result.notes))
