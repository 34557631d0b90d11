"""What the survey found of a lens and an LED array, as values and as sentences."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from phaseless.backend import to_numpy
from phaseless.optics.orientation import AXES, described
from phaseless.optics.pupils import aberration_note, aberrations
from phaseless.survey.instrument import Report

from .led_array import change_between
from .optics import FourierPtychography


def fourier_report(
    before: FourierPtychography, after: FourierPtychography, unit: float, frames: Any
) -> Report:
    """`unit` is the user's intensity that is called 1."""
    values: dict[str, Any] = {}
    notes, stray = [], None if after.stray_light is None else unit * after.stray_light
    if after.pupil is not before.pupil:
        values["aberrations"] = terms = aberrations(after.probe_modes[0], after.radius)
        notes.append(_pupil_note(terms, after))
    if not np.array_equal(before.directions, after.directions):
        turn = min(AXES, key=lambda one: np.var(before.directions @ one.T - after.directions))
        *shift, angle, scale = change_between(before.directions @ turn.T, after.directions).tolist()
        values["led_array"] = {
            "shift down": -shift[0],
            "shift across": -shift[1],
            "rotation": angle,
            "height": float(np.exp(-scale)),
        }
        notes += _array_notes(turn, values["led_array"])
    if after.numerical_aperture != before.numerical_aperture:
        notes.append(f"Found a numerical aperture of {after.numerical_aperture:.4g}.")
    if after.led_width and before.led_width is None:
        notes.append(f"An LED's directions spread by {after.led_width:.2g} RMS each way.")
    if after.curvature and before.curvature is None:
        notes.append(
            f"The phase curved as the wave of an LED {1e3 / after.curvature:.0f} mm away does. "
            "That was taken out, and is the optics' `curvature`."
        )
    if stray is not None:
        values["stray_light"] = float(stray[~after.bright_frames].mean())
    if after.exposures is not None and (ratio := after.exposures.max() / after.exposures.min()) > 2:
        notes.append(
            f"Some frames scatter more about the model, so their weights span a factor {ratio:.0f}."
        )
    central = int(np.hypot(*after.directions.T).argmin())
    values["central_frame"] = np.array(to_numpy(frames[central]), np.float32)
    return Report(values | {"optics": replace(after, stray_light=stray)}, notes)


def _pupil_note(terms: dict[str, float], optics: FourierPtychography) -> str:
    # Zernike's defocus is √3(2ρ² − 1), and a distance z lags by πz·NA²ρ²/λ.
    depth = -(12**0.5) * terms["defocus"] * optics.wavelength / np.pi / optics.numerical_aperture**2
    return (
        f"Found the pupil, focused {depth * 1e6:.3g} µm beyond the object. {aberration_note(terms)}"
    )


def _array_notes(turn: np.ndarray, array: dict[str, float]) -> Iterator[str]:
    if not np.array_equal(turn, AXES[0]):
        yield f"The directions did not lie as the camera does: {described(turn)}."
    yield (
        f"The LED array lies ({array['shift down']:.4f}, {array['shift across']:.4f}) of its "
        f"height off (down, right), is turned by {np.degrees(array['rotation']):.2f}°, and has "
        f"{array['height']:.3f} times the stated height."
    )
