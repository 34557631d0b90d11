"""The process that reconstructs: `python -m phaseless.viewer.worker`.

A thread could be stopped only between iterations, and the survey before them is most of a run.
Each line of standard input is a request in JSON. Each line of standard output is a message, whose
"event" is "inputs", "note", "stage", "preview", "iterate", or at the end "result" or "error".
Arrays go through files in the request's "folder".
"""

import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from io import StringIO
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import typer

import phaseless as pl
from phaseless.catalogue import method_from
from phaseless.cli.crop import CroppingCommand
from phaseless.cli.groups import with_groups
from phaseless.cli.job import setup_keywords
from phaseless.cli.messages import OUT_OF_MEMORY
from phaseless.cli.options import Frames, MethodName
from phaseless.cli.scan_options import ScanOptions
from phaseless.io.setup import Setup
from phaseless.jobs import Job
from phaseless.viewer.frames import instrument_of
from phaseless.viewer.grid import Grid

Send = Callable[..., None]
_SECONDS_PER_PICTURE = 0.25


class _Unsurveyed(pl.RPIE):
    """rPIE on the optics as stated. With its survey, it would take as long as the default."""

    is_preview = True


def _direct_method(optics: Any) -> Any:
    """What gives a first look much sooner than the default, if anything does."""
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


def _parsed(arguments: list[str]) -> tuple[str, str | None, ScanOptions]:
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


def _run(arguments: list[str], instrument: str, folder: Path, send: Send) -> None:
    source, name, options = _parsed(arguments)
    send("inputs", files=[source, *filter(None, options.files)])
    chosen = None if name is None else method_from(name)
    job = Job.read(source, Setup(**setup_keywords(options)), lambda text: send("note", text=text))
    if (found := instrument_of(job.scan.optics)) not in (instrument, None):
        raise pl.InputError(
            f"The file and the options describe the instrument '{found}', not '{instrument}'."
        )
    method = chosen or job.default_method
    keywords: dict[str, Any] = job.arguments(method) | {"device": job.setup.device}

    def send_image(event: str, path: Path, method: str, optics: Any, field: Any) -> None:
        send(event, path=str(path), method=method, grid=_grid(job, optics, field))

    if (direct := _direct_method(job.scan.optics)) and direct.name != method.name:
        send("stage", text=f"{direct.name}: a first look")
        quick: dict[str, Any] = {"method": direct, "prior": None, "refine": False}
        # What only the direct method refuses, such as masks before a hologram, is no error.
        with suppress(pl.InputError):
            preview = pl.reconstruct(**keywords | quick)
            preview.save(path := folder / "preview.h5")
            send_image("preview", path, preview.method, preview.optics, preview.field)

    most, last_picture = keywords["method"].iterations, -np.inf

    def show(iterate: Any) -> None:
        nonlocal last_picture
        text = f"{method.name}: iteration {iterate.iteration} of at most {most}"
        send("stage", text=text, done=iterate.iteration, total=most)
        if monotonic() > last_picture + _SECONDS_PER_PICTURE:
            np.save(path := folder / f"iterate-{iterate.iteration}.npy", iterate.field)
            send_image("iterate", path, method.name, job.scan.optics, iterate.field)
            last_picture = monotonic()

    send("stage", text=f"{method.name}: surveying the optics and the noise")
    result = job.run(method, progress=False, callback=show)
    for note in result.notes[len(job.measurement.notes) :]:
        send("note", text=note)
    result.save(path := folder / "result.h5")
    send_image("result", path, method.name, result.optics, result.field)


def _grid(job: Job, optics: Any, field: Any) -> Grid:
    pixel = getattr(optics, "pixel_size", None)
    step = job.setup.bin * job.scan.intensities.shape[-1] / field.shape[-1]
    if isinstance(optics, pl.BeadStack):  # a pupil is drawn as wide as the frames
        return Grid(pixel, step)
    if not isinstance(optics, pl.NearField | pl.Microscope | pl.FourierPtychography):
        return Grid(pixel)
    return Grid(optics.pixel_size / job.setup.bin, step, job.setup.crop, is_picture=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C in the viewer's terminal comes here too
    messages, sys.stdout = sys.stdout, sys.stderr

    def send(event: str, **values: Any) -> None:
        print(json.dumps({"event": event, **values}), file=messages, flush=True)

    for request in map(json.loads, sys.stdin):
        os.chdir(request["directory"])
        try:
            _run(request["arguments"], request["instrument"], Path(request["folder"]), send)
        except pl.InputError as error:
            send("error", text=str(error))
        except MemoryError:
            send("error", text=OUT_OF_MEMORY)


if __name__ == "__main__":
    main()
