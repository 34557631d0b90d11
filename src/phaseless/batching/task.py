"""What a worker does with one scan."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Literal

from phaseless.batching import drafts
from phaseless.batching.calibration import JobSeries
from phaseless.batching.fingerprint import fingerprint
from phaseless.errors import InputError
from phaseless.io.setup import Setup
from phaseless.jobs import Job
from phaseless.loading import load
from phaseless.methods import Method
from phaseless.records import Result


@dataclass(frozen=True)
class Plan:
    """What all the scans of a batch share."""

    setup: Setup
    method: Method
    force: bool
    calibration: JobSeries | None = None
    calibration_digest: str | None = None
    """The fingerprint of the scan that it was found on."""


@dataclass(frozen=True)
class Outcome:
    """What became of one scan of a batch.

    Attributes
    ----------
    scan, output
        The input, and its result's file.
    status
        "done"; "skipped" if the result was there already; "stale" if that one was made from
        other input or settings, and is left alone; or "failed".
    trusted, phase_error
        The result's, if done or skipped.
    reason
        Why the scan is failed, stale or not trusted.
    seconds
        The time that the worker took.
    """

    scan: str
    output: Path
    status: Literal["done", "skipped", "stale", "failed"]
    trusted: bool = False
    phase_error: float | None = None
    reason: str = ""
    seconds: float = 0.0

    @property
    def has_result(self) -> bool:
        """Whether `output` holds the result of this scan with these settings."""
        return self.status in ("done", "skipped")


def process(scan: str, output: Path, plan: Plan) -> Outcome:
    """Reconstruct `scan` into `output`, unless that is its result already."""
    start = perf_counter()
    try:
        outcome = _process(scan, output, plan)
    except Exception as error:  # no scan may end the batch
        outcome = failure(scan, output, error)
    return replace(outcome, seconds=perf_counter() - start)


def failure(scan: str, output: Path, error: BaseException) -> Outcome:
    """The outcome of a scan that raised `error`."""
    return Outcome(scan, output, "failed", reason=reason_for(error))


def reason_for(error: BaseException) -> str:
    """Its message, and its type unless that is the usual one."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def calibrated_on(scan: str, plan: Plan) -> Plan:
    """The `plan` with what `scan` shows of the instrument and of its kind of object."""
    try:
        job = Job.read(scan, plan.setup)
        result = (calibration := JobSeries(job, plan.method)).run(job)
    except InputError as error:
        raise InputError(f"Cannot take a calibration from {scan}. {error}") from error
    if not result.trusted:
        doubts = " ".join(result.doubts)
        raise InputError(f"Cannot take a calibration from {scan}. It is not trusted. {doubts}")
    digest = fingerprint(job.arguments(plan.method))
    return replace(plan, calibration=calibration, calibration_digest=digest)


def _reconstructed(job: Job, plan: Plan) -> Result:
    if plan.calibration is None:
        return job.run(plan.method, progress=False)
    if not plan.calibration.serves(job):
        raise InputError("It states other optics than the scan of `calibration_from=...`.")
    # A copy, so that no result depends on which scans its worker had before.
    result = deepcopy(plan.calibration).run(job)
    if not result.field.any():
        raise InputError(" ".join(result.doubts))
    return result


def _process(scan: str, output: Path, plan: Plan) -> Outcome:
    job = Job.read(scan, plan.setup)
    digest = fingerprint(job.arguments(plan.method))
    if plan.calibration_digest is not None:
        digest = fingerprint([digest, plan.calibration_digest])
    if outcome := _without_writing(scan, output, digest, force=plan.force):
        return outcome
    result = replace(_reconstructed(job, plan), fingerprint=digest)
    try:
        drafts.write(result, output, overwrite=False)
    except FileExistsError:  # a stale result, or what another program has written meanwhile
        if outcome := _without_writing(scan, output, digest, force=plan.force):
            return outcome
        drafts.write(result, output, overwrite=plan.force)
    return _outcome(scan, output, "done", result)


def _without_writing(scan: str, output: Path, digest: str, *, force: bool) -> Outcome | None:
    """The outcome if `output` is there and is to stay."""
    if (result := _result_in(output)) is None:
        return None
    if result.fingerprint == digest:
        return _outcome(scan, output, "skipped", result)
    reason = f"{output} was not made from this input and these settings; `force=True` redoes it."
    return None if force else Outcome(scan, output, "stale", reason=reason)


def _outcome(
    scan: str, output: Path, status: Literal["done", "skipped"], result: Result
) -> Outcome:
    error = None if result.phase_error is None else float(result.phase_error)
    return Outcome(scan, output, status, result.trusted, error, " ".join(result.doubts))


def _result_in(path: Path) -> Result | None:
    """None if there is no file. Anything but a result may be raw data, and is never replaced."""
    if not path.exists():
        return None
    with suppress(InputError):
        if isinstance(record := load(path), Result):
            return record
    raise InputError(f"{path} is there and is no readable result. Move it, or write elsewhere.")
