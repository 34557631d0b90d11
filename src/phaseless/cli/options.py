"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Part(StrEnum):
    """What the values of a real image stand for."""

    PHASE = "phase"
    AMPLITUDE = "amplitude"


Frames = Annotated[
    str,
    typer.Argument(
        metavar="FRAMES",
        help="A scan, a CXI file, a folder or quoted glob of frames, or intensities as FILE or "
        "FILE:NAME: .npy, .npz, .mat, HDF5, TIFF, PNG or JPEG.",
    ),
]
MethodName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A method such as dlpr or gs-f. By default adaptive, or that of --prior.",
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
FrameAxis = Annotated[
    int | None,
    typer.Option(
        help="Axis that counts the frames: 0 for the first, -1 for the last. By default the last "
        "in a .mat file and otherwise the first, unless the shapes say otherwise."
    ),
]
RealAs = Annotated[
    Part,
    typer.Option(
        "--as",
        help="What a real-valued image is. Numbers are taken as they are, a phase in radians; "
        "a picture's grey levels run from 0 to pi (phase) or to 1 (amplitude).",
    ),
]
