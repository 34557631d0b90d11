"""A reconstruction, with how it was made."""

import dataclasses
from dataclasses import dataclass
from math import pi
from typing import TYPE_CHECKING, Any, ClassVar, cast

from numpy.typing import NDArray

from phaseless.backend import Array, namespace
from phaseless.records.findings import Findings
from phaseless.records.store import Saveable, storable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNITS = (("mm", 1e-3), ("µm", 1e-6), ("nm", 1e-9), ("pm", 1e-12))


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Result(Saveable):
    """A reconstructed field and everything that decided it.

    Attributes
    ----------
    field
        The object, in the square root of the intensities' units.
    method, settings
        The method's name and its settings object.
    noise, optics
        The models that were used, with whatever was estimated filled in.
    prior
        The prior that was learned or given, if the method has one.
    history
        Named arrays with one value an iteration.
    patch_image
        For dictionary methods, the image that the coded patches make, R(DA).
    mean_atoms
        For dictionary methods, the mean number of atoms in a patch.
    seed
        The seed of the run's random numbers.
    notes
        What was assumed or found out on the way, a sentence each.
    trusted
        Whether the field predicts detector pixels that it had not seen, holds more than an empty
        beam would, and has a `phase_error` that can be believed.
    doubts
        If not, what was observed and the likely causes.
    phase_error
        The expected RMSE of the phase where the object is lit, in radians, from all causes.
        This and the next three come only from `adaptive`.
    detail_error
        The same without the slow changes of phase, which survive a Gaussian blur of 8 pixels.
    resolution
        The finest period that was measured, in pixels.
    solver
        "message passing" or "gradient".
    misfit
        The variance that the model leaves beyond the noise's, as a multiple of the noise's.
    outliers
        How many detector pixels were left out as hot pixels or cosmic rays.
    offset
        The camera offset that was estimated and subtracted, beyond any `dark`.
    stray_light
        What light from outside the model adds to each reading of a detector that counts photons.
    brightness
        Each frame's illumination over the median frame's; None if they are all alike.
    detector
        What else the detector was found to do, by name. Its "blur" is a deviation in pixels,
        and so is the blur by the "source" in a stack's farthest plane.
    scan_transform
        If a scan's positions were changed, the 2×2 matrix that best takes the stated ones, about
        their mean, to those that were found.
    position_shifts
        How far each then moved in pixels, beyond any swap, negation or large rotation of the axes.
    beam_centre
        In the far field, the row and column of the bare beam's centre on the detector. Behind masks
        it is where that would be if the object had no tilt, and None for centred frames.
    aberrations
        Through a lens, Zernike's terms of the pupil that was found, in radians RMS.
    strehl
        From a bead, the lens's Strehl ratio at its best focus.
    led_array
        How the array differs from the stated one: its shift in units of its height, its rotation
        in radians, and its height as a multiple.
    central_frame
        The frame under the most direct light, which shows what the lens resolves by itself.
    channels
        For colour, each channel's `Findings`. The result itself then has the first channel's
        instrument, and the worst channel's errors.
    thick_slices
        The `slices`, if there are several.
    unwrapped
        The unwrapped phase, if it was asked for or there are slices; NaN where the field is zero.
    fingerprint
        From `batch`, a digest of the input and the settings, by which a later batch knows its work.
    """

    kept_by_name: ClassVar = ("settings", "noise", "optics", "prior")

    field: NDArray[Any]
    method: str
    settings: Any
    noise: Any
    optics: Any
    prior: Any = None
    history: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    patch_image: NDArray[Any] | None = None
    mean_atoms: float | None = None
    seed: int = 0
    notes: tuple[str, ...] = ()
    trusted: bool = False
    doubts: tuple[str, ...] = ()
    phase_error: float | None = None
    outliers: int = 0
    offset: float = 0.0
    unwrapped: NDArray[Any] | None = None
    fingerprint: str | None = None
    detail_error: float | None = None
    resolution: float | None = None
    solver: str | None = None
    misfit: float = 0.0
    stray_light: float = 0.0
    brightness: NDArray[Any] | None = None
    channels: tuple[Findings, ...] = ()
    scan_transform: NDArray[Any] | None = None
    position_shifts: NDArray[Any] | None = None
    beam_centre: NDArray[Any] | None = None
    aberrations: dict[str, float] | None = None
    led_array: dict[str, float] | None = None
    central_frame: NDArray[Any] | None = None
    detector: dict[str, float] | None = None
    strehl: float | None = None
    thick_slices: NDArray[Any] | None = None

    @property
    def slices(self) -> NDArray[Any]:
        """The object's slices, upstream first. Their product is the field; a thin one has one."""
        return self.field[None] if self.thick_slices is None else self.thick_slices

    @property
    def amplitude(self) -> NDArray[Any]:
        """The field's modulus."""
        return abs(self.field)

    @property
    def phase(self) -> NDArray[Any]:
        """The field's phase in radians, wrapped to [−π, π]."""
        xp = namespace(self.field)
        return xp.atan2((self.field + 0j).imag, self.field.real)

    @property
    def optical_path(self) -> NDArray[Any] | None:
        """The unwrapped phase times λ/2π, in metres; None if the wavelength is not known.

        Its zero is arbitrary. In a medium, a `NearField` knows only the medium's wavelength, so
        multiply by the medium's index. It is NaN where the field is zero.
        """
        from phaseless.unwrapping import unwrap  # a later layer

        if (wavelength := getattr(self.optics, "wavelength", None)) is None:
            return None
        phase = unwrap(self.field + 0j) if self.unwrapped is None else self.unwrapped
        return cast(NDArray[Any], phase * (wavelength / (2 * pi)))

    @property
    def is_mostly_slow(self) -> bool:
        """Whether over half of the expected squared error is in slow changes of the phase."""
        if self.phase_error is None or self.detail_error is None:
            return False
        return 2 * self.detail_error**2 < self.phase_error**2

    @property
    def pixel_size(self) -> float | None:
        """The field's pixel in metres, if it is known."""
        return self._answering_optics.field_pixel

    @property
    def resolution_text(self) -> str | None:
        """The `resolution` as text, in pixels and, if the pixel is known, as a length."""
        if self.resolution is None:
            return None
        pixels = f"{self.resolution:.1f} pixels"
        if self.pixel_size is None:
            return pixels
        length = float(f"{self.resolution * self.pixel_size:.2g}")
        unit, metres = next((one for one in _UNITS if length >= one[1]), _UNITS[-1])
        return f"{length / metres:g} {unit} ({pixels})"

    def refocused(self, distance: float) -> NDArray[Any]:
        """The field `distance` metres downstream of the object; negative is upstream."""
        return self._answering_optics.refocused(self.field, distance)

    def plot(
        self, truth: Array | None = None, *, atoms: bool = False, history: bool = False
    ) -> "Figure":
        """Draw phase and amplitude (if real, the image) under the verdict and the resolution.

        A known pixel size adds a scale bar. A scan adds its probe or pupil, and how its positions
        moved. The figure needs no display: a notebook shows it, and its `savefig` writes it.

        Parameters
        ----------
        truth
            The true field, which adds its own panel and the error's. A real array beside a complex
            result is taken as a phase in radians.
        atoms, history
            Add the atoms of the prior, and the values of `history`, if the method has them.
        """
        from phaseless.plots import result_figure  # a later layer, and slow to import

        return result_figure(self, truth, atoms=atoms, history=history)

    def _repr_html_(self) -> str:
        from phaseless.plots.notebook import result_html

        return result_html(self)

    @property
    def _answering_optics(self) -> Any:
        from phaseless.optics import wrapped  # which itself stores its classes through this layer

        return wrapped(self.optics)

    def __repr__(self) -> str:
        return f"Result(method={self.method!r}, shape={self.field.shape}, trusted={self.trusted})"
