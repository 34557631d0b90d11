import weakref

import numpy as np
from strict_tensors import StrictTensors

from phaseless.backend import Deferred, fetch, like, resident, to_numpy


def test_one_read_brings_all_kinds_of_array_and_what_was_deferred(tensor):
    arrays = [np.complex64([[1 + 2j, 3j]]), np.arange(5), np.array([True, False]), np.float32(7)]
    with StrictTensors() as rules:
        tensors = [tensor(array) for array in arrays]
        earlier = Deferred(tensors[0].conj().T, 2.5)
        found = [*fetch(*tensors), *earlier.arrays()]
    assert rules.counts.reads == 1
    for one, array in zip(found, [*arrays, arrays[0].conj().T, np.float64(2.5)], strict=True):
        np.testing.assert_array_equal(one, array, strict=True)


def test_a_constant_is_uploaded_once_and_its_copy_ends_with_it(tensor):
    constant, reference = np.ones(3, np.float32), tensor([0.0])
    copy = weakref.ref(resident(constant, reference))
    assert copy() is resident(constant, reference)
    del constant
    assert copy() is None


def test_doubles_are_uploaded_in_single_precision(tensor):
    with StrictTensors():
        assert to_numpy(like(np.ones(2, complex), tensor([0.0]))).dtype == np.complex64
