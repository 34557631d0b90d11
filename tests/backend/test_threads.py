import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import phaseless as pl
from phaseless.backend import own_threads, parallel_map, thread_count


def blas_threads():
    return [library["num_threads"] for library in threadpool_info()]


def test_nested_maps_keep_their_order():
    def row(i):
        return list(parallel_map(lambda j: (i, j), range(3)))

    assert list(parallel_map(row, range(5))) == [[(i, j) for j in range(3)] for i in range(5)]


def test_blas_gets_its_threads_back():
    before, count = blas_threads(), thread_count()
    with own_threads(), own_threads():
        assert thread_count() == count
    assert blas_threads() == before


def test_the_thread_count_does_not_change_the_codes():
    rng = np.random.default_rng(0)
    atoms, signals = rng.standard_normal((16, 40)), rng.standard_normal((16, 5000))
    with threadpool_limits(1):
        assert thread_count() == 1
        alone = pl.sparse.omp(atoms, signals, 3)
    np.testing.assert_array_equal(alone.toarray(), pl.sparse.omp(atoms, signals, 3).toarray())
