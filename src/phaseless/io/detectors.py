"""The formats of X-ray detectors, which FabIO reads."""

from pathlib import Path

import numpy as np

from phaseless.io.extras import reader_for
from phaseless.io.gatan import DM_SUFFIXES
from phaseless.io.microscopes import MRC_SUFFIXES
from phaseless.io.stored import Stored
from phaseless.records.sizes import check_size

FABIO_SUFFIXES = (".edf", ".cbf", ".img", ".mccd", ".sfrm", ".spe")
DETECTOR_SUFFIXES = (*FABIO_SUFFIXES, *MRC_SUFFIXES, *DM_SUFFIXES)
"""Those of which a folder may hold one file for each frame."""


def read_detector(path: Path) -> dict[str, Stored]:
    with reader_for(path, "fabio").open(str(path)) as file:
        check_size(f"By its header, {path}", (file.nframes, *file.shape), file.dtype.itemsize)
        frames = [np.array(file.getframe(n).data if n else file.data) for n in range(file.nframes)]
        if file.incomplete_file or getattr(file, "incomplete_data", False):
            raise OSError("it ends early")
    return {"frames": Stored.of(np.stack(frames).squeeze())}
