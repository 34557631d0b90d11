"""A result or a scan that is named as the source of a probe."""

from pathlib import Path

from phaseless.errors import InputError
from phaseless.io import ArrayFile
from phaseless.io.records import is_record


def check_probe_source(source: str | Path | None) -> None:
    """Refuse one of our own files that has no probe, or has one for each colour."""
    if source is None or (file := ArrayFile(source)).name is not None or not is_record(file):
        return
    if "optics/directions" in file.arrays:
        raise InputError(
            f"{file.path} is of Fourier ptychography, which has a pupil and no probe. Leave out "
            "`probe=...`; the pupil is found from the frames."
        )
    if not (names := file.names("probe")):
        raise InputError(
            f"{file.path} holds no probe. For `probe=...` name a result of ptychography, or a "
            "complex image."
        )
    if by_colour := [name for name in names if name.startswith("channels/")]:
        raise InputError(
            f"{file.path} is a colour result, with a probe for each channel. Name one, as in "
            f"{file.path}:{by_colour[0]}."
        )
