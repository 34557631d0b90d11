"""The few options that each instrument needs, for `phaseless help` and for the viewer's fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Instrument:
    """An instrument as a user of `phaseless reconstruct` meets it."""

    summary: str
    optics: str
    """The name of its class in `phaseless`."""
    options: dict[str, tuple[str, str]]
    """By their names in `ScanOptions`: a typical value, and what each means for this instrument."""
    examples: tuple[tuple[str, ...], ...]
    """Each is the frames' file, and the options that are enough together."""
    page: str
    """Its page in the manual."""
    switches: tuple[str, ...] = ()
    """The options without a value that it always needs."""


_DARK = {"dark": ("dark.tif", "The reading without light: frames, or a number.")}
_FLAT = {"flat": ("flat.tif", "A picture without the object.")}
_EMPTY = {"empty": ("mask.png", "Not zero where the beam passes untouched.")}
_CROP = {"crop": ("512", "A central square, or TOP LEFT HEIGHT WIDTH.")}
_OBJECT_PIXEL = "The camera's pixel over any magnification."

INSTRUMENTS = {
    "microscope": Instrument(
        "Bright-field z-stacks, and differential phase contrast.",
        "Microscope",
        {
            "na": ("0.4", "The objective's numerical aperture."),
            "wavelength": ("550nm", "In vacuum, as on the filter."),
            "pixel_size": ("0.325um", _OBJECT_PIXEL),
            "z_step": ("3um", "From each plane to the next."),
            "distances": ("-4um,0um,9um", "Each plane's, in place of the step."),
            "sources": ("top,bottom", "The lit half of the condenser, for each frame."),
            "condenser_na": ("0.2", "The condenser's aperture. Left out, it is found."),
            "refractive_index": ("1.33", "The immersion's. Left out, it is 1."),
            **_FLAT,
            **_EMPTY,
            **_CROP,
        },
        (("stack.tif", "na", "wavelength", "pixel_size", "z_step"),),
        "microscope",
    ),
    "hologram": Instrument(
        "In-line holograms and defocus stacks, X-ray ones too.",
        "NearField",
        {
            "distances": ("60um", "To each frame, with commas. auto finds a single one."),
            "wavelength": ("532nm", "In the medium."),
            "energy": ("13keV", "Of a photon, in place of the wavelength."),
            "pixel_size": ("0.5um", _OBJECT_PIXEL),
            "focus_distance": ("2mm", "From a point source; the pixel is then the camera's."),
            "material": ("phase", "phase, absorbing, or one material's delta/beta."),
            **_FLAT,
            **_EMPTY,
            **_CROP,
        },
        (("hologram.tif", "distances", "wavelength", "pixel_size"),),
        "holography",
    ),
    "ptychography": Instrument(
        "A scanned probe of X-rays, light or electrons.",
        "Ptychography",
        {
            "positions": ("stage.csv", "Each frame's row and column, in pixels or lengths."),
            "step": ("0.1nm", "A raster's step, in place of the positions."),
            "wavelength": ("633nm", "Of light."),
            "energy": ("9keV", "Of X-rays."),
            "voltage": ("300kV", "Of electrons."),
            "detector_distance": ("2m", "From the object to the detector."),
            "detector_pixel": ("75um", "The detector's own pixel."),
            "pixel_angle": ("2mrad", "What a pixel spans, in place of those two."),
            "focus_distance": ("3.65mm", "From a cone beam's focus to the object."),
            "probe": ("first.h5", "An array or a result. Left out, it is found."),
            "thickness": ("8nm", "Of a sample that may need slices."),
        },
        (
            ("scan.cxi",),
            ("raw.h5", "positions", "energy", "detector_distance", "detector_pixel"),
            ("cube.npy", "step", "voltage", "pixel_angle"),
        ),
        "ptychography",
    ),
    "fourier-ptychography": Instrument(
        "Pictures through a weak lens, one under each LED.",
        "FourierPtychography",
        {
            "na": ("0.1", "The objective's numerical aperture."),
            "wavelength": ("532nm", "The LEDs'."),
            "pixel_size": ("1.6um", _OBJECT_PIXEL),
            "leds": ("7 7", "The array's rows and columns."),
            "led_pitch": ("4mm", "From one LED to the next."),
            "led_height": ("70mm", "From the array to the object."),
            "led_order": ("spiral", "rows, the default, or a spiral from the middle."),
            "directions": ("leds.csv", "Each light's two sines, in place of an array."),
            **_DARK,
            **_CROP,
        },
        (("frames.tif", "na", "wavelength", "pixel_size", "leds", "led_pitch", "led_height"),),
        "fourier-ptychography",
    ),
    "coded-diffraction": Instrument(
        "Far-field patterns behind known masks.",
        "CodedDiffraction",
        {
            "masks": ("masks.npy", "One for each frame: a stack, or a folder."),
            "masks_as": ("levels", "Real masks hold transmission, radians or levels."),
            "levels_per_turn": ("212", "The grey level that delays by 2 pi. Left out, 256."),
            "pixel_size": ("8um", "A mask's pixel."),
            "focal_length": ("100mm", "The lens's. With all four lengths, give raw frames."),
            "wavelength": ("633nm", "The light's."),
            "detector_pixel": ("3.45um", "The camera's pixel."),
            **_DARK,
        },
        (("frames.tif", "masks"),),
        "coded-diffraction",
    ),
    "bead": Instrument(
        "A lens's pupil and aberrations, from a bead's z-stack.",
        "BeadStack",
        {
            "na": ("0.85", "The objective's numerical aperture."),
            "wavelength": ("520nm", "The emitted one, in vacuum."),
            "pixel_size": ("130nm", _OBJECT_PIXEL),
            "z_step": ("300nm", "From each plane to the next."),
            "distances": ("-1um,0um,2um", "Each plane's, in place of the step."),
            "refractive_index": ("1.33", "The immersion's. Left out, it is 1."),
        },
        (("beads.tif", "na", "wavelength", "pixel_size", "z_step"),),
        "pupil",
        switches=("--bead",),
    ),
}


def flag(name: str) -> str:
    """The option `name` as it is typed."""
    return "--" + name.replace("_", "-")
