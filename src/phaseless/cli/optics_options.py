"""The options that describe an instrument, for measuring and for simulating alike."""

import re
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from phaseless.cli.quantities import electron_volts, metres, radians, volts
from phaseless.errors import InputError

if TYPE_CHECKING:
    from phaseless.io import Geometry

_LONGEST_X_RAY = 50e-9  # metres; at shorter waves, matter's index is under 1


class MaskValues(StrEnum):
    """What the values of real masks stand for."""

    TRANSMISSION = "transmission"
    RADIANS = "radians"
    LEVELS = "levels"


class Radiation(StrEnum):
    ELECTRONS = "electrons"
    X_RAYS = "x-rays"
    LIGHT = "light"


class LedOrder(StrEnum):
    ROWS = "rows"
    SPIRAL = "spiral"


@dataclass(frozen=True)
class OpticsOptions:
    """Which of them are given decides the optics."""

    masks: Annotated[str | None, typer.Option(metavar="FILE", help="A mask for each frame.")] = None
    masks_as: Annotated[
        MaskValues | None,
        typer.Option(help="What real masks hold; levels are a phase modulator's grey levels."),
    ] = None
    levels_per_turn: Annotated[
        float | None, typer.Option(help="The grey level that delays by 2 pi; 256 by default.")
    ] = None
    focal_length: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="Behind masks: the lens's. With --wavelength, --pixel-size and --detector-pixel, "
            "the frames need no cropping or resampling.",
        ),
    ] = None
    detector_pixel: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="The detector's own pixel: behind masks, or with --detector-distance.",
        ),
    ] = None
    distances: Annotated[
        list[str] | None,
        typer.Option(
            "--distances",
            "--distance",
            metavar="LENGTH,...",
            help="From the object to each frame, such as -50um,20um,1.5mm. For one "
            "hologram, auto or a range such as 5mm..60mm has it found. Also a file of them, or "
            "names for those in the frames' names.",
        ),
    ] = None
    unit: Annotated[
        str | None,
        typer.Option(
            "--unit", metavar="UNIT", help="Of positions or distances whose file names none."
        ),
    ] = None
    wavelength: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH", help="Such as 532nm: in the medium, but in vacuum with --na."
        ),
    ] = None
    energy: Annotated[
        str | None,
        typer.Option(
            "--energy",
            metavar="ENERGY",
            help="Of a photon, such as 20keV, in place of --wavelength.",
        ),
    ] = None
    voltage: Annotated[
        str | None,
        typer.Option(
            metavar="VOLTS", help="Of electrons, such as 300kV, in place of --wavelength."
        ),
    ] = None
    radiation: Annotated[
        Radiation | None,
        typer.Option(
            help="Ptychography: it settles the phase's sign. --voltage and --energy imply it."
        ),
    ] = None
    pixel_size: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="At the object, such as 0.32um; the detector's with --focus-distance, and in a "
            "scan that has a distance.",
        ),
    ] = None
    focus_distance: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="From a cone beam's focus to the object; inf for a parallel beam. It puts a scan "
            "in the near field.",
        ),
    ] = None
    probe: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Ptychography: the illumination, or a result that has it. By default it is found.",
        ),
    ] = None
    positions: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Ptychography: each window's row and column, as an array or a table.",
        ),
    ] = None

    step: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH", help="Ptychography: a raster's step, in place of --positions."
        ),
    ] = None
    raster: Annotated[
        tuple[int, int] | None,
        typer.Option(
            metavar="ROWS COLUMNS",
            help="The raster's size, unless it is square or the frames have it.",
        ),
    ] = None
    pixel_angle: Annotated[
        str | None,
        typer.Option(
            metavar="ANGLE",
            help="Far-field ptychography: what a pixel spans, such as 0.5mrad, in place of "
            "--distance and --pixel-size.",
        ),
    ] = None

    na: Annotated[
        float | None,
        typer.Option(
            help="A microscope, or Fourier ptychography: the objective's numerical aperture."
        ),
    ] = None
    z_step: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="A microscope: from each plane to the next, in place of --distances.",
        ),
    ] = None
    condenser_na: Annotated[
        float | None,
        typer.Option(
            help="A microscope: the condenser's numerical aperture. By default it is found."
        ),
    ] = None
    refractive_index: Annotated[
        float | None, typer.Option(help="A microscope: that of the immersion; 1 by default.")
    ] = None
    bead: Annotated[
        bool,
        typer.Option("--bead", help="A microscope: the stack is of a bead; find the lens's pupil."),
    ] = False
    sources: Annotated[
        str | None,
        typer.Option(
            metavar="HALF,...",
            help="Differential phase contrast: each frame's light, such as top,bottom,left,right.",
        ),
    ] = None
    directions: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Fourier ptychography: each light's sines, down and across."
        ),
    ] = None
    leds: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="ROWS COLUMNS", help="An LED array, in place of --directions."),
    ] = None
    led_pitch: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="From one LED to the next.")
    ] = None
    led_height: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="From the array to the object.")
    ] = None
    led_order: Annotated[LedOrder, typer.Option(help="Row by row, or outward from the middle.")] = (
        LedOrder.ROWS
    )

    @property
    def geometry(self) -> "Geometry":
        """The lengths, in metres."""
        from phaseless.io import Geometry
        from phaseless.io.units import electron_wavelength, photon_wavelength

        def length(text: str | None, option: str) -> float | None:
            return None if text is None else metres(text, option)

        if sum(one is not None for one in (self.wavelength, self.energy, self.voltage)) > 1:
            raise InputError("Give only one of --wavelength, --energy and --voltage.")
        wavelength, implied = length(self.wavelength, "--wavelength"), None
        if self.energy is not None:
            wavelength = photon_wavelength(electron_volts(self.energy), "eV", "--energy")
            implied = Radiation.X_RAYS if wavelength < _LONGEST_X_RAY else Radiation.LIGHT
        if self.voltage is not None:
            wavelength, implied = electron_wavelength(volts(self.voltage)), Radiation.ELECTRONS
        radiation = self.radiation or implied
        distances, span = None, None
        if self.distances and self._distances_source is None:
            distances, span = _distances(",".join(self.distances))
        focus = self.focus_distance
        return Geometry(
            distances,
            wavelength,
            length(self.pixel_size, "--pixel-size"),
            inf if focus == "inf" else length(focus, "--focus-distance"),
            span,
            length(self.step, "--step"),
            self.raster,
            None if self.pixel_angle is None else radians(self.pixel_angle),
            self.na,
            self.leds,
            length(self.led_pitch, "--led-pitch"),
            length(self.led_height, "--led-height"),
            self.led_order.value,
            length(self.z_step, "--z-step"),
            self.condenser_na,
            self.refractive_index,
            None if self.sources is None else [one.strip() for one in self.sources.split(",")],
            self.bead,
            length(self.focal_length, "--focal-length"),
            length(self.detector_pixel, "--detector-pixel"),
            None if radiation is None else radiation.value,
        )

    @property
    def keywords(self) -> dict[str, Any]:
        """The instrument as `Setup` takes it."""
        return {
            "masks": self.masks,
            "masks_as": self.masks_as.value if self.masks_as else None,
            "levels_per_turn": self.levels_per_turn,
            "probe": self.probe,
            "positions": self.positions,
            "directions": self.directions,
            "distances": self._distances_source,
            "unit": self.unit,
            "geometry": self.geometry,
        }

    @property
    def files(self) -> list[str | None]:
        """Whatever may name an input file, which no output may replace."""
        return [self.masks, self.probe, self.positions, self.directions, self._distances_source]

    @property
    def _distances_source(self) -> str | None:
        """The distances' text, if it is a file's name or "names"."""
        text = self.distances[0] if self.distances and len(self.distances) == 1 else ""
        return text if re.search(r"^names$|\.[a-z][a-z\d]+(:|$)", text, re.IGNORECASE) else None


def _distances(text: str) -> tuple[list[float] | Literal["auto"], tuple[float, float] | None]:
    """The distances that `text` states, and any range in which to find one."""
    if text.strip().lower() == "auto":
        return "auto", None
    if "," in text and ("auto" in text or ".." in text):
        raise InputError("--distance takes auto or a range for one hologram, and not in a list.")
    least, is_range, greatest = text.partition("..")
    if is_range:
        return "auto", (metres(least, "--distance"), metres(greatest, "--distance"))
    return [metres(part, "--distances") for part in text.split(",")], None
