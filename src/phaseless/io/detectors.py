"""The formats of X-ray and electron detectors."""

from pathlib import Path

import numpy as np

from phaseless.errors import InputError
from phaseless.io.stored import Stored
from phaseless.records.sizes import check_size

DETECTOR_SUFFIXES = (".edf", ".cbf", ".mrc", ".img", ".mccd", ".sfrm", ".spe", ".dm3")


def read_detector(path: Path) -> dict[str, Stored]:
    try:
        import fabio
    except ImportError as error:
        raise InputError(
            f'{path} needs FabIO. In the folder of phaseless, run: pip install ".[detectors]"'
        ) from error
    with fabio.open(str(path)) as file:
        check_size(f"By its header, {path}", (file.nframes, *file.shape), file.dtype.itemsize)
        if path.suffix.lower() == ".mrc":  # whose frames FabIO gives only as it opens the file
            frames = [fabio.open(str(path), n).data for n in range(file.nframes)]
        else:
            frames = [
                np.array(file.getframe(n).data if n else file.data) for n in range(file.nframes)
            ]
        if file.incomplete_file or getattr(file, "incomplete_data", False):
            raise OSError("it ends early")
    return {"frames": Stored.of(np.stack(frames).squeeze())}
