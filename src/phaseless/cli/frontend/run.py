"""`phaseless reconstruct` in steps that can be watched."""

from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, suppress
from functools import cached_property
from io import StringIO
from typing import Any

import typer

import phaseless as pl
from phaseless.catalogue import method_from
from phaseless.cli.crop import CroppingCommand
from phaseless.cli.groups import with_groups
from phaseless.cli.job import setup_keywords
from phaseless.cli.options import Frames, MethodName
from phaseless.cli.scan_options import ScanOptions
from phaseless.io.setup import Setup
from phaseless.jobs import Job, configured
from phaseless.methods import Method
from phaseless.pipeline.solving import Callback


class Run:
    """The work of ``phaseless reconstruct``, in steps. Files are read when they are first needed.

    Parameters
    ----------
    arguments
        The command's words: the frames, any ``--method``, and the options for the scan.
    report
        Is told each note, as a sentence.
    """

    def __init__(
        self, arguments: Sequence[str], report: Callable[[str], object] = lambda note: None
    ) -> None:
        self._source, name, self._options = _parsed(arguments)
        self._chosen = None if name is None else method_from(name)
        self._report = report

    @cached_property
    def _job(self) -> Job:
        return Job.read(self._source, Setup(**setup_keywords(self._options)), self._report)

    @property
    def inputs(self) -> list[str]:
        """The files that are named, which no output may replace."""
        return [self._source, *filter(None, self._options.files)]

    @property
    def scan(self) -> pl.Scan:
        """The scan as it is reconstructed, after any gamma, crop and binning."""
        return self._job.scan

    @property
    def setup(self) -> Setup:
        """The options, as Python values."""
        return self._job.setup

    @property
    def method(self) -> Method:
        """The method that `result` uses."""
        return configured(self._chosen or self._job.default_method, self.setup)

    @property
    def direct_method(self) -> Method | None:
        """The method that `first_look` uses, if any other is much sooner."""
        direct = _direct_method(self.scan.optics)
        return direct if direct and direct.name != self.method.name else None

    def first_look(self) -> pl.Result | None:
        """A quick result on the optics as stated, if there is one. Its verdict means little."""
        if (direct := self.direct_method) is None:
            return None
        keywords = self._job.arguments(self.method)
        keywords.update(method=direct, prior=None, refine=False, device=self.setup.device)
        # What only the direct method refuses, such as masks before a hologram, is no error.
        with suppress(pl.InputError):
            return pl.reconstruct(**keywords)
        return None

    def result(self, callback: Callback = None) -> pl.Result:
        """What the command would write. The `callback` is that of `phaseless.reconstruct`."""
        result = self._job.run(self.method, progress=False, callback=callback)
        for note in result.notes[len(self._job.measurement.notes) :]:
            self._report(note)
        return result


class _Unsurveyed(pl.RPIE):
    """rPIE on the optics as stated. With its survey, it would take as long as the default."""

    is_preview = True


def _direct_method(optics: Any) -> Method | None:
    match optics:
        case pl.NearField():
            return pl.Backpropagation() if optics.frames_shape[0] == 1 else pl.CTF()
        case pl.Microscope():
            return pl.WOTF()
        case pl.CodedDiffraction():
            return pl.GSF()
        case pl.Ptychography() | pl.FourierPtychography():
            return _Unsurveyed(iterations=10)
    return None


def _parsed(arguments: Sequence[str]) -> tuple[str, str | None, ScanOptions]:
    """The frames, the method and the options, as `phaseless reconstruct` would read them."""
    app, parsed = typer.Typer(add_completion=False, rich_markup_mode=None), []

    @app.command(cls=CroppingCommand, add_help_option=False)
    @with_groups
    def collect(frames: Frames, *, method: MethodName = None, options: ScanOptions) -> None:
        parsed.append((frames, method, options))

    with redirect_stderr(StringIO()) as complaint, suppress(SystemExit):
        app(arguments, prog_name="phaseless")
    if not parsed:
        raise pl.InputError(complaint.getvalue().partition("Error: ")[2].strip())
    return parsed[0]
