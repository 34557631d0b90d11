"""The stages that put a probe on each window of an image, or of a stack of slices."""

from operator import itemgetter

from phaseless.backend import Array, Windows, fft2, ifft2, namespace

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


def through_slices(slices: Value, windows: Windows, probes: Value, transfer: Array) -> Value:
    """`illuminated` for each of the `slices` in turn, with that `transfer` function between them.

    This is the multislice method (Cowley and Moodie 1957).
    """
    images, arriving = plain(slices), [plain(probes)]
    for image in images[:-1]:
        arriving.append(_filtered(windows.cut_times(image, arriving[-1]), transfer))

    def back(by_waves: Array) -> tuple[Array, Array]:
        by_images, conjugate = [], transfer.conj()
        for number in reversed(range(len(images))):
            by_images.append(windows.add_times(by_waves, arriving[number]))
            by_waves = windows.cut_times(images[number].conj(), by_waves)
            by_waves = _filtered(by_waves, conjugate) if number else by_waves
        by_probes = by_waves if arriving[0].shape[1] > 1 else by_waves.sum(axis=1, keepdims=True)
        return namespace(images).stack(by_images[::-1]), by_probes

    # One way back serves both inputs.
    both = output((images, arriving[0]), (slices, itemgetter(0)), (probes, itemgetter(1)))
    return output(windows.cut_times(images[-1], arriving[-1]), (both, back))


def _filtered(waves: Array, transfer: Array) -> Array:
    spectra = fft2(waves, overwrite=True)
    spectra *= transfer
    return ifft2(spectra, overwrite=True)
