"""The beam where it passes untouched: its phase is even, and its brightness changes slowly."""

import numpy as np

from phaseless.backend import (
    Array,
    angle,
    cosines_of,
    dct2,
    inner,
    like,
    namespace,
    phasor,
    single,
    to_numpy,
    total,
)
from phaseless.priors.power_law import rings_of

_COSINES = 5  # each way; a lamp or a laser's beam has no finer structure that is not dust


class EmptyBeam:
    def __init__(self, empty: Array) -> None:
        self._empty = empty
        down, across = (cosines_of(n, _COSINES).astype(float) for n in empty.shape)
        pairs = (one[:, None] * one for one in (down, across))
        gram = np.einsum(
            "iky,yx,jlx->ijkl", next(pairs), to_numpy(empty), next(pairs), optimize=True
        )
        inverse = np.linalg.pinv(
            gram.reshape(len(down) * len(across), -1), rtol=1e-4, hermitian=True
        )
        self._down, self._across, self._inverse = (
            like(single(one), empty) for one in (down, across, inverse)
        )

    def continued(self, image: Array) -> Array:
        """The beam's own part of a real `image`, carried on from ever nearer empty places."""
        weights = 0 * image + self._empty
        beam = 0 * image + inner(image, weights) / total(weights)
        radius = like(rings_of(tuple(image.shape)).radius, image)
        for width in (max(image.shape) / np.array([1, 2, 2, 4, 4]) / _COSINES).tolist():
            gaussian = namespace(image).exp(-2 * (np.pi * width * radius) ** 2)
            rest, share = (
                dct2(gaussian * dct2(one), inverse=True)
                for one in ((image - beam) * weights, weights)
            )
            beam = beam + rest / (abs(share) + 0.02)
        return beam

    def unevenness(self, change: Array, field: Array) -> Array:
        """What `change` has in the empty places beyond such a beam, of the phase of `field`."""
        empty, turn = self._empty, phasor(angle((field * self._empty).sum()))
        ripple = (change - (change * empty).sum() / total(empty)) * empty
        cosines = self._down @ (ripple * turn.conj()).real @ self._across.T
        cosines = (self._inverse @ cosines.reshape(-1)).reshape(cosines.shape)
        return ripple - turn * (empty * (self._down.T @ cosines @ self._across))
