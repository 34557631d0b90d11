from pathlib import Path

import numpy as np
import pytest
import tifffile

import phaseless as pl

LENS = "--na 0.4 --wavelength 550nm --pixel-size 0.3um"
_radii = np.hypot(*(np.indices((40, 40)) - 20))
PHASE = 0.5 * np.exp(-((_radii / 4) ** 2))


@pytest.fixture
def frames(run):
    np.save("cell.npy", PHASE)
    line = f"simulate cell.npy {LENS} --z-step 3um --condenser-na 0.2 --photons 1e5 -o scan.h5"
    assert not run(line).status
    scan = pl.load("scan.h5")
    assert scan.optics.distances == pytest.approx(3e-6 * np.arange(-2, 3))
    return np.rint(scan.intensities / scan.noise.gain).astype(np.uint16)


def test_from_a_tiff_to_the_optical_path_in_nanometres(run, frames):
    tifffile.imwrite("stack.tif", frames)
    done = run(f"reconstruct stack.tif {LENS} --z-step 3um --optical-path -o result.tif")
    assert done.status == 0, done.err
    assert "in focus at" in done.out
    path = tifffile.imread("result.tif")[-1]
    assert path.max() - np.median(path) == pytest.approx(0.5 * 550 / (2 * np.pi), rel=0.15)


def test_from_a_stack_straight_to_a_figure(run, frames):
    assert not run("reconstruct scan.h5 --method wotf -o figure.png").status
    assert Path("figure.png").read_bytes()[1:4] == b"PNG"


def test_ome_metadata_states_the_microscope(run, frames):
    description = """<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">
    <Instrument ID="Instrument:0"><Objective ID="Objective:0" LensNA="0.4" Immersion="Air"/>
    </Instrument><Image ID="Image:0"><ObjectiveSettings ID="Objective:0"/>
    <Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="40" SizeY="40" SizeZ="5"
    SizeC="1" SizeT="1" PhysicalSizeX="0.3" PhysicalSizeY="0.3" PhysicalSizeZ="3">
    <Channel ID="Channel:0:0" SamplesPerPixel="1" EmissionWavelength="550"/>
    <TiffData IFD="0" PlaneCount="5"/></Pixels></Image></OME>"""
    tifffile.imwrite("stack.ome.tif", frames, description=description, metadata=None)
    done = run("reconstruct stack.ome.tif --method wotf -o result.h5")
    optics = pl.load("result.h5").optics
    assert (optics.numerical_aperture, optics.wavelength) == pytest.approx((0.4, 550e-9))
    assert np.diff(optics.distances) == pytest.approx([3e-6] * 4)
    assert "aperture" in done.out
    run("reconstruct stack.ome.tif --distances -6um,-3um,0um,3um,6um --method wotf -o listed.h5")
    assert pl.load("listed.h5").optics.numerical_aperture == 0.4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--z-step 3um --wavelength 550nm --pixel-size 0.3um", "--na"),
        (f"{LENS} --z-step 3um --distances 0um,3um", "--z-step"),
        (f"{LENS} --sources top,bottom", "2 sources"),
        (f"{LENS} --z-step 3mm", "units"),
    ],
)
def test_refusals(run, frames, options, cause):
    np.save("stack.npy", frames)
    done = run(f"reconstruct stack.npy {options} -o result.h5")
    assert (done.status, cause in done.err) == (2, True), done.err
