"""The error that bad input raises, and how messages name an option.

An error, note or warning names an option as a Python keyword argument in backticks, with ``...``
for a value that is the user's to choose: `masks=...`, `masks_as='radians'`, `centered=False` or
`Geometry(wavelength=..., pixel_size=...)`. The command line shows these as its flags.
"""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the cure."""


class FramesError(InputError):
    """The fault lies in what the frames hold, so other frames may do with the same settings."""
