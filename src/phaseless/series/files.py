"""The call that takes a series from its files to a stack."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from phaseless.backend import workplace
from phaseless.batching.fingerprint import fingerprint
from phaseless.batching.run import check_workers
from phaseless.catalogue import method_from
from phaseless.errors import InputError
from phaseless.io.items import ANGLE, Layout
from phaseless.io.results import NO_WAVELENGTH
from phaseless.io.setup import Setup
from phaseless.io.stacks import check_stack_output
from phaseless.jobs import Job, configured, default_method
from phaseless.methods import Method
from phaseless.progress import progress_bar
from phaseless.records.termination import unwound_on_termination
from phaseless.series.assembly import OPTICAL_PATH, assembled, publish_stack
from phaseless.series.parts import KEPT, Item, Parts
from phaseless.series.reading import Reader
from phaseless.series.sources import find_sources, opened
from phaseless.series.work import Plan, calibrated, finished, is_up_to_date

_NO_PHASE = "`bounds=...` make the object real, so it has no `optical_path=True`; drop one."


def reconstruct_files(
    source: str | Path,
    output: str | Path,
    method: str | Method | None = None,
    *,
    optical_path: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: bool = False,
    report: Callable[[str], object] = lambda note: None,
    **options: Any,
) -> list[Item]:
    """Reconstruct a series from its files into one stack, as ``reconstruct --series`` does.

    An item that is bad does not stop the others, and a call that was cut short resumes.

    Parameters
    ----------
    source
        A stack as `FILE` or `FILE:NAME`, an NXtomo file, an OME-Zarr, or a folder or glob.
    output
        Ends in ``.h5``, ``.tif`` or ``.zarr``.
    method : str or settings object, optional
        By default the one that the prior was learned for, or else "adaptive".
    optical_path : bool
        Add the optical path in nanometres.
    scheduler, workers : optional
        As for `batch`. Without either, the items are reconstructed in this process.
    force : bool
        Replace the output, and any unfinished run into it that had other settings.
    progress : bool
        Show progress on standard error.
    report : callable
        Is told, in sentences, how the files were read and what was written.
    **options
        The attributes of `phaseless.io.setup.Setup`. `flat` may also be "median", or "mean" to
        average an NXtomo file's flats and not fit them.

    Returns
    -------
    list of Item
        The verdict of each, in order.

    Raises
    ------
    InputError
        For a bad setting, if no item can be reconstructed, or if the disk is full.
    """
    setup, given, output = Setup(**options), output, Path(output).expanduser().absolute()
    check_workers(workers, scheduler)
    chosen = None if method is None else method_from(method)
    sources = find_sources(source, setup.files.values(), report)
    inputs = [source, *sources, *setup.files.values()]
    check_output = partial(check_stack_output, output, inputs=inputs, overwrite=force)
    planes = ["phase", "amplitude"] if setup.bounds is None else ["object"]
    check_output(planes + [OPTICAL_PATH] * optical_path)
    if scheduler is None:
        workplace(setup.device, None)
    setup = setup.with_prior_read(report)
    chosen = chosen or default_method(setup)

    with opened(sources, setup.frame_axis) as items:
        layout = items.layout
        report(f"The series has {layout.describe()}.")
        reader, job = Reader.of(items, setup, report)
        wavelength = getattr(job.scan.optics, "wavelength", None)
        if optical_path and (wavelength is None or setup.bounds is not None):
            raise InputError(NO_WAVELENGTH if wavelength is None else _NO_PHASE)
        parts = Parts.beside(output, _digest(job, reader, chosen), force=force)
        plan = Plan(sources, reader, chosen, parts)
        for number in parts.numbers():
            if not is_up_to_date(plan, items, number):
                parts.discard(number)
    if kept := len(parts.numbers()):
        report(f"Resuming: {kept} of {len(layout.names)} items were finished before.")
    try:
        if kept < len(layout.names):
            _reconstruct(plan, len(layout.names), scheduler, workers, progress, report)
    except BaseException:
        if not any(one and one.planes for one in map(parts.item, parts.numbers())):
            parts.remove()
        raise
    done = _finished_items(parts, layout)
    solved = [item for item in done if item.planes]
    for note in next((item for item in solved if item.trusted), solved[0]).notes:
        report(note)
    stack = assembled(
        parts,
        done,
        layout,
        repr(configured(chosen, setup)),
        has_zero=ANGLE in layout.axes or setup.empty is not None,
        wavelength=wavelength if optical_path else None,
    )
    check_output(list(stack.planes))  # colours have planes of their own
    files = publish_stack(stack, output, parts, overwrite=force)
    report(f"Wrote {', '.join(str(Path(given).with_name(file.name)) for file in files)}.")
    return done


def _digest(job: Job, reader: Reader, method: Method) -> str:
    """Of the settings. Each part has one of its own item."""
    setup = job.setup
    shared = job.arguments(method) | {"intensities": None, "flat": reader.first.flat}
    reading = [setup.crop, setup.bin, setup.gamma, setup.amplitudes, setup.frame_axis]
    return fingerprint([shared, reading, reader.fitted is None])


def _reconstruct(
    plan: Plan,
    count: int,
    scheduler: str | None,
    workers: int | None,
    progress: bool,
    report: Callable[[str], object],
) -> None:
    """Finish the items that have no part."""
    parts = plan.parts
    # A resumed run takes its calibration and its phase's zero from the same item as before.
    trusted = (n for n in sorted(parts.numbers()) if (item := parts.item(n)) and item.trusted)
    first = list(islice(trusted, 1)) or range(count)

    def left() -> list[int]:
        return sorted(set(range(count)) - parts.numbers())

    with unwound_on_termination(), ExitStack() as stack:
        client = None
        if scheduler is not None or (workers or 1) > 1:
            from phaseless.batching import cluster
            from phaseless.series.spreading import Spread

            connection = cluster.connected(scheduler, workers, count, plan.reader.setup, report)
            client = stack.enter_context(connection)
        bar = stack.enter_context(progress_bar("calibration", show=progress))
        if client is None:
            calibration = calibrated(plan, first)
            arriving = finished(plan, calibration, numbers := left())
        else:
            spread = Spread(client, plan, first)
            arriving = spread.finished(numbers := left())
        before = count - len(numbers)
        for done, _ in enumerate(bar.tracked(chain(range(before), arriving), "items", count), 1):
            is_tenth = 10 * done // count > 10 * (done - 1) // count
            if progress and is_tenth and done > before and not sys.stderr.isatty():
                print(f"{done}/{count} items", file=sys.stderr)


def _finished_items(parts: Parts, layout: Layout) -> list[Item]:
    items = []
    for number, name in enumerate(layout.names):
        if (item := parts.item(number)) is None:
            raise InputError(f"The finished {name} has gone from {parts.folder}. {KEPT}")
        items.append(replace(item, name=name))
    if not any(item.planes for item in items):
        parts.remove()
        raise InputError(f"No item could be reconstructed. The first: {' '.join(items[0].doubts)}")
    return items
