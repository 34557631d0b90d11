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
        self._is_run = (np.diff(columns) == 1).all(axis=1)
        """Which windows have consecutive columns. Loops over those vectorise."""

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
            _add(flat, self._rows, self._columns, self._is_run, total.reshape(-1, *self._shape))
        else:
            indices = self._indices(windows).reshape(-1)
            total.flatten(-2).index_add_(-1, indices, windows.flatten(-3))
        return total

    def cut_times(self, image: Array, factors: Array) -> Array:
        """``cut(image) * factors``, for `factors` of shape ``(modes, windows or 1, h, w)``."""
        if not is_numpy(image):
            return self.cut(image) * factors
        shape = len(factors), *self._rows.shape, self._columns.shape[1]
        products = np.empty(shape, np.result_type(image, factors))
        image, factors = (np.ascontiguousarray(one, products.dtype) for one in (image, factors))
        _cut_times(image, factors, self._rows, self._columns, self._is_run, products)
        return products

    def add_times(self, windows: Array, factors: Array) -> Array:
        """The conjugate transpose of `cut_times`."""
        if not is_numpy(windows):
            return self.add((windows * factors.conj()).sum(axis=0))
        total = np.zeros(self._shape, np.result_type(windows, factors))
        windows, factors = (np.ascontiguousarray(one, total.dtype) for one in (windows, factors))
        _add_times(windows, factors, self._rows, self._columns, self._is_run, total)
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
def _add(windows: Array, rows: Array, columns: Array, is_run: Array, images: Array) -> None:
    for image, window, row in np.ndindex(windows.shape[:3]):
        source, target = windows[image, window, row], images[image, rows[window, row]]
        if is_run[window]:
            run = target[columns[window, 0] :]
            for n in range(len(source)):
                run[n] += source[n]
        else:
            for n in range(len(source)):
                target[columns[window, n]] += source[n]


@kernel
def _cut_times(
    image: Array, factors: Array, rows: Array, columns: Array, is_run: Array, products: Array
) -> None:
    for mode, window in np.ndindex(products.shape[:2]):
        frame, first = factors[mode, window % factors.shape[1]], columns[window, 0]
        for row in range(len(frame)):
            source, target = image[rows[window, row]], products[mode, window, row]
            if is_run[window]:
                run = source[first:]
                for n in range(len(target)):
                    target[n] = run[n] * frame[row, n]
            else:
                for n in range(len(target)):
                    target[n] = source[columns[window, n]] * frame[row, n]


@kernel
def _add_times(
    windows: Array, factors: Array, rows: Array, columns: Array, is_run: Array, image: Array
) -> None:
    for mode, window in np.ndindex(windows.shape[:2]):
        frame, first = factors[mode, window % factors.shape[1]], columns[window, 0]
        for row in range(len(frame)):
            source, target = windows[mode, window, row], image[rows[window, row]]
            if is_run[window]:
                run = target[first:]
                for n in range(len(source)):
                    run[n] += source[n] * frame[row, n].conjugate()
            else:
                for n in range(len(source)):
                    target[columns[window, n]] += source[n] * frame[row, n].conjugate()
