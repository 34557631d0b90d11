"""The order and the distances that the names of frames' files give."""

from pathlib import Path

import numpy as np
import pytest

import phaseless as pl
from phaseless import io
from phaseless.cli.quantities import metres
from phaseless.io.name_order import in_order
from phaseless.io.named_distances import check_against_names, distances_in_names


def files(names):
    return [Path(f"{name}.tif") for name in names.split()]


@pytest.mark.parametrize(
    "names",
    [
        "z-20um z-5um z0um z5um z20um",
        "z-20um z-5um",
        "z–20 z–5 z+5",
        "cell−20um cell−5um",
        "cell_-20 cell_-5",
        "cell--20um cell--5um cell-5um",
        "cell-5um cell-20um",
        "zm20um zm5um z0 zp5um",
        "z0.5 z1 z1.25 z1.5",
        "z1p25mm z1p5mm",
        "z900nm z20um z1mm",
        "frame-1 frame-2 frame-10",
        "z-1 z-2 z-3",
        "scan_-0001 scan_-0002 scan_-0004",
        "scan_-8 scan_-9 scan_-10",
        "cell_-4.0um cell_-0.0um",
        "zn20um zn5um z0um zp5um",
        "Zn1 Zn2 Zn3",
        "z_8.0e-04 z_1.2e-03",
        "z5e-05 z0.0002",
        "run1.1 run1.9 run1.10",
        "img.2 img.10",
        "r0_c2 r0_c10 r1_c0",
        "2025-12-31_f7 2026-01-01_f1",
        "2026.1.9_f1 2026.1.10_f1",
        "t1700000000000000001 t1700000000000000002",
    ],
)
def test_a_folder_is_read_in_the_order_of_its_numbers(names, tmp_path):
    for index, name in enumerate(names.split()):
        np.save(tmp_path / f"{name}.npy", np.full((2, 3), index))
    for source in (tmp_path, tmp_path / "*.npy"):
        assert io.read_array(source)[:, 0, 0].tolist() == list(range(len(names.split())))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("defocus-5um defocus-20um", "minus sign"),
        ("z-5 z-20", "minus sign"),
        ("z-0.0um z-4.0um", "minus sign"),
        ("f1.5 f1.25", "decimal point"),
        ("well1e-01 well1e-02", "exponent"),
        ("z1_5um z1_25um", "decimal point"),
        ("z500um z1,000um", "decimal point"),
        ("z1mm z500", "no unit"),
        ("z1mm z1000um", "same number"),
        ("f1 f01", "same number"),
        ("31-12-2025_f1 01-01-2026_f2", "dates"),
    ],
)
def test_an_unclear_order_is_refused(names, cause):
    with pytest.raises(pl.InputError, match=cause):
        in_order(files(names))


@pytest.mark.parametrize(
    ("names", "microns"),
    [
        ("z–8um", [-8]),
        ("cell−8um cell−4um", [-8, -4]),
        ("cell-8um cell8um", [-8, 8]),
        ("cell-0um cell-8um", [0, 8]),
        ("cell--8um cell-8um", [-8, 8]),
        ("z_minus8um z_0 z_plus8um", [-8, 0, 8]),
        ("holo_633nm_z8 holo_633nm_z-2.5", [8, -2.5]),
        ("holo_633nm_z8um", [8]),
        ("20x_8um 20x_16um", [8, 16]),
        ("z_2.5e-01 z_1.0e+01", [0.25, 10]),
        ("2026-05-04_8um 2026-05-05_16um", [8, 16]),
        ("img_001_z800nm img_002_z2µm img_003_z0,1mm", [0.8, 2, 100]),
    ],
)
def test_distances(names, microns):
    assert distances_in_names(files(names), "um") == pytest.approx(1e-6 * np.array(microns))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("cell-8um cell-16um", "minus sign"),
        ("cell-z-8um", "minus sign"),
        ("2026-05-04-8um", "minus sign"),
        ("neg_8um neg_16um", "minus sign"),
        ("z1,500um", "decimal point"),
        ("cell_1_5um", "decimal point"),
        ("cell.5um", "decimal point"),
        ("holo_633nm_z8", "which number"),
        ("holo_450nm holo_633nm", "which number"),
        ("z8um_1 z8um_2", "which number"),
        ("x8um x16um", "which number"),
        ("holo_8ms holo_16ms", "which number"),
        ("above_8um below_16um", "which number"),
    ],
)
def test_unclear_distances_are_refused(names, cause):
    with pytest.raises(pl.InputError, match=cause):
        distances_in_names(files(names), "um")


def test_stated_distances_must_not_be_the_named_ones_in_another_order():
    named = files("z-20um z-5um z10um")
    for microns in ([-20, -5, 10], [20, 5, -10], [80, 95, 110]):
        check_against_names([1e-6 * one for one in microns], named)
    for microns in ([-5, -20, 10], [5, 10, 20]):
        with pytest.raises(pl.InputError, match="another order"):
            check_against_names([1e-6 * one for one in microns], named)


def test_a_length_pasted_with_an_en_dash():
    assert metres("–2.5um", "--distances") == pytest.approx(-2.5e-6)


def test_a_scan_whose_distances_contradict_its_names_is_refused(tmp_path):
    for microns in (10, 20):
        np.save(tmp_path / f"z{microns}um.npy", np.ones((16, 16)))
    with pytest.raises(pl.InputError, match="another order"):
        io.read_scan(tmp_path, geometry=io.Geometry([20e-6, 10e-6], 5e-7, 1e-6))
