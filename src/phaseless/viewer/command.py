"""The arguments of `phaseless reconstruct`, and the files that they name."""

import shlex
import shutil
import weakref
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

import phaseless as pl
from phaseless.cli.frontend import INSTRUMENTS, flag
from phaseless.viewer import shapes
from phaseless.viewer.frames import Frames


class InputFolder:
    """Temporary files for what is only in memory. Their names follow their contents."""

    def __init__(self) -> None:
        self._path = Path(mkdtemp(prefix="phaseless-"))
        self._removal = weakref.finalize(self, shutil.rmtree, self._path, ignore_errors=True)

    def saved(self, role: str, array: Any, scan: pl.Scan | None = None) -> str:
        """The file of the `array`, or of the `scan` whose frames it is."""
        array = np.ascontiguousarray(array)
        digest = sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(array.data)
        path = self._path / f"{role}-{digest.hexdigest()[:8]}.{'npy' if scan is None else 'h5'}"
        if not path.exists():
            np.save(path, array) if scan is None else scan.save(path)
        return str(path)

    def keep(self) -> None:
        """Leave the files when the viewer closes."""
        self._removal.detach()


@dataclass(frozen=True)
class Entries:
    """What the user has chosen and typed. `crop` and `empty` are layers of shapes."""

    frames: Frames
    instrument: str
    values: dict[str, str]
    more: str
    crop: Any
    empty: Any

    def arguments(self, folder: InputFolder) -> list[str]:
        """All but the output."""
        frames, layer = self.frames, self.frames.layer
        words = [frames.file or _saved(frames, folder), *INSTRUMENTS[self.instrument].switches]
        values = {name: text for name, text in self.values.items() if text}
        # A scan keeps its own values, of which the fields show only six digits. But a hologram's
        # are read as the camera's once there is a point source, and must then be stated again.
        is_restated = self.instrument == "hologram" and "focus_distance" in values
        if frames.instrument == self.instrument and not is_restated:
            values = {name: one for name, one in values.items() if one != frames.values.get(name)}
        for name, text in values.items():
            words += [flag(name), *(text.split() if name == "leds" else [text])]
        try:
            words += shlex.split(self.more)
        except ValueError as error:
            raise pl.InputError(f"Cannot read the other options: {error}.") from error
        if self.crop is not None:
            words += ["--crop", *map(str, shapes.window(shapes.region(self.crop, layer)))]
        if self.empty is not None:
            words += ["--empty", folder.saved("empty", shapes.region(self.empty, layer))]
        return words


def command_line(arguments: list[str]) -> str:
    return shlex.join(["phaseless", "reconstruct", *arguments, "-o", "result.h5"])


def option_words(name: str, value: Any) -> list[str]:
    """An option of `ScanOptions` as it was typed."""
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    if isinstance(value, list):
        return [flag(name), ",".join(value)]
    return [flag(name), *map(str, value if isinstance(value, tuple) else [value])]


def _saved(frames: Frames, folder: InputFolder) -> str:
    layer = frames.layer
    if layer.rgb:
        raise pl.InputError(
            f"'{layer.name}' is in colour and has no file that says how. Split it, and choose "
            "one channel."
        )
    return folder.saved("frames", layer.data[0] if layer.multiscale else layer.data, frames.scan)
