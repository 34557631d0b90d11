"""The batch call: check everything once, then hand out the scans."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from phaseless.backend import workplace
from phaseless.batching import drafts
from phaseless.batching.finding import absolute, find_scans, for_workers
from phaseless.batching.fingerprint import fingerprint
from phaseless.batching.paths import result_paths
from phaseless.batching.task import Outcome, Plan
from phaseless.catalogue import method_from
from phaseless.errors import InputError
from phaseless.io.overwriting import check_inputs_are_safe
from phaseless.io.setup import Setup
from phaseless.jobs import configured, default_method
from phaseless.loading import load
from phaseless.methods import Method
from phaseless.progress import progress_bar
from phaseless.records import check_output
from phaseless.records.termination import unwound_on_termination

_PRIOR_RESULT = "prior-source.h5"


def batch(
    scans: str | Path | Iterable[str | Path],
    folder: str | Path,
    method: str | Method | None = None,
    *,
    prior_from: str | Path | None = None,
    calibration_from: str | Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> list[Outcome]:
    """Reconstruct many scans on a Dask cluster, each into an HDF5 file of its own.

    A scan whose result is there already is skipped, and one that fails does not stop the others.
    Local workers import the calling script, so call this under ``if __name__ == "__main__":``.

    Parameters
    ----------
    scans
        Files, or folders or globs of them. A folder or glob of single frames is one scan.
        Subfolders that lie beside scans are left out, and a warning names them.
    folder
        For the results. It is made if need be.
    method : str or settings object, optional
        By default the one that the prior was learned for, or else "adaptive".
    prior_from : file, optional
        A scan to reconstruct first. The prior that it learns serves all the scans.
    calibration_from : file, optional
        A scan to reconstruct first. Each scan then starts from the instrument and the prior that
        it found, as a later item of a series does, and must state the same optics.
    scheduler : str, optional
        A Dask scheduler's address. Its workers must see the files under the same paths.
        Left out, a cluster is started on this computer.
    workers : int, optional
        Local worker processes. By default one for each core, or one in all for a GPU.
    force : bool
        Replace results that were made from other input or settings.
    progress : bool
        Show progress on standard error.
    **options
        For all the scans: the attributes of `phaseless.io.setup.Setup`, such as
        ``masks="masks.npy"``, ``noise=Poisson()`` and ``prior=``.

    Returns
    -------
    list of Outcome
        One for each scan, in their order.

    Raises
    ------
    InputError
        If Dask is missing, for a bad setting, or if the scheduler is lost.
    """
    from phaseless.batching import cluster

    def report(note: str) -> None:
        if progress:
            print(note, file=sys.stderr)

    setup = Setup(**options)
    check_workers(workers, scheduler)
    if prior_from is not None and calibration_from is not None:
        raise InputError("`calibration_from=...` shares the prior too; leave out `prior_from=...`.")
    if prior_from is not None and setup.prior is not None:
        raise InputError("Give `prior=...` or `prior_from=...`, not both.")
    folder = Path(folder).expanduser().absolute()
    sources = [scans] if isinstance(scans, str | Path) else scans
    found = find_scans(sources, folder, setup.files.values(), report if progress else warnings.warn)
    outputs = result_paths(found, folder)
    teacher = {} if prior_from is None else {absolute(prior_from): folder / _PRIOR_RESULT}
    if set(teacher.values()) & set(outputs.values()):
        raise InputError(f"`prior_from=...` writes {_PRIOR_RESULT}; rename the scan of that name.")
    written = [*outputs.values(), *teacher.values()]
    inputs = [*outputs, *teacher, *setup.files.values(), *filter(None, [calibration_from])]
    check_inputs_are_safe(written, inputs)
    setup = for_workers(setup.with_prior_read(report))
    settings = default_method(setup) if method is None else method_from(method)
    # Refuse now what every scan would.
    fingerprint([configured(settings, setup), setup.prior, setup.noise])
    if scheduler is None:
        workplace(setup.device, None)
    _make_folder(folder, written[0].name)

    connection = cluster.connected(scheduler, workers, len(outputs), setup, report)
    plan = Plan(setup, settings, force)
    with unwound_on_termination(), drafts.cleared(written), connection as client:
        if teacher:
            report(f"Taking the prior from {prior_from}.")
            (lesson,) = cluster.outcomes(client, teacher, plan)
            plan = replace(plan, setup=replace(setup, prior=_prior_of(lesson)))
        if calibration_from is not None:
            report(f"Taking the calibration from {calibration_from}.")
            plan = cluster.calibrated_plan(client, absolute(calibration_from), plan)
        arriving = cluster.outcomes(client, outputs, plan)
        finished = {o.scan: o for o in (_shown(arriving, len(outputs)) if progress else arriving)}
    return [finished[scan] for scan in outputs]


def check_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and (scheduler is not None or workers < 1):
        raise InputError(
            "`workers=...` counts local workers: at least 1, and not with `scheduler=...`."
        )


def _make_folder(folder: Path, name: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    check_output(folder / name, overwrite=True)


def _prior_of(lesson: Outcome) -> Any:
    if not lesson.trusted:
        fault = "Its result is not trusted. " * lesson.has_result + lesson.reason
        raise InputError(f"Cannot take a prior from {lesson.scan}. {fault}")
    result = load(lesson.output)
    if result.prior is None:
        raise InputError(f"The method {result.method} learns no prior; leave out `prior_from=...`.")
    return result.prior


def _shown(outcomes: Iterable[Outcome], total: int) -> Iterator[Outcome]:
    """A bar on a terminal; in a log, a line for each scan."""
    with progress_bar("scans", show=True) as bar:
        for count, outcome in enumerate(bar.tracked(outcomes, "scans", total), 1):
            if not sys.stderr.isatty():
                print(f"{count}/{total} {outcome.status} {outcome.scan!r}", file=sys.stderr)
            yield outcome
