"""What a denoiser has learned of a series' earlier items, and pictures to go on learning from."""

from math import prod
from typing import NamedTuple, Self

from phaseless.backend import Array

from .mixture_learning import MixtureLearner

_KEPT_PIXELS = 300_000  # a larger picture has patches enough of its own, and is not kept


class Picture(NamedTuple):
    """A denoiser's last input, and its estimate."""

    noisy: Array
    noise: float
    clean: Array

    def with_noise(self, noise: float) -> Array:
        """The picture with its noise scaled to that variance."""
        return self.clean + (noise / self.noise) ** 0.5 * (self.noisy - self.clean)


class Lessons(NamedTuple):
    learners: tuple[MixtureLearner, ...] = ()
    pictures: tuple[Picture, ...] = ()
    """The latest first."""

    def followed_by(self, learners: tuple[MixtureLearner, ...], picture: Picture) -> Self:
        count = _KEPT_PIXELS // prod(picture.noisy.shape)
        return self._replace(learners=learners, pictures=(picture, *self.pictures)[:count])
