"""What the survey found of a modulator and a camera, as values and as sentences."""

from collections.abc import Iterator
from math import degrees

from .camera import Camera
from .modulator import Modulator


def modulator_notes(stated: Modulator, found: Modulator) -> Iterator[str]:
    if found.depth != stated.depth:
        yield f"The modulator's depth is {found.depth:.3f} of a turn."
    if (found.bend, found.second_bend) != (stated.bend, stated.second_bend):
        second = f", and a second bend of {found.second_bend:.2f}" * bool(found.second_bend)
        yield f"The modulator's response has a bend of {found.bend:.2f}{second}."
    if found.loss != stated.loss:
        yield f"The modulator's amplitude has a loss of {found.loss:.2f} over its levels."
    if found.lowest_phase != stated.lowest_phase:
        yield f"The modulator's levels start at the masks' phase of {found.lowest_phase:.2f} rad."
    if found.unmodulated != stated.unmodulated:
        yield f"Found unmodulated light with {abs(found.unmodulated):.2f} of the amplitude."
    if abs(found.crosstalk - stated.crosstalk) > 1e-6:
        yield f"Found crosstalk in the modulator, like a Gaussian of {found.crosstalk:.2f} pixels."
    if abs(found.fill - stated.fill) > 1e-6:
        yield f"The pattern fades as from pixels that fill {found.fill:.2f} of their pitch."


def camera_notes(stated: Camera, found: Camera) -> Iterator[str]:
    (down, right, size, aspect, rotation) = (abs(found.numbers - stated.numbers) > 1e-9).tolist()
    if down or right:
        yield "The zero order lies ({:.1f}, {:.1f}) pixels off centre (down, right).".format(
            *found.shift
        )
    if aspect:
        yield "The pattern has {:.4f} of its stated height, and {:.4f} of its width.".format(
            *found.scale
        )
    elif size:
        yield f"The pattern has {found.scale[0]:.4f} of its stated size."
    if rotation:
        yield f"The pattern is turned by {degrees(found.rotation):.2f}° anticlockwise."
