"""BM3D's hard-threshold stage (Dabov, Foi, Katkovnik and Egiazarian 2007).

Similar patches are stacked, the stack is thresholded in a 3-D transform, and every patch goes back
to its place. All steps but the threshold are linear, so a patch is transformed once on the way in
and once on the way out, however many stacks it joins.
"""

from functools import cache, partial
from math import inf

import numpy as np

from phaseless.backend import Array, inlined, kernel, like, parallel_map, single, to_numpy
from phaseless.errors import InputError
from phaseless.sparse.patches import PatchGrid

PATCH = 8
"""The side of a patch."""

_STRIDE = 3  # between the reference patches
_REACH = 19  # of the search, to each side
_SHIFTS = 2 * _REACH + 2  # one more than the search needs, to fill whole vector registers
_STACK = 16  # the most patches in a stack; a power of two
_KAISER = np.outer(np.kaiser(PATCH, 2), np.kaiser(PATCH, 2)).astype(np.float32)

# Patches match up to this mean squared difference, in noise variances. The paper's limit is in
# grey levels, which a phase does not have.
_MATCH_LIMIT = 64.0


def bm3d(image: Array, sigma: float, threshold: float = 2.7) -> Array:
    """Remove white Gaussian noise from an image by collaborative hard thresholding.

    Parameters
    ----------
    image : real 2-D array
        In any units, and at least 8×8.
    sigma : float
        The noise's deviation, in the image's units.
    threshold : float
        Coefficients under this many deviations are dropped; the paper's λ₃D.

    Returns
    -------
    array
        The paper's basic estimate, in single precision. Its Wiener stage does not follow.

    Notes
    -----
    The settings are the paper's normal profile: 8×8 patches, a reference at every third pixel, up
    to 16 matches in a 39×39 window, the bior1.5 wavelet within a patch and Haar's along a stack.
    """
    values = single(to_numpy(image))
    if np.iscomplexobj(values) or not np.isfinite(values).all():
        raise InputError("BM3D needs an image of real, finite values.")
    if not (0 <= sigma < inf and 0 <= threshold < inf):
        raise InputError(f"sigma and threshold must be from 0 up, not {sigma} and {threshold}.")
    blocks = PatchGrid.covering(values.shape, PATCH, _STRIDE).blocks(values)
    # Noise under the rounding error is none. In units of any other, no square overflows.
    if sigma <= 1e-8 * float(abs(values).max()):
        return like(values.copy(), image)

    mean = values.mean()
    work = partial(_filter_block, single((values - mean) / sigma), float(threshold))
    total, weight = np.zeros_like(values), np.zeros_like(values)
    for window, block_total, block_weight in parallel_map(work, blocks):
        total[window] += block_total
        weight[window] += block_weight
    return like(single(mean + sigma * total / weight), image)


def _filter_block(
    image: Array, threshold: float, references: PatchGrid
) -> tuple[tuple[slice, slice], Array, Array]:
    """The window that these references reach, and there the sums of estimates and of weights."""
    down, across = (
        slice(max(span.start - _REACH, 0), span.stop + _REACH) for span in references.window
    )
    tile = single(image[down, across])
    rows, columns = references.rows - down.start, references.columns - across.start
    # Patches that reach into the padding are infinitely far from all others.
    padded = np.pad(tile, (_REACH, _REACH + 1), constant_values=inf)
    matches, distances = _match(padded, rows, columns)
    counts = (distances <= _MATCH_LIMIT * PATCH**2).sum(axis=1)

    grid = PatchGrid.covering(tile.shape, PATCH)
    analysis, synthesis = _transforms()
    spectra, weights = _collaborate(grid.extract(tile) @ analysis, matches, counts, threshold)
    total = grid.add_up(spectra @ synthesis)
    return (down, across), total, grid.add_up(np.outer(weights, _KAISER))


@cache
def _transforms() -> tuple[Array, Array]:
    """Matrices that take a flat patch to its periodic bior1.5 spectrum, and back under a window."""
    taps = np.array([3, -3, -22, 22, 128, 128, 22, -22, -3, 3]) / 128
    coarse: Array = np.eye(PATCH)
    details: list[Array] = []
    while len(coarse) > 1:
        details.insert(0, coarse[::2] - coarse[1::2])
        coarse = sum(tap * np.roll(coarse, 4 - n, axis=0)[::2] for n, tap in enumerate(taps))
    wavelets = np.vstack([coarse, *details])
    # Unit norms give every coefficient the noise of a pixel.
    wavelets /= np.linalg.norm(wavelets, axis=1, keepdims=True)
    analysis = np.kron(wavelets, wavelets).T
    return single(analysis), single(np.linalg.inv(analysis) * _KAISER.ravel())


@kernel
def _match(padded: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """For each reference, its nearest patches and their squared distances, itself first.

    Patches are numbered in reading order, without the padding.
    """
    across = padded.shape[1] - (_SHIFTS - 1) - (PATCH - 1)
    matches = np.zeros((len(rows) * len(columns), _STACK), np.int64)
    distances = np.full(matches.shape, inf, np.float32)
    strips = np.empty((padded.shape[1], _SHIFTS), np.float32)
    found = np.empty(_SHIFTS, np.float32)
    for m, row in enumerate(rows):
        # Near rows come first: they match best, so later ones seldom displace anything.
        for step in range(2 * _REACH + 1):
            other = row + (step + 1) // 2 * (1 if step % 2 else -1)
            if padded[other + _REACH, _REACH] + padded[other + _REACH + PATCH - 1, _REACH] == inf:
                continue
            # Neighbouring references share most of their columns, so each is compared once.
            for column in range(columns[0], columns[-1] + PATCH):
                _compare_strips(padded, row, other, column, strips)
            for n, column in enumerate(columns):
                _add_strips(strips, column, found)
                if other == row:
                    found[_REACH] = -1  # ahead of its exact copies, or it might be left out
                reference, first = m * len(columns) + n, other * across + column - _REACH
                if not _any_under(found, distances[reference, _STACK - 1]):
                    continue
                for shift in range(2 * _REACH + 1):
                    if found[shift] < distances[reference, _STACK - 1]:
                        _insert(matches, distances, reference, first + shift, found[shift])
    return matches, distances


@inlined
def _compare_strips(padded: Array, row: int, other: int, column: int, strips: Array) -> None:
    """The squared distance of one column of a patch from those at each shift along row `other`."""
    # Unsigned indices need no test for wrapping round, which would keep the loop scalar.
    top, other_top, left = np.uint64(row + _REACH), np.uint64(other + _REACH), np.uint64(column)
    for shift in range(_SHIFTS):
        total = np.float32(0)
        for i in range(PATCH):
            pixel = padded[top + np.uint64(i), left + np.uint64(_REACH)]
            difference = pixel - padded[other_top + np.uint64(i), left + np.uint64(shift)]
            total += difference * difference
        strips[left, shift] = total


@inlined
def _add_strips(strips: Array, column: int, found: Array) -> None:
    for shift in range(_SHIFTS):
        total = np.float32(0)
        for j in range(PATCH):
            total += strips[np.uint64(column + j), shift]
        found[shift] = total


@inlined
def _any_under(found: Array, limit: float) -> bool:
    """A test without branches, which turns most rows of candidates away at once."""
    under = False
    for shift in range(_SHIFTS):
        under |= found[shift] < limit
    return under


@inlined
def _insert(matches: Array, distances: Array, reference: int, patch: int, distance: float) -> None:
    """Put a patch into a reference's sorted list, in place of the farthest."""
    place = _STACK - 1
    while place > 0 and distances[reference, place - 1] > distance:
        matches[reference, place] = matches[reference, place - 1]
        distances[reference, place] = distances[reference, place - 1]
        place -= 1
    matches[reference, place], distances[reference, place] = patch, distance


@kernel
def _collaborate(
    spectra: Array, matches: Array, counts: Array, threshold: float
) -> tuple[Array, Array]:
    """Threshold each stack. Returns each patch's weighted sum of estimates, and of weights."""
    totals, weights = np.zeros_like(spectra), np.zeros(len(spectra), np.float32)
    stack = np.empty((_STACK, PATCH**2), np.float32)
    for reference in range(len(matches)):
        levels = int(np.log2(counts[reference] + 0.5))
        members = matches[reference, : 1 << levels]
        for n, patch in enumerate(members):
            for k in range(PATCH**2):
                stack[n, k] = spectra[patch, k]
        for level in range(levels):
            _haar_step(stack, len(members), 1 << level)
        # The noise left in a stack goes as the number of coefficients that it keeps.
        weight = np.float32(1 / _shrink(stack, len(members), np.float32(threshold)))
        for level in range(levels - 1, -1, -1):
            _haar_step(stack, len(members), 1 << level)
        for n, patch in enumerate(members):
            weights[patch] += weight
            for k in range(PATCH**2):
                totals[patch, k] += weight * stack[n, k]
    return totals, weights


@inlined
def _haar_step(stack: Array, count: int, gap: int) -> None:
    """One level of Haar's transform, in place, on rows `gap` apart. It is its own inverse."""
    scale = np.float32(0.5**0.5)
    for n in range(0, count, 2 * gap):
        upper, lower = stack[n], stack[n + gap]
        for k in range(PATCH**2):
            upper[k], lower[k] = scale * (upper[k] + lower[k]), scale * (upper[k] - lower[k])


@inlined
def _shrink(stack: Array, count: int, threshold: float) -> int:
    """Zero the small coefficients and count the others."""
    mean, kept = stack[0, 0], 1
    stack[0, 0] = 0  # the mean is always kept, so that the image's offset does not matter
    for n in range(count):
        for k in range(PATCH**2):
            large = abs(stack[n, k]) > threshold
            stack[n, k] = stack[n, k] if large else np.float32(0)
            kept += large
    stack[0, 0] = mean
    return kept
