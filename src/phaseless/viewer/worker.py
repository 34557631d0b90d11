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
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

import phaseless as pl
from phaseless.cli.frontend import Run, instrument_of
from phaseless.viewer.grid import Grid

Send = Callable[..., None]
_SECONDS_PER_PICTURE = 0.25
_OUT_OF_MEMORY = "Out of memory. Crop or bin the frames, or use fewer."


def _run(arguments: list[str], instrument: str, folder: Path, send: Send) -> None:
    run = Run(arguments, lambda text: send("note", text=text))
    send("inputs", files=run.inputs)
    if (found := instrument_of(run.scan.optics)) not in (instrument, None):
        raise pl.InputError(
            f"The file and the options describe the instrument '{found}', not '{instrument}'."
        )
    name, most, last_picture = run.method.name, run.method.iterations, -np.inf

    def send_result(event: str, result: pl.Result) -> None:
        result.save(path := folder / f"{event}.h5")
        grid = _grid(run, result.optics, result.field)
        send(event, path=str(path), method=result.method, grid=grid)

    def show(iterate: Any) -> None:
        nonlocal last_picture
        text = f"{name}: iteration {iterate.iteration} of at most {most}"
        send("stage", text=text, done=iterate.iteration, total=most)
        if monotonic() > last_picture + _SECONDS_PER_PICTURE:
            np.save(path := folder / f"iterate-{iterate.iteration}.npy", iterate.field)
            grid = _grid(run, run.scan.optics, iterate.field)
            send("iterate", path=str(path), method=name, grid=grid)
            last_picture = monotonic()

    if direct := run.direct_method:
        send("stage", text=f"{direct.name}: a first look")
    if preview := run.first_look():
        send_result("preview", preview)
    send("stage", text=f"{name}: surveying the optics and the noise")
    send_result("result", run.result(show))


def _grid(run: Run, optics: Any, field: Any) -> Grid:
    pixel = getattr(optics, "pixel_size", None)
    step = run.setup.bin * run.scan.intensities.shape[-1] / field.shape[-1]
    if isinstance(optics, pl.BeadStack):  # a pupil has no length, and is as wide as the frames
        return Grid(None, step)
    if not isinstance(optics, pl.NearField | pl.Microscope | pl.FourierPtychography):
        return Grid(pixel)
    return Grid(optics.pixel_size / run.setup.bin, step, run.setup.crop, is_picture=True)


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
            send("error", text=_OUT_OF_MEMORY)


if __name__ == "__main__":
    main()
