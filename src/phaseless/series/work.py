"""Take items from their files to their parts, here or on a worker."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseless.backend import to_numpy
from phaseless.batching.calibration import JobSeries
from phaseless.batching.fingerprint import fingerprint
from phaseless.batching.task import reason_for
from phaseless.errors import InputError
from phaseless.io.items import ANGLE, Items
from phaseless.jobs import Job
from phaseless.jobs.measurement import Measurement
from phaseless.methods import Method
from phaseless.records import Result
from phaseless.series.parts import Item, Parts
from phaseless.series.phases import margins, unwrapped_phase, zeroed_in
from phaseless.series.reading import Reader
from phaseless.series.sources import opened

_MOST_UNTRUSTED = 10  # items, after which workers wait no longer for a calibration
_OWN_OPTICS = "Its optics differ from those of the item before, so it was calibrated afresh."


@dataclass(frozen=True)
class Plan:
    """What all the items of a series share."""

    sources: list[str]
    reader: Reader
    method: Method
    parts: Parts


def calibrated(plan: Plan, numbers: Iterable[int]) -> JobSeries | None:
    """Reconstruct these items until one has given the calibration.

    Until one has a field, an error of the reconstruction is taken for one of the settings.
    """
    calibration, solved = None, 0
    with opened(plan.sources, plan.reader.setup.frame_axis) as items:
        for number in numbers:
            calibration, has_field = _finish(plan, items, number, calibration, is_sure=solved > 0)
            solved += has_field
            if (calibration and calibration.is_found) or solved == _MOST_UNTRUSTED:
                break
    return calibration


def finished(plan: Plan, calibration: JobSeries | None, numbers: Iterable[int]) -> Iterator[int]:
    """Go on from a copy of the `calibration`, and yield each number once its item is written."""
    calibration = deepcopy(calibration)
    with opened(plan.sources, plan.reader.setup.frame_axis) as items:
        for number in numbers:
            if not plan.parts.has(number):  # as after a worker's death
                calibration, _ = _finish(plan, items, number, calibration, is_sure=True)
            yield number


def is_up_to_date(plan: Plan, items: Items, number: int) -> bool:
    """Whether an earlier run has reconstructed this item as it is now."""
    if number >= len(items) or not (item := plan.parts.item(number)) or not item.planes:
        return False
    try:
        return item.fingerprint == _digest(plan.reader.stored(items.read(number)))
    except InputError:
        return False


def _finish(
    plan: Plan, items: Items, number: int, calibration: JobSeries | None, *, is_sure: bool
) -> tuple[JobSeries | None, bool]:
    """Write an item's part. Returns the calibration to go on with, and whether it has a field."""
    item, job = Item(items.layout.names[number]), None
    images: dict[str, NDArray[Any]] = {}
    try:
        stored = plan.reader.stored(file := items.read(number))
        job, notes = plan.reader.job(stored, file), list[str]()
        if calibration is None or not calibration.serves(job):
            notes += [_OWN_OPTICS] * (calibration is not None)
            calibration = JobSeries(job, plan.method)
        result = calibration.run(job)
        images = _images(result, job, is_projection=ANGLE in items.layout.axes)
        item = Item(
            item.name,
            bool(result.trusted),
            float(error) if (error := result.phase_error) is not None and isfinite(error) else None,
            result.doubts,
            (*notes, *result.notes),
            result.pixel_size and float(result.pixel_size),
            fingerprint=_digest(stored),
        )
    except Exception as fault:  # no item may end the series
        if isinstance(fault, MemoryError) or (job is not None and not is_sure):
            raise
        item = replace(item, doubts=(reason_for(fault),))
    if not plan.parts.has(number):
        plan.parts.write(number, item, images)
    return calibration, bool(images)


def _images(result: Result, job: Job, *, is_projection: bool) -> dict[str, NDArray[Any]]:
    """The planes by name, the phase first. Colours are numbered."""
    if not (whole := to_numpy(result.field)).any():
        return {}
    fields = np.atleast_2d(whole).reshape(-1, *np.atleast_2d(whole).shape[-2:])
    empty = job.measurement.empty
    if empty is None and is_projection:
        empty = margins(fields.shape[1:])
    images = {}
    for number, field in enumerate(fields):
        suffix = f"_{number}" * (len(fields) > 1)
        if field.dtype.kind != "c":
            images[f"object{suffix}"] = field
            continue
        amplitude = abs(field)
        if result.unwrapped is None:
            phase = unwrapped_phase(field, amplitude, job.setup.material)
        else:
            phase = np.nan_to_num(to_numpy(result.unwrapped).reshape(fields.shape)[number])
        images[f"phase{suffix}"] = (
            phase if empty is None else zeroed_in(empty != 0, phase, amplitude)
        )
        images[f"amplitude{suffix}"] = amplitude
    return images


def _digest(stored: Measurement) -> str:
    return fingerprint([stored.scan.intensities, stored.scan.valid, stored.scan.optics])
