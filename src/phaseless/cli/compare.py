"""`phaseless compare`."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer

from phaseless.cli.groups import with_groups
from phaseless.cli.job import read_job
from phaseless.cli.messages import NOT_TRUSTED, OUT_OF_MEMORY, explain_compilation, say
from phaseless.cli.options import Force, Frames
from phaseless.cli.outputs import FIGURE_SUFFIXES, check_destination
from phaseless.cli.runs import Run, caption, runs_table
from phaseless.cli.scan_options import ScanOptions
from phaseless.errors import InputError

if TYPE_CHECKING:
    from phaseless.jobs import Job
    from phaseless.methods import Method


@with_groups
def compare(
    frames: Frames,
    *,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A figure: .png, .pdf or .svg.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="The methods; may be repeated. By default all."),
    ] = None,
    options: ScanOptions,
    force: Force = False,
) -> None:
    """Run several methods on one scan, and set them side by side.

    A prior goes only to the method that it was learned for. If no result is trusted, the exit
    status is 3.
    """
    if output is not None:
        check_destination(output, FIGURE_SUFFIXES, inputs=[frames, *options.files], force=force)
    chosen = _methods(methods)
    job = read_job(frames, options)
    if job.setup.prior is not None and (owner := job.default_method) not in chosen:
        raise InputError(f"The prior {options.prior} is for {owner.name}; add that to --methods.")

    with explain_compilation():
        outcomes = {method.name: _attempt(job, method) for method in chosen}
    runs = [run for run in outcomes.values() if isinstance(run, Run)]
    if not runs:  # the fault is the scan's
        raise InputError(" ".join(dict.fromkeys(map(str, outcomes.values()))))

    for note in dict.fromkeys(note for run in runs for note in run.result.notes):
        say(note)
    say(f"\n{runs_table(runs)}\n")
    for name, outcome in outcomes.items():
        if isinstance(outcome, str):
            say(f"{name}: refused. {outcome}")
    for run in runs:
        for doubt in run.result.doubts:
            say(f"{run.result.method}: {doubt}", err=True)
    if output is not None:
        from phaseless import plots
        from phaseless.scoring import where_lit

        fields = {caption(run): where_lit(run.result.field, run.result.optics) for run in runs}
        truth, pixel_size = job.scan.truth, runs[0].result.pixel_size
        if truth is not None and options.bounds is None:
            truth = where_lit(truth, runs[0].result.optics)
        plots.save(plots.comparison_figure(fields, truth, pixel_size), output, overwrite=force)
        typer.echo(f"Wrote {output}.")
    if not any(run.result.trusted for run in runs):
        raise typer.Exit(NOT_TRUSTED)


def _methods(lists: list[str] | None) -> list["Method"]:
    """The methods that comma-separated lists name, each once and in their order."""
    from phaseless.catalogue import METHODS, method_from

    names = ",".join(lists or METHODS).split(",")
    return list(dict.fromkeys(method_from(name.strip()) for name in names))


def _attempt(job: "Job", method: "Method") -> Run | str:
    """A timed run, or the method's reason to refuse the scan."""
    from phaseless.scoring import comparable, score

    start = perf_counter()
    try:
        result = job.for_comparison(method).run(method)
    except InputError as refusal:
        return str(refusal)  # the error itself would keep the run's arrays alive
    except MemoryError:
        return OUT_OF_MEMORY
    seconds = perf_counter() - start
    return Run(result, score(result.field, comparable(job.scan.truth, result)), seconds)
