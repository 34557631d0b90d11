import h5py
import numpy as np
import pytest

import phaseless as pl


@pytest.mark.parametrize("name", ["intensities", "optics/masks"])
def test_load_refuses_an_absurd_header_with_the_figure(tmp_path, name):
    path = tmp_path / "scan.h5"
    pl.Scan(np.ones((2, 4, 4)), pl.CodedDiffraction(pl.random_masks(2, (4, 4)))).save(path)
    with h5py.File(path, "r+") as file:
        del file[name]
        file.create_dataset(name, (1024, 2**15, 2**15), "f4", chunks=(1, 8, 8))
    with pytest.raises(pl.InputError, match="1024x32768x32768, or 4,096 GiB"):
        pl.load(path)
