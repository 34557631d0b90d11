"""Tensors wherever a user may have one, and results that hold them."""

import numpy as np
import pytest
from strict_tensors import StrictTensors

import phaseless as pl
from phaseless.backend import to_numpy

SHAPE = (16, 19)
PHASE = 0.3 * pl.objects.surface("mountain", SHAPE)
TRUTH = np.exp(1j * PHASE)
MASKS = pl.random_masks(8, SHAPE)
LIGHT = {"wavelength": 5e-7, "pixel_size": 1e-6}


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (pl.CodedDiffraction, {"masks": MASKS}),
        (pl.MatrixOptics, {"left": MASKS[0].T, "right": MASKS[1]}),
        (pl.NearField, {"distances": [2e-5, 6e-5], "drift": [[0, 0], [1.5, 1]], **LIGHT}),
        (
            pl.Ptychography,
            {"probe": MASKS[0, 1:, 1:], "positions": [[0, 0], [1, 0.8]], "distance": 2e-5, **LIGHT},
        ),
        (
            pl.FourierPtychography,
            {
                "directions": [[0, 0], [0, 0.1]],
                "numerical_aperture": 0.15,
                "upsampling": 1,
                "pupil": MASKS[0],
                "stray_light": [0, 0.5],
                **LIGHT,
            },
        ),
    ],
)
def test_optics_are_described_by_tensors(kind, arguments, tensor):
    expected = pl.simulate(TRUTH, kind(**arguments))
    with StrictTensors():
        optics = kind(**{name: tensor(value) for name, value in arguments.items()})
        found = to_numpy(optics.light(optics.forward(tensor(TRUTH))))
    np.testing.assert_allclose(found, expected, atol=1e-4 * expected.max())


def test_a_range_and_a_list_of_distances_hold_tensors(tensor):
    with StrictTensors():
        ranged = pl.NearField(None, distance_range=tensor([1e-5, 1e-4]), **LIGHT)
        listed = pl.NearField([tensor(1e-5), tensor(1e-4)], **LIGHT)
    assert ranged.distance_range == pytest.approx((1e-5, 1e-4))
    assert listed.distances == pytest.approx([1e-5, 1e-4])


@pytest.mark.parametrize(
    "knowledge",
    [
        {"bounds": [0, 1.2], "support": np.indices(SHAPE)[0] > 0, "start": 0.5 + 0 * PHASE},
        {"empty": PHASE < 0.01, "material": -1e3},
        {"dark": 1.0, "flat": 3 + 0 * PHASE, "saturation": 8.0, "valid": np.indices(SHAPE)[0] != 3},
    ],
    ids=lambda knowledge: ", ".join(knowledge),
)
def test_knowledge_is_given_as_tensors(knowledge, tensor):
    optics = pl.CodedDiffraction(MASKS, centered=False)
    truth = TRUTH.real * knowledge["support"] if "bounds" in knowledge else TRUTH
    frames = pl.simulate(truth, optics, pl.Poisson(0.01)) + knowledge.get("dark", 0)
    expected = pl.reconstruct(frames, optics, pl.GSF(iterations=3), **knowledge).field
    with StrictTensors():
        tensors = {name: tensor(value) for name, value in knowledge.items()}
        found = pl.reconstruct(tensor(frames), optics, pl.GSF(iterations=3), **tensors).field
    np.testing.assert_allclose(to_numpy(found), expected, atol=0.01)


def test_scores_take_tensors(tensor):
    noisy, where = PHASE + 0.1 * MASKS[0].real, PHASE > 0.1
    for score, arguments in (
        (pl.metrics.psnr, (noisy, PHASE, 2.0)),
        (pl.metrics.ssim, (noisy, PHASE, 2.0)),
        (pl.metrics.phase_rmse, (noisy, TRUTH, where)),
    ):
        with StrictTensors():
            found = score(*map(tensor, arguments))
        assert found == pytest.approx(score(*arguments), rel=1e-4)


def test_tensors_are_unwrapped(tensor):
    ramp, ones = 1.1 * np.indices(SHAPE).sum(axis=0), np.ones(SHAPE)
    with StrictTensors():
        beside = {"weights": tensor(ones), "valid": tensor(ones > 0), "start": tensor(ramp)}
        found = pl.unwrap(tensor(np.exp(1j * ramp)), **beside)
    np.testing.assert_allclose(found, ramp, atol=1e-4)


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".mat", ".tif"])
def test_a_result_of_tensors_is_written(suffix, tensor, tmp_path):
    path = (tmp_path / "result").with_suffix(suffix)
    with StrictTensors():
        result = pl.Result(tensor(TRUTH), "gs", pl.GS(), None, None, unwrapped=tensor(PHASE))
        pl.io.write_result(result, path)
    if suffix == ".h5":
        written = pl.load(path).unwrapped
    elif suffix == ".tif":
        written = pl.io.read_array(path)[2]
    else:
        written = pl.io.read_array(f"{path}:unwrapped")
    np.testing.assert_allclose(written, PHASE, atol=1e-6)
