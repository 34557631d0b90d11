import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import scipy.io
import tifffile

from phaseless import InputError
from phaseless.io import Source, read_array, read_field, read_fields

STACK = np.arange(5 * 6 * 7, dtype=np.uint16).reshape(5, 6, 7)


def save_mat73(path, **arrays):
    """HDF5 behind MATLAB's header, with reversed axes and complex values as pairs."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            pairs = np.ascontiguousarray(array.T, complex).view([("real", "f8"), ("imag", "f8")])
            file[name] = pairs
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(path, array):
    with h5py.File(path, "w") as file:
        file["entry/data"] = array.astype(">u2")
        file["entry/title"] = "a scan"


def save_pages(path, array):
    for page in array:
        tifffile.imwrite(path, page, append=True)


SAVERS = {
    "a.npy": np.save,
    "a.npz": lambda path, a: np.savez(path, a=a, exposure=0.1, settings={"pickled": 1}),
    "a.MAT": lambda path, a: scipy.io.savemat(path, {"a": a, "title": "x"}, appendmat=False),
    "struct.mat": lambda path, a: scipy.io.savemat(path, {"run": {"a": a, "exposure": 0.1}}),
    "v73.mat": lambda path, a: save_mat73(path, a=a),
    "a.h5": save_hdf5,
    "a.tif": tifffile.imwrite,
    "imagej.tif": lambda path, a: tifffile.imwrite(path, a, imagej=True),
    "pages.tiff": save_pages,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_values_and_axes_that_were_saved(tmp_path, name):
    SAVERS[name](tmp_path / name, STACK)
    array = read_array(tmp_path / name)
    np.testing.assert_array_equal(array, STACK)
    assert array.dtype.isnative


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("kept", [0, 0.55])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = tmp_path / name
    SAVERS[name](path, STACK)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_array(path)


def test_matlab_73_keeps_complex_values(tmp_path):
    save_mat73(tmp_path / "a.mat", a=STACK * (1 + 2j))
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat"), STACK * (1 + 2j))


def test_a_cell_array_of_frames_is_a_stack_with_frames_last(tmp_path):
    cell = np.empty(len(STACK), object)
    cell[:] = list(STACK)
    scipy.io.savemat(tmp_path / "a.mat", {"frames": cell})
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat"), np.moveaxis(STACK, 0, -1))


def test_pickles_are_not_read(tmp_path):
    np.save(tmp_path / "a.npy", {"frames": STACK})
    with pytest.raises(InputError, match="plain arrays"):
        read_array(tmp_path / "a.npy")


def test_a_name_picks_an_array_and_an_unclear_choice_lists_them(tmp_path):
    path = tmp_path / "two.npz"
    np.savez(path, a=STACK, b=STACK[:2])
    assert read_array(f"{path}:b").shape == (2, 6, 7)
    for source in (path, f"{path}:c"):
        with pytest.raises(InputError, match=r"a \(5x6x7\), b \(2x6x7\)"):
            read_array(source)


def test_only_a_colon_after_a_suffix_starts_a_name():
    assert Source.parse(r"C:\data\12:30.mat").name is None
    assert Source.parse("12:30.h5:/entry/data").name == "entry/data"


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_grey_levels_span_pi_or_one(tmp_path, channels):
    grey = STACK[0].astype(np.uint8)
    iio.imwrite(tmp_path / "a.png", np.dstack([grey] * channels).squeeze())
    scaled = grey / grey.max()
    np.testing.assert_allclose(read_field(tmp_path / "a.png"), np.exp(1j * np.pi * scaled), 1e-6)
    np.testing.assert_allclose(read_field(tmp_path / "a.png", real="amplitude"), scaled, 1e-6)


def test_numbers_are_radians_even_when_whole(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"phase": np.moveaxis(STACK, 0, -1)})
    np.testing.assert_allclose(read_fields(tmp_path / "a.mat"), np.exp(1j * STACK), atol=1e-5)
    with pytest.raises(InputError, match="one image"):
        read_field(tmp_path / "a.mat")


def test_lzw_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, compression="lzw")
    np.testing.assert_array_equal(read_array(tmp_path / "a.tif"), STACK, strict=True)


@pytest.mark.parametrize("names", [("real", "imag"), ("r", "i"), ("Re", "Im")])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2"])
def test_an_hdf5_pair_is_complex(tmp_path, names, dtype):
    pairs = np.empty(STACK.shape, [(name, dtype) for name in names])
    pairs[names[0]], pairs[names[1]] = STACK, 2 * STACK
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["masks"] = pairs
    np.testing.assert_array_equal(read_array(tmp_path / "a.h5"), STACK * (1 + 2j))
