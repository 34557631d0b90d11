import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from phaseless.unwrapping.cut import minimum_cut


def independent_cut(forward, backward):
    """The smallest set, from SciPy's maximum flow on the textbook's graph."""
    _, height, width = forward.shape
    size = height * width
    source, sink = size, size + 1
    capacity, unary = np.zeros((size + 2, size + 2), np.int32), np.zeros(size, np.int32)
    for axis, row, column in zip(*np.nonzero(forward | backward), strict=True):
        first = row * width + column
        second = first + (width, 1)[axis]
        unary[first] += forward[axis, row, column]
        unary[second] -= forward[axis, row, column]
        capacity[second, first] = forward[axis, row, column] + backward[axis, row, column]
    capacity[source, :size], capacity[:size, sink] = np.maximum(-unary, 0), np.maximum(unary, 0)
    best = csgraph.maximum_flow(csr_array(capacity), source, sink)
    left = csr_array(capacity > best.flow.toarray())
    reached = csgraph.breadth_first_order(left, source, return_predecessors=False)
    return np.isin(np.arange(size), reached).reshape(height, width)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (5, 7), (23, 18)])
@pytest.mark.parametrize("largest", [3, 1000])
def test_agrees_with_scipy_from_any_flow(shape, largest):
    rng = np.random.default_rng(0)
    for _ in range(20):
        forward, flow = rng.integers(-largest // 3, largest, (2, 2, *shape))
        backward = rng.integers(0, 2 * largest, forward.shape) - forward
        for edges in (forward, backward):
            edges[0, -1] = edges[1, :, -1] = 0
        expected = independent_cut(forward, backward)
        np.testing.assert_array_equal(minimum_cut(forward, backward, flow), expected)
        assert np.all((-backward <= flow) & (flow <= forward))
        np.testing.assert_array_equal(minimum_cut(forward, backward, flow), expected)
