from importlib.util import find_spec

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(autouse=True)
def one_thread():
    """The rules hold only on the thread that set them."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def tensor():
    """Makes tensors of single precision, on a GPU if there is one."""
    import torch

    def make(values):
        array = np.array(values)
        array = array.astype({"f": "float32", "c": "complex64"}.get(array.dtype.kind, array.dtype))
        return torch.as_tensor(array, device="cuda" if torch.cuda.is_available() else "cpu")

    return make
