"""Units of length, by their lower-case names in the singular."""

_NAMES = {
    1e-12: ("pm", "picometer", "picometre"),
    1e-10: ("a", "å", "angstrom", "ångström"),
    1e-9: ("nm", "nanometer", "nanometre"),
    # The micro sign, the Greek letter that looks like it, and ImageJ's escape.
    1e-6: ("um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"),
    1e-3: ("mm", "millimeter", "millimetre"),
    1e-2: ("cm", "centimeter", "centimetre"),
    0.0254: ("in", "inch", "inche"),
    1.0: ("m", "meter", "metre"),
}
METRES = {name: scale for scale, names in _NAMES.items() for name in names}
