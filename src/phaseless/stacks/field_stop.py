"""A field stop in view: a wide dark place that reaches the frames' edge."""

import numpy as np
from scipy import ndimage

_DARK, _BLACK = 0.2, 0.05  # of the bright pixels' light
_WIDE = 9  # pixels
_NEAR = 4  # pixels on either side of its edge
_SAME = 0.03  # of the light, by which the planes may differ there if it does not defocus
LEAST_FRINGE = 2.0
"""In pixels. With narrower fringes between the planes, an edge is not seen to defocus."""


def dark_places(light: np.ndarray) -> np.ndarray:
    """The middle of those that are wide."""
    is_dark = light < _DARK * np.quantile(light[::4, ::4], 0.9)
    return np.asarray(ndimage.minimum_filter(is_dark, _WIDE) if is_dark.any() else is_dark)


def lit_weights(light: np.ndarray) -> np.ndarray:
    """1, but for a smooth fall to 0 towards the `dark_places`."""
    if not (is_dark := dark_places(light)).any():
        return np.ones(light.shape, np.float32)
    beyond = (ndimage.distance_transform_edt(~is_dark) - _WIDE) / (3 * _NEAR)
    return np.asarray(np.sin(np.pi / 2 * beyond.clip(0, 1)) ** 2 + 1e-6, np.float32)


def stop_in_view(light: np.ndarray) -> np.ndarray | None:
    """Those of the `dark_places` that reach the edge, if any."""
    labels, _ = ndimage.label(dark_places(light))
    at_edge = np.concatenate([labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()])
    return np.isin(labels, at_edge[at_edge > 0]) if at_edge.any() else None


def behind_stop(light: np.ndarray) -> np.ndarray | None:
    """Any `stop_in_view`, up to where the light begins."""
    if (stop := stop_in_view(light)) is None:
        return None
    is_black = light < _BLACK * np.quantile(light[::4, ::4], 0.9)
    return np.asarray(ndimage.binary_propagation(stop & is_black, mask=is_black))


def fixed_stop(frames: np.ndarray, fringe: float) -> np.ndarray | None:
    """The pixels that a stop dims, if it is as sharp in all planes. Else it is like the object.

    It stays in focus if it is the stage that moves, or if it lies in front of the camera.
    """
    light = frames.mean(axis=0)
    if 0 < fringe < LEAST_FRINGE or (stop := stop_in_view(light)) is None:
        return None
    distance = ndimage.distance_transform_edt(~stop)
    level = np.quantile(light[::4, ::4], 0.9)
    is_dim = (distance < _WIDE + 2 * _NEAR) & (light < level / 2)
    shadow = is_dim & ndimage.binary_dilation(~is_dim, iterations=_NEAR)
    if not shadow.any() or is_dim.all():
        return None
    shares = frames[:, shadow].mean(axis=1) / frames[:, ~is_dim].mean(axis=1)
    return ndimage.binary_dilation(is_dim, iterations=_NEAR) if np.ptp(shares) < _SAME else None
