"""The empty beam's hold on the slow phase."""

import numpy as np

from phaseless.model.empty_beam import EmptyBeam


def test_a_smooth_beam_is_carried_on_beneath_an_object():
    rows, columns = np.indices((96, 96), np.float32)
    beam = 1 + 0.05 * np.sin(rows / 40) * np.cos(columns / 50)
    is_empty = np.hypot(rows - 40, columns - 55) > 12
    continued = EmptyBeam(is_empty).continued(np.where(is_empty, beam, 0.3))
    assert abs(continued - beam).max() < 0.01
