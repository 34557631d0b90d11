"""Equal windows cut from an image, and added back into it."""

import numpy as np

from .arrays import Array, is_numpy, like, zeros
from .kernels import kernel
from .transfers import once_per_device


class Windows:
    """Window s has the image's ``rows[s]`` and ``columns[s]``, which may repeat."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> None:
        # The compiled loops do not check their indices.
        if not all(((a >= 0) & (a < n)).all() for a, n in zip((rows, columns), shape, strict=True)):
            raise IndexError("A window lies outside its image.")
        self._rows, self._columns = (np.ascontiguousarray(a, np.uint32) for a in (rows, columns))
        self._shape = shape

    def cut(self, images: Array) -> Array:
        """The windows, after any leading axes of the `images`."""
        if not is_numpy(images):
            return images.reshape(*images.shape[:-2], -1)[..., self._indices(images)]
        flat = np.ascontiguousarray(images).reshape(-1, *self._shape)
        windows = np.empty((len(flat), *self._rows.shape, self._columns.shape[1]), images.dtype)
        _cut(flat, self._rows, self._columns, windows)
        return windows.reshape(*images.shape[:-2], *windows.shape[1:])

    def add(self, windows: Array) -> Array:
        """The transpose of `cut`."""
        total = zeros((*windows.shape[:-3], *self._shape), windows)
        if is_numpy(windows):
            flat = np.ascontiguousarray(windows).reshape(-1, *windows.shape[-3:])
            _add(flat, self._rows, self._columns, total.reshape(-1, *self._shape))
        else:
            indices = self._indices(windows).reshape(-1)
            total.flatten(-2).index_add_(-1, indices, windows.flatten(-3))
        return total

    def _indices(self, reference: Array) -> Array:
        """Made anew each time, since they would take twice the memory of the frames."""
        starts, columns = self._starts_and_columns(reference)
        return starts[:, :, None] + columns[:, None, :]

    @once_per_device
    def _starts_and_columns(self, reference: Array) -> list[Array]:
        starts = self._rows.astype(int) * self._shape[1]
        return [like(indices, reference) for indices in (starts, self._columns.astype(int))]


@kernel
def _cut(images: np.ndarray, rows: np.ndarray, columns: np.ndarray, windows: np.ndarray) -> None:
    for image, window, row in np.ndindex(windows.shape[:3]):
        source, target = images[image, rows[window, row]], windows[image, window, row]
        for column in range(len(target)):
            target[column] = source[columns[window, column]]


@kernel
def _add(windows: np.ndarray, rows: np.ndarray, columns: np.ndarray, images: np.ndarray) -> None:
    for image, window, row in np.ndindex(windows.shape[:3]):
        source, target = windows[image, window, row], images[image, rows[window, row]]
        for column in range(len(source)):
            target[columns[window, column]] += source[column]
