"""Far-field frames cropped to their light: the same windows in larger pixels, quicker to survey."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from scipy import fft

from phaseless.backend import Array, Windows, to_numpy
from phaseless.model import Model
from phaseless.model.problem import Problem
from phaseless.optics.scanning import in_smaller_pixels

from .middle import within_reach
from .optics import mean_frame, ptychography
from .wavefronts import beam_centre

# Light that is cut off folds back in, where each of its photons adds about 2 to χ².
_PHOTONS_LOST = 0.025  # for each pixel that is kept
_SHARE_LOST = 0.01
_LEAST_SIDE, _MOST_KEPT = 32, 0.6  # pixels, and their share; more would save no time


@dataclass(frozen=True)
class Crop:
    """The `rows` and `columns` that are kept of the `whole` problem's frames, centre first."""

    whole: Problem
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def around_light(cls, problem: Problem) -> Self | None:
        """The smallest that loses no light to speak of. Only dim scans have one."""
        mean = mean_frame(to_numpy(problem.intensities), to_numpy(problem.valid))
        centre, photon = np.rint(beam_centre(mean)).astype(int), problem.deviance.gain
        sides = range(_LEAST_SIDE, max(mean.shape))
        for side in sorted({fft.next_fast_len(one, real=True) for one in sides}):
            rows, columns = (_around(*one, side) for one in zip(centre, mean.shape, strict=True))
            kept = mean[np.ix_(rows, columns)]
            harmless = min(_PHOTONS_LOST * photon * kept.size, _SHARE_LOST * mean.sum())
            if kept.size <= _MOST_KEPT * mean.size and mean.sum() - kept.sum() < harmless:
                return cls(problem, rows, columns)
        return None

    def problem(self) -> Problem:
        """That of the cropped frames, from an empty beam."""
        whole, optics = self.whole, ptychography(self.whole.model)
        window = Windows(self.rows[None], self.columns[None], optics.frames_shape[1:])
        data = whole.data.mapped(lambda frames: window.cut(frames)[:, 0])
        beam = optics.propagated(optics.probe_modes)[:, self.rows[:, None], self.columns]
        cropped = replace(
            optics,
            probe=optics.propagated(beam, backward=True),
            positions=self._scale * optics.positions,
            shape=tuple(ceil(side) + 1 for side in self._scale * optics.field_shape),
            stray_light=None,
        )
        part = replace(whole, data=data, support=None).under(cropped.widened() or cropped)
        part = within_reach(part)
        return part.changed(start=part.empty_beam)

    def uncropped(self, found: Model, field: Array) -> Problem:
        """The whole problem with a model that was `found` in the crop, and its `field` to start."""
        optics, fitted = ptychography(self.whole.model), ptychography(found)
        window, kept = optics.frames_shape[1:], (..., self.rows[:, None], self.columns)
        beam, haze = np.zeros((len(fitted.probe_modes), *window), np.complex64), np.zeros(window)
        beam[0] = optics.propagated(optics.probe_modes)[0]  # outside, it makes the mean frame
        beam[kept], haze[kept] = fitted.propagated(fitted.probe_modes), fitted.value("stray_light")
        optics = optics.with_probe(optics.propagated(beam, backward=True))
        optics = optics.changed(pointing=fitted.pointing)
        optics = optics.with_places(fitted.positions / self._scale).with_value("stray_light", haze)
        whole = within_reach(self.whole.changed(model=found.under(optics.on_device_of(field))))
        return whole.changed(start=in_smaller_pixels(field, self._scale, optics.field_shape))

    @property
    def _scale(self) -> np.ndarray:
        """The crop's pixels in one of the whole field's."""
        return np.divide((len(self.rows), len(self.columns)), self.whole.optics.frames_shape[1:])


def _around(centre: int, length: int, side: int) -> np.ndarray:
    side = min(side, length)
    return np.asarray((centre + fft.ifftshift(np.arange(side) - side // 2)) % length)
