import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from phaseless.errors import InputError
from phaseless.priors.bm3d import _transforms, bm3d


def scene(shape, sigma=0.1):
    """A disc on stripes, clean and noisy."""
    rows, columns = np.indices(shape)
    clean = (np.hypot(rows - 20, columns - 24) < 13) + 0.3 * np.sin(0.9 * columns + 0.3 * rows)
    return clean, clean + np.random.default_rng(0).normal(0, sigma, shape)


def haar(size):
    if size == 1:
        return np.ones((1, 1))
    halves = np.kron(haar(size // 2), [1, 1]), np.kron(np.eye(size // 2), [1, -1])
    return np.vstack(halves) / 2**0.5


def plain_bm3d(image, sigma):
    """One stack at a time, by exhaustive search, in double precision."""
    analysis = _transforms()[0].astype(float)
    window = np.outer(np.kaiser(8, 2), np.kaiser(8, 2))
    patches = sliding_window_view(image, (8, 8))
    down, across = np.indices(patches.shape[:2])
    total, weights = np.zeros((2, *image.shape))
    for row in {*range(0, down.max(), 3), down.max()}:
        for column in {*range(0, across.max(), 3), across.max()}:
            near = (abs(down - row) <= 19) & (abs(across - column) <= 19)
            distances = np.mean((patches[near] - patches[row, column]) ** 2, axis=(1, 2))
            size = 2 ** int(np.log2(min(np.sum(distances <= 64 * sigma**2), 16)))
            corners = np.argwhere(near)[np.argsort(distances)[:size]]
            spectrum = haar(size) @ patches[tuple(corners.T)].reshape(size, 64) @ analysis
            kept = abs(spectrum) > 2.7 * sigma
            kept[0, 0] = True
            stack = haar(size).T @ (spectrum * kept) @ np.linalg.inv(analysis)
            for (r, c), patch in zip(corners, stack.reshape(size, 8, 8), strict=True):
                total[r : r + 8, c : c + 8] += window * patch / kept.sum()
                weights[r : r + 8, c : c + 8] += window / kept.sum()
    return total / weights


@pytest.mark.parametrize(
    ("shape", "sigma"), [((8, 8), 0.1), ((9, 31), 0.1), ((45, 34), 0.01), ((30, 170), 0.1)]
)
def test_agrees_with_a_plain_implementation(shape, sigma):
    _, noisy = scene(shape, sigma)
    difference = abs(bm3d(noisy, sigma) - plain_bm3d(noisy, sigma))
    # Rounding may put a rare coefficient on the other side of the threshold.
    assert difference.mean() < 1e-3 * sigma
    assert difference.max() < 0.1 * sigma


def test_the_transform_keeps_the_noise_level_and_has_one_coefficient_for_the_mean():
    analysis, _ = _transforms()
    np.testing.assert_allclose(np.linalg.norm(analysis, axis=0), 1, atol=1e-6)
    np.testing.assert_allclose(np.ones(64) @ analysis, 8 * np.eye(64)[0], atol=1e-5)


def test_halves_the_error_of_the_best_blur():
    clean, noisy = scene((64, 64))
    blurred = min(np.std(gaussian_filter(noisy, width) - clean) for width in (0.3, 0.5, 0.7, 1))
    assert np.std(bm3d(noisy, 0.1) - clean) < 0.5 * blurred


def test_without_noise_or_threshold_nothing_changes():
    _, noisy = scene((40, 51))
    np.testing.assert_allclose(bm3d(noisy, 0), noisy, atol=1e-6)
    np.testing.assert_allclose(bm3d(noisy, 0.1, threshold=0), noisy, atol=1e-5)


def test_exact_copies_leave_no_pixel_uncovered():
    np.testing.assert_allclose(bm3d(np.full((50, 60), 200, np.uint8), 5), 200)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_units_and_offset_do_not_matter(scale):
    _, noisy = scene((40, 40))
    moved = bm3d(scale * (noisy + 30), scale * 0.1) / scale - 30
    assert abs(moved - bm3d(noisy, 0.1)).mean() < 1e-4


def test_threads_do_not_change_the_result():
    _, noisy = scene((100, 120))
    with threadpool_limits(1):
        alone = bm3d(noisy, 0.1)
    with threadpool_limits(2):
        np.testing.assert_array_equal(bm3d(noisy, 0.1), alone)


@pytest.mark.parametrize(
    ("image", "sigma", "message"),
    [
        (np.ones((7, 20)), 1, "smaller than a patch"),
        (np.ones((3, 9, 9)), 1, "2-D"),
        (np.ones((9, 9), complex), 1, "real"),
        (np.full((9, 9), np.nan), 1, "finite"),
        (np.ones((9, 9)), -1, "sigma"),
        (np.ones((9, 9)), np.nan, "sigma"),
    ],
)
def test_refuses_bad_input(image, sigma, message):
    with pytest.raises(InputError, match=message):
        bm3d(image, sigma)
