import weakref

import numpy as np
from strict_tensors import StrictTensors

from phaseless.backend import like, resident, to_numpy


def test_a_constant_is_uploaded_once_and_its_copy_ends_with_it(tensor):
    constant, reference = np.ones(3, np.float32), tensor([0.0])
    copy = weakref.ref(resident(constant, reference))
    assert copy() is resident(constant, reference)
    del constant
    assert copy() is None


def test_doubles_are_uploaded_in_single_precision(tensor):
    with StrictTensors():
        assert to_numpy(like(np.ones(2, complex), tensor([0.0]))).dtype == np.complex64
