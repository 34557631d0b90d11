"""What the sparse coders share: checked input, and the search for the strongest atom."""

import numpy as np

from phaseless.backend import Array, inlined, single, to_numpy
from phaseless.errors import InputError


def as_rows(dictionary: Array, signals: Array) -> tuple[np.ndarray, np.ndarray]:
    """Check a user's dictionary and signals; return atoms and signals as rows of one type.

    The signals are not copied: the coders convert them a block at a time.
    """
    dictionary, signals = to_numpy(dictionary), to_numpy(signals)
    if signals.ndim == 1:
        signals = signals[:, None]
    if dictionary.ndim != 2 or signals.ndim != 2 or len(dictionary) != len(signals):
        raise InputError(
            "The dictionary must be (length, atoms) and the signals (length, N), "
            f"not {dictionary.shape} and {signals.shape}."
        )
    if not dictionary.size or not signals.size:
        raise InputError("The dictionary and the signals must not be empty.")
    return finite(single(dictionary.T, signals), "atoms"), signals.T


def finite(values: np.ndarray, name: str) -> np.ndarray:
    """`values`, unless any is NaN or infinite."""
    if not np.isfinite(values).all():
        raise InputError(f"The {name} hold NaN or infinite values. Remove them.")
    return values


@inlined
def squared(value: complex) -> float:
    """The squared modulus of a real or complex number."""
    return (value * value.conjugate()).real


@inlined
def strongest(scores: Array) -> int:
    """The index of the largest of some non-negative single-precision scores.

    Their bit patterns sort as they do, and integer maxima vectorise where `argmax` does not.
    """
    bits = scores.view(np.int32)
    top = np.int32(0)
    for k in range(len(bits)):
        top = max(top, bits[k])
    last = np.int32(len(bits) - 1)
    first = last
    for k in range(len(bits)):
        first = min(first, np.int32(k) if bits[k] == top else last)
    return int(first)
