"""Pictures give the values that they show, and the light that they declare."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

import phaseless as pl
from phaseless import io
from phaseless.io.colour import as_grey
from phaseless.io.setup import Setup
from phaseless.jobs import Job

STACK = np.random.default_rng(3).integers(8, 240, (3, 20, 26), dtype=np.uint8)
FRAME = STACK[0]
LASER = np.stack([STACK, STACK // 3, STACK // 9], axis=-1)
ONE, THREE = (io.Geometry([2e-5, 4e-5, 7e-5][:count], 6e-7, 1e-6) for count in (1, 3))
GREYS = np.arange(256, dtype=np.uint16)
HEAT = np.stack([2 * GREYS.clip(max=127), GREYS, (2 * GREYS.clip(min=128) - 256)])


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()


def frames(source, geometry=ONE):
    return io.read_scan(source, geometry=geometry).intensities


def from_imagej(levels, *lines, **tags):
    text = "\n".join(["ImageJ=1.53t", *lines, ""])
    tifffile.imwrite("a.tif", levels, description=text, metadata=None, **tags)
    return "a.tif"


def srgb_light(levels):
    """By IEC 61966-2-1."""
    shares = np.asarray(levels) / 255
    return 255 * np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def png_chunk(name, data):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(name, data)
    return {"pnginfo": chunks}


def exif(**tags):
    whole = Image.Exif()
    whole[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    return {"exif": whole.tobytes()}


def save_srgb(levels, name):
    Image.fromarray(levels).save(name, **png_chunk(b"sRGB", b"\1"))


@pytest.mark.parametrize(
    ("lines", "raise_by", "expected"),
    [
        ("cf=0 c0=-32768.0 c1=1.0", 32700, FRAME - 68.0),
        ("cf=0 c0=-50 c1=0.5 zeroclip=true", 0, (FRAME / 2 - 50).clip(0)),
        ("cf=1 c0=1 c1=0 c2=0.25", 0, 1 + (FRAME / 2) ** 2),
        ("cf=4 c0=3 c1=0.01", 0, 3 * np.exp(FRAME / 100)),
        ("cf=5 c0=2 c1=0.5", 0, 2 * np.sqrt(FRAME, dtype=float)),
        ("cf=20", 0, FRAME),
    ],
)
def test_imagejs_calibration_is_applied(lines, raise_by, expected):
    path = from_imagej(FRAME + np.uint16(raise_by), *lines.split(), "vunit=counts")
    np.testing.assert_allclose(io.read_array(path), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda: from_imagej(FRAME, "cf=21", "vunit=OD"), "32-bit"),
        (lambda: from_imagej(FRAME, photometric="miniswhite"), "Invert LUT"),
        (lambda: tifffile.imwrite("a.tif", FRAME / 2, photometric="miniswhite"), "black as zero"),
        (lambda: tifffile.imwrite("a.tif", FRAME, colormap=256 * HEAT), "false colours"),
    ],
)
def test_levels_of_unclear_meaning_are_refused(write, words):
    write()
    with pytest.raises(pl.InputError, match=words):
        io.read_array("a.tif")


def test_imagejs_colour_table_only_tints():
    assert np.array_equal(io.read_array(from_imagej(FRAME, colormap=256 * HEAT)), FRAME)


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 16), ("u2", 12)])
def test_zero_may_be_white(dtype, bits):
    negative = 2**bits - 1 - STACK[:2].astype(dtype)
    tifffile.imwrite("a.tif", negative, photometric="miniswhite", bitspersample=bits)
    assert np.array_equal(io.read_array("a.tif"), STACK[:2])


@pytest.mark.parametrize(("software", "is_inverted"), [(None, False), ("A scanner", True)])
def test_single_bits(software, is_inverted):
    tifffile.imwrite("a.tif", FRAME > 99, photometric="miniswhite", software=software)
    assert np.array_equal(io.read_array("a.tif"), (FRAME > 99) ^ is_inverted)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.bmp"])
@pytest.mark.parametrize("greys", [GREYS[::-1], np.random.default_rng(0).permutation(GREYS)])
def test_a_palette_is_looked_up(name, greys):
    picture = Image.fromarray(np.argsort(greys).astype(np.uint8)[FRAME])
    picture.putpalette(np.repeat(greys, 3).tolist())
    picture.save(name)
    assert np.array_equal(io.read_array(name), FRAME)


def test_a_jpeg_keeps_the_fringes_of_one_colour():
    blue = np.tile([60, 200], (16, 8))
    Image.fromarray(np.uint8(blue[..., None] * [0, 0, 1])).save("a.jpg", quality=100)
    np.testing.assert_allclose(io.read_array("a.jpg"), 0.114 * blue, atol=1.5)


@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_thumbnail_is_no_frame(place):
    pages = [(frame, 0) for frame in STACK]
    pages.insert(place, (LASER[0, :7, :7], 1))
    with tifffile.TiffWriter("a.tif") as file:
        for page, kind in pages:
            file.write(page, subfiletype=kind, metadata=None)
    assert np.array_equal(frames("a.tif", THREE), STACK)


def test_a_tag_of_an_unknown_type_is_skipped():
    tifffile.imwrite("run/1.tif", FRAME, byteorder=">", extratags=[(60001, "I", 1, 5, True)])
    path = Path("run/1.tif")
    path.write_bytes(path.read_bytes().replace(*(struct.pack(">2H", 60001, n) for n in (4, 77))))
    assert np.array_equal(frames(path)[0], FRAME)
    assert np.array_equal(frames("run")[0], FRAME)


@pytest.mark.parametrize("layout", ["png", "bmp", "tif", "stack", "planar", "appended"])
def test_a_colour_stack_is_averaged_without_its_saturated_pixels(layout):
    colours, source = LASER.copy(), "a.tif"
    colours[1, 4, 5, 0] = 255
    if layout == "stack":
        tifffile.imwrite(source, colours)
    elif layout == "planar":
        tifffile.imwrite(source, np.moveaxis(colours, 3, 1), photometric="rgb", planarconfig=2)
    for number, picture in enumerate(colours):
        if layout == "appended":
            tifffile.imwrite(source, picture, append=True)
        elif layout in ("png", "bmp", "tif"):
            Image.fromarray(picture).save(f"{(source := 'run')}/{number}.{layout}")
    scan = io.read_scan(source, geometry=THREE)
    np.testing.assert_allclose(scan.intensities, colours.sum(axis=3) / 3)
    assert np.argwhere(~scan.valid).tolist() == [[1, 4, 5]]


def test_three_columns_of_a_raster_are_no_colours():
    raster = np.stack([STACK, STACK // 2])
    tifffile.imwrite("a.tif", raster, photometric="rgb", planarconfig="separate")
    file = io.ArrayFile("a.tif")
    read, _ = as_grey(file.pick(), file, is_one_frame=False, may_be_raster=True, report=print)
    assert np.array_equal(read, raster)


def test_one_colour_may_clip_at_twelve_bits():
    colours = (LASER * np.uint16(20)).clip(max=4095)
    tifffile.imwrite("a.tif", colours)
    assert np.array_equal(io.read_scan("a.tif", geometry=THREE).valid, STACK < 205)


def test_darks_and_flats_in_colour():
    tifffile.imwrite("frames.tif", LASER)
    Image.fromarray(LASER[1]).save("flat.png")
    Image.fromarray(LASER[2] // 8).save("run/1.png")
    Image.fromarray(0 * LASER[2]).save("run/2.png")
    read = Job.read("frames.tif", Setup(geometry=THREE, dark="run", flat="flat.png")).measurement
    np.testing.assert_allclose(read.flat, LASER[1].mean(axis=2))
    np.testing.assert_allclose(read.dark, (LASER[2] // 8).mean(axis=2) / 2)


def test_three_frames_saved_as_colours_have_a_flat_each():
    Image.fromarray(np.moveaxis(STACK, 0, 2)).save("a.png")
    read = Job.read("a.png", Setup(geometry=THREE, flat="a.png")).measurement
    assert np.array_equal(read.scan.intensities, STACK)
    assert np.array_equal(read.flat, STACK)


@pytest.mark.parametrize(
    ("name", "options", "gamma"),
    [
        ("a.png", png_chunk(b"sRGB", b"\0"), None),
        ("a.png", png_chunk(b"gAMA", struct.pack(">I", 40_000)), 2.5),
        ("a.png", png_chunk(b"gAMA", struct.pack(">I", 100_000)), 1),
        ("a.png", {"icc_profile": imagecodecs.cms_profile("gray", gamma=1.8)}, 1.8),
        ("a.png", exif(ColorSpace=1), None),
        ("a.png", exif(ColorSpace=0xFFFF, Gamma=2.0), 2),
        ("a.png", exif(ColorSpace=0xFFFF), 1),
        ("a.tif", {"tiffinfo": {34665: {ExifTags.Base.Gamma: 2.25}}}, 2.25),
        ("a.tif", {"tiffinfo": {34665: {ExifTags.Base.Gamma: IFDRational(9, 4)}}}, 2.25),
        ("a.png", {"exif": b"Exif\0\0 of no known layout"}, 1),
        ("a.tif", {"icc_profile": imagecodecs.cms_profile("srgb")}, None),
    ],
)
def test_a_declared_response_is_undone(name, options, gamma):
    Image.fromarray(FRAME).save(name, **options)
    expected = srgb_light(FRAME) if gamma is None else 255 * (FRAME / 255) ** gamma
    np.testing.assert_allclose(frames(name)[0], expected, atol=0.1)
    assert np.array_equal(io.read_array(name), FRAME)


def test_each_colour_is_made_linear_before_the_mean():
    save_srgb(LASER[0], "a.png")
    np.testing.assert_allclose(frames("a.png")[0], srgb_light(LASER[0]).mean(axis=2), atol=0.02)


def test_a_jpegs_response_is_that_of_the_lasers_colour():
    red = np.tile([90, 220], (16, 8))
    picture = Image.fromarray(np.uint8(red[..., None] * [1, 0, 0]))
    picture.save("a.jpg", quality=100, **exif(ColorSpace=1))
    light = frames("a.jpg")[0]
    depth = light[:, 1::2].mean() / light[:, ::2].mean()
    assert depth == pytest.approx(srgb_light(220) / srgb_light(90), rel=0.04)


@pytest.mark.parametrize(
    ("stated", "light"),
    [
        ({}, srgb_light),
        ({"gamma": 1}, lambda levels: levels),
        ({"gamma": 1.5}, lambda levels: np.float64(levels) ** 1.5),
        ({"amplitudes": True}, lambda levels: np.float64(levels) ** 2),
    ],
)
@pytest.mark.parametrize("dark", [6, "dark.npy"])
def test_one_response_serves_frames_dark_flat_and_saturation(stated, light, dark):
    save_srgb(FRAME, "a.png")
    save_srgb(STACK[1], "flat.png")
    np.save("dark.npy", np.full(FRAME.shape, 6))
    setup = Setup(geometry=ONE, dark=dark, flat="flat.png", saturation=200, **stated)
    read = Job.read("a.png", setup).measurement
    used = (read.scan.intensities < read.saturation) & (
        True if read.scan.valid is None else read.scan.valid
    )
    assert np.array_equal(used[0], FRAME < 200)
    np.testing.assert_allclose(read.scan.intensities[used], light(FRAME[used[0]]), rtol=1e-3)
    np.testing.assert_allclose(read.flat, light(STACK[1]), rtol=1e-3)
    np.testing.assert_allclose(read.dark, light(6), rtol=1e-3)


def test_an_unclear_response_needs_a_gamma():
    for number, frame in enumerate(STACK):
        Image.fromarray(frame).save(f"run/{number}.png")
    save_srgb(FRAME, "run/0.png")
    Image.fromarray(FRAME).save("a.png", icc_profile=b"damaged")
    for source, geometry in (("run", THREE), ("a.png", ONE)):
        with pytest.raises(pl.InputError, match="`gamma="):
            frames(source, geometry)
        scan = Job.read(source, Setup(geometry=geometry, gamma=1)).scan
        assert np.array_equal(scan.intensities[0], FRAME)


@pytest.mark.parametrize("stated", [{"gamma": 0}, {"gamma": np.nan}, {"amplitudes": True}])
def test_a_bad_gamma_is_refused(stated):
    with pytest.raises(pl.InputError, match="gamma"):
        Setup(**{"gamma": 2.2} | stated)


@pytest.mark.parametrize(
    ("lines", "resolution", "per", "expected"),
    [
        (["unit=um"], (4, 4), "NONE", 0.25e-6),
        (["unit=um"], (40_000, 40_000), "CENTIMETER", 0.25e-6),
        (["unit=cm"], (40_000, 40_000), "CENTIMETER", 0.25e-6),
        (["unit=um", "yunit=mm"], (4, 4000), "NONE", 0.25e-6),
        (["unit=um", "yunit=mm"], (4, 4), "NONE", None),
        (["unit=nm"], (4, 4), "CENTIMETER", None),
        (["unit=um"], (1, 1), "CENTIMETER", None),
        (["unit=inch"], (72, 72), "INCH", None),
        (["unit=pixel"], (1, 1), "NONE", None),
        (["unit="], (4, 4), "NONE", None),
    ],
)
def test_imagejs_scale(lines, resolution, per, expected):
    path = from_imagej(FRAME, *lines, resolution=resolution, resolutionunit=per)
    assert io.read_pixel_size(path) == (expected and pytest.approx(expected, rel=1e-6))


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB"])
def test_a_tiff_of_inks_or_chroma_is_refused(mode):
    Image.fromarray(LASER[0]).convert(mode).save("a.tif")
    with pytest.raises(pl.InputError, match="grey or RGB"):
        frames("a.tif")


def test_the_chroma_of_a_jpeg_in_a_tiff_is_decoded():
    tifffile.imwrite("a.tif", np.full((16, 16, 3), (180, 60, 30), np.uint8), compression="jpeg")
    np.testing.assert_allclose(frames("a.tif"), 90, atol=2)
