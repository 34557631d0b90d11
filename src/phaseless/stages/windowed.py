"""The stage that puts a probe on each window of an image."""

from phaseless.backend import Array, Windows

from .tape import Value, output, plain


def illuminated(image: Value, windows: Windows, probes: Value) -> Value:
    """The `windows` of the image times `probes`, of shape ``(modes, windows or 1, h, w)``."""
    values, factors = plain(image), plain(probes)

    def by_probes(by_waves: Array) -> Array:
        by_each = windows.cut_times(values.conj(), by_waves)
        return by_each if factors.shape[1] > 1 else by_each.sum(axis=1, keepdims=True)

    return output(
        windows.cut_times(values, factors),
        (image, lambda by_waves: windows.add_times(by_waves, factors)),
        (probes, by_probes),
    )
