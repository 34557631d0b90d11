"""What real devices, and the programs around them, ask beyond the rules of `StrictTensors`."""

import threading

import numpy as np
import pytest
import torch

import phaseless as pl
from phaseless.backend import parallel_map, threads, to_numpy
from phaseless.cli import main

TRUTH = np.exp(0.1j * pl.objects.surface("mountain", (16, 16)))
OPTICS = pl.CodedDiffraction(pl.random_masks(8, TRUTH.shape), centered=False)
FRAMES = pl.simulate(TRUTH, OPTICS, pl.Poisson(0.001))


def test_no_work_leaves_the_callers_thread(tensor, monkeypatch):
    def callback(_):
        seen.update(parallel_map(lambda _: threading.get_ident(), range(4)))

    seen = set()
    monkeypatch.setattr(threads._Loan, "holders", 1)
    monkeypatch.setattr(threads._Loan, "count", 4)
    monkeypatch.setattr(threads, "_pool", None)
    pl.reconstruct(tensor(FRAMES), OPTICS, pl.GSF(iterations=2), callback=callback, refine=False)
    assert seen == {threading.get_ident()}
    assert threads.thread_count() == 4


def test_a_callers_mixed_precision_changes_nothing(tensor):
    optics = pl.NearField([1e-5, 3e-5, 7e-5], wavelength=5e-7, pixel_size=1e-6)
    frames = tensor(pl.simulate(TRUTH, optics, pl.Poisson(0.001)))
    method = pl.Adaptive(iterations=2, patches=(4,), gaussians=2)
    expected = pl.reconstruct(frames, optics, method, refine=False).field
    with torch.autocast(frames.device.type):
        field = pl.reconstruct(frames, optics, method, refine=False).field
        assert torch.is_autocast_enabled(frames.device.type)
    assert pl.metrics.phase_rmse(field, expected) < 0.002


@pytest.mark.parametrize(
    ("error", "seen"),
    [
        (torch.OutOfMemoryError("No room."), pl.InputError),
        (RuntimeError("MPS backend out of memory"), pl.InputError),
        (RuntimeError("cuFFT error: CUFFT_ALLOC_FAILED"), pl.InputError),
        (RuntimeError("Some other fault."), RuntimeError),
    ],
)
def test_only_a_full_device_is_bad_input(tensor, monkeypatch, error, seen):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(torch.fft, "fftn", fail)
    with pytest.raises(seen):
        pl.reconstruct(tensor(FRAMES), OPTICS, "gs")


@pytest.mark.parametrize("empty", [torch.empty, np.empty])
def test_a_comparison_outlives_a_method_that_runs_out(empty, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(pl.GS, "run", lambda *_: empty(1 << 55))
    pl.Scan(FRAMES, OPTICS).save(scan := tmp_path / "scan.h5")
    options = "--methods gs,gs-f --device cpu:0 --no-refine --iterations 10"
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(scan), *options.split()])
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("gs: "))
    assert "of memory" in line


def test_dlpr_needs_neither_a_default_of_singles_nor_an_inverse_on_the_device(tensor, monkeypatch):
    method = pl.DLPR(iterations=2, batches=2, patch=4, atoms=20)
    expected = pl.reconstruct(FRAMES, OPTICS, method, refine=False).field
    monkeypatch.setattr(torch.linalg, "inv", None)
    monkeypatch.setattr("array_api_compat.torch.linalg.inv", None)
    torch.set_default_dtype(torch.float64)
    try:
        field = pl.reconstruct(tensor(FRAMES), OPTICS, method, refine=False).field
    finally:
        torch.set_default_dtype(torch.float32)
    assert field.dtype == torch.complex64
    assert pl.metrics.phase_rmse(to_numpy(field), expected) < 0.02
