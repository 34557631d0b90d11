"""The other tests here are worth only as much as their guard sees."""

import numpy as np
import pytest
import torch
from strict_tensors import DeviceRuleError, StrictTensors


@pytest.mark.parametrize(
    "fault",
    [
        np.asarray,
        lambda values: values * np.ones(3, np.float32),
        lambda values: values + torch.ones(3),
        lambda values: values + values.cpu(),
        lambda values: values.cpu()[values > 0],
        lambda values: values.double(),
        lambda values: torch.asarray(np.ones(3, complex), device=values.device),
    ],
)
def test_what_a_gpu_refuses_is_refused(fault, tensor):
    values = tensor([1.0, 2.0, 3.0])
    with StrictTensors(), pytest.raises(DeviceRuleError):
        fault(values)
