"""From the finished items to the stack."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phaseless.errors import InputError
from phaseless.io.items import Layout
from phaseless.io.stacks import Stack, stack_files, write_stack
from phaseless.io.verdicts import Verdict
from phaseless.records import publish
from phaseless.series.parts import KEPT, Item, Parts
from phaseless.series.phases import without_jumps

OPTICAL_PATH = "optical_path_nm"


def assembled(
    parts: Parts,
    items: Sequence[Item],
    layout: Layout,
    settings: str,
    *,
    has_zero: bool,
    wavelength: float | None,
) -> Stack:
    """Its images are read as they are written. A `wavelength` adds the optical path.

    Unless each phase `has_zero` in the empty beam already, it is joined to the one before. An item
    that is smaller than others, as a scan with other positions may be, is padded with zeros.
    """
    solved = [item for item in items if item.planes]
    shape = tuple(np.max([item.shape for item in solved], axis=0).tolist())

    def stored(plane: str) -> Iterator[NDArray[np.float32]]:
        for number, item in enumerate(items):
            if plane not in item.planes:
                yield np.zeros(shape, np.float32)
            elif (image := parts.image(number, item, plane)).shape == shape:
                yield image
            else:
                yield np.pad(image, [(0, gap) for gap in np.subtract(shape, image.shape)])

    def images(plane: str) -> Iterator[NDArray[np.float32]]:
        if has_zero or not plane.startswith("phase"):
            return stored(plane)
        return without_jumps(stored(plane), (item.trusted for item in items), layout.times)

    names = dict.fromkeys(plane for item in solved for plane in item.planes)
    planes = {name: images(name) for name in names}
    if wavelength is not None:
        nanometres = np.float32(1e9 * wavelength / (2 * np.pi))
        for name in (name for name in names if name.startswith("phase")):
            planes[name.replace("phase", OPTICAL_PATH)] = (nanometres * one for one in images(name))
    verdicts = [Verdict(item.trusted, item.phase_error, item.doubts) for item in items]
    notes = [" ".join(item.notes) for item in items]
    return Stack(planes, shape, layout, solved[0].pixel_size, verdicts, notes, settings)


def publish_stack(stack: Stack, output: Path, parts: Parts, *, overwrite: bool) -> list[Path]:
    """Write the stack's files, name them, and only then delete the `parts`."""
    drafts, files = parts.folder / "stack", stack_files(output, list(stack.planes))
    shutil.rmtree(drafts, ignore_errors=True)  # of a run that was killed here
    try:
        drafts.mkdir()
        write_stack(drafts / output.name, stack)
        for file in reversed(files):  # the named one last, since it shows that the run is over
            if not (draft := drafts / file.name).is_dir():
                publish(draft, file, overwrite=overwrite)
                continue
            if overwrite and file.exists():
                file.rename(drafts / "replaced")
            draft.rename(file)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}. {KEPT}") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    parts.remove()
    return files
