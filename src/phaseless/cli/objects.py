"""Objects as the command line names them: built in, or a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import phaseless as pl
from phaseless.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_SHAPE = (100, 100)


def built_in(name: str, shape: tuple[int, int] = DEFAULT_SHAPE) -> "NDArray[Any] | None":
    """The built-in field of this name, or None if `name` is a file's."""
    import numpy as np

    if Path(name).suffix or Path(name).is_dir() or "*" in name:
        return None
    surfaces = {surface.replace("-", "_"): surface for surface in pl.objects.SURFACES}
    signals = {f"signal{number}": number for number in range(1, 10)}
    key = name.lower().replace("-", "_")
    if key in surfaces:
        return np.exp(1j * pl.objects.surface(surfaces[key], shape)).astype(np.complex64)
    if key in signals:
        return pl.objects.signal(signals[key], shape)
    raise InputError(
        f"There is no object '{name}'. Give a file, signal1 to signal9, "
        f"or one of {', '.join(pl.objects.SURFACES)}."
    )
