"""The options of every command that reconstructs. `read_job` acts on them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phaseless.cli.optics_options import OpticsOptions
from phaseless.cli.options import FrameAxis, Seed
from phaseless.cli.quantities import metres

if TYPE_CHECKING:
    from phaseless.io import Geometry


@dataclass(frozen=True)
class ScanOptions(OpticsOptions):
    """What the user knows about a scan, and how each run on it is to go."""

    detector_distance: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH",
            help="Ptychography: from the object to the detector. With --detector-pixel and the "
            "wavelength it gives the regime and the object's pixel.",
        ),
    ] = None
    probe_diameter: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Far-field ptychography: a hint, never needed."),
    ] = None
    defocus: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Likewise: from the probe's focus to the object."),
    ] = None
    thickness: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Ptychography: of a sample that may need slices."),
    ] = None
    slices: Annotated[
        int | None, typer.Option(metavar="N", help="Their number. Left out, it is found.")
    ] = None
    valid: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Detector pixels: non-zero to use, zero to leave out."),
    ] = None
    dark: Annotated[
        str | None,
        typer.Option(
            metavar="NUMBER|FILE",
            help="What the detector reads without light. A stack of dark frames is averaged.",
        ),
    ] = None
    flat: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The empty beam: one frame, or one for each frame."),
    ] = None
    saturation: Annotated[
        float | None,
        typer.Option(help="Leave out pixels that read this or more. By default it is found."),
    ] = None
    gain: Annotated[
        float | None,
        typer.Option(
            help="Photon noise: intensities are this times the counts. Without --gain and "
            "--sigma the noise is as the scan records, or else estimated."
        ),
    ] = None
    sigma: Annotated[
        float | None,
        typer.Option(help="Gaussian noise, or with --gain the read noise, in the frames' units."),
    ] = None
    centered: Annotated[
        bool | None,
        typer.Option(
            "--centered/--no-centered",
            help="Zero frequency at the frames' centre, or at their corner. By default as the "
            "scan records, or else found from the data.",
            show_default=False,
        ),
    ] = None
    refine: Annotated[
        bool,
        typer.Option(
            help="Correct the distances, probe and positions where the frames clearly call for it."
        ),
    ] = True
    frame_axis: FrameAxis = None
    modes: Annotated[
        int | None,
        typer.Option(
            min=1, help="Ptychography: the probe's incoherent modes. By default, as found."
        ),
    ] = None
    amplitudes: Annotated[
        bool,
        typer.Option(
            "--amplitudes", help="The frames, dark and flat are stored as square roots of light."
        ),
    ] = False
    gamma: Annotated[
        float | None,
        typer.Option(
            help="The light is the frames, dark and flat to this power, such as 2.2. By default "
            "as a picture declares, else 1."
        ),
    ] = None
    crop: Annotated[
        str | None,
        typer.Option(
            metavar="N|TOP LEFT HEIGHT WIDTH",
            help="Use NxN stored pixels about the beam or a picture's middle, or this window.",
        ),
    ] = None
    bin: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Average squares of NxN pixels, after any --crop."),
    ] = 1
    bounds: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="The object is real and in this range, in the square root of the frames' units.",
        ),
    ] = None
    support: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="An image that is zero where the object is zero."),
    ] = None
    empty: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="An image that is not zero where the beam passes untouched."
        ),
    ] = None
    material: Annotated[
        str | None,
        typer.Option(
            metavar="KIND|NUMBER",
            help="The object is phase (it only delays light), absorbing, or of one material with "
            "this delta/beta.",
        ),
    ] = None
    start: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="A first guess: a result, a complex field, or a phase in radians."
        ),
    ] = None
    prior: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A prior from 'phaseless learn', or a dictionary."),
    ] = None
    iterations: Annotated[
        int | None, typer.Option(min=1, help="Iterations, in place of the method's own number.")
    ] = None
    seed: Seed = 0
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compute with PyTorch on this device, such as cuda."),
    ] = None

    @property
    def geometry(self) -> "Geometry":
        """With the lengths that a simulation has no use for."""
        names = "detector_distance", "probe_diameter", "defocus", "thickness"
        lengths: dict[str, Any] = {
            name: metres(text, "--" + name.replace("_", "-"))
            for name in names
            if (text := getattr(self, name)) is not None
        }
        return replace(super().geometry, slices=self.slices, **lengths)

    @property
    def files(self) -> list[str | None]:
        """Whatever may name an input file, which no output may replace."""
        of_the_object = [self.support, self.empty, self.start, self.prior]
        return [*super().files, self.valid, self.dark, self.flat, *of_the_object]
