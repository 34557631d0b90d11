"""A field stop in view: a wide dark place that reaches the frames' edge."""

import numpy as np
from scipy import ndimage

_GRAZED = 0.9  # of the light a few pixels farther in
_DARK, _BLACK = 0.2, 0.05  # of the bright pixels' light
_WIDE = 9  # pixels
_NEAR = 4  # pixels on either side of its edge
_SAME = 0.03  # of the light, by which the planes may differ there if it does not defocus
_DETAIL_OF_NOISE = 0.5  # white noise has 1/9, and a camera's processing smooths it
_EVEN, _FAINT = 0.03, 0.001  # of the light
_STEEPEST_LAMP = 0.005  # of the light, in a pixel
_BRIGHT_FRINGE = 1.1  # times the light; the first beside a straight edge has 1.37
LEAST_FRINGE = 2.0
"""In pixels. With narrower fringes between the planes, an edge is not seen to defocus."""


def dark_places(light: np.ndarray) -> np.ndarray:
    """The middle of those that are wide."""
    is_dark = light < _DARK * _bright(light)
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
    is_black = light < _BLACK * _bright(light)
    return np.asarray(ndimage.binary_propagation(stop & is_black, mask=is_black))


def fixed_stop(frames: np.ndarray, fringe: float) -> np.ndarray | None:
    """The pixels that a stop dims, if it is as sharp in all planes. Else it is like the object.

    It stays in focus if it is the stage that moves, or if it lies in front of the camera.
    """
    light = frames.mean(axis=0)
    if 0 < fringe < LEAST_FRINGE or (stop := stop_in_view(light)) is None:
        return None
    distance = _from_shadow(light, stop)
    is_lit = distance > 0
    rim = ~is_lit & ndimage.binary_dilation(is_lit, iterations=_NEAR)
    if not rim.any():
        return None
    shares = frames[:, rim].mean(axis=1) / frames[:, is_lit].mean(axis=1)
    return distance <= max(_edge_width(light, distance), _NEAR) if np.ptp(shares) < _SAME else None


def stop_without_fringes(light: np.ndarray) -> np.ndarray | None:
    """The pixels that a stop dims or makes ring, if those lie in a narrow band along its edge.

    Wider fringes are those of an opaque part of the object, and help to measure the rest.
    """
    if (stop := stop_in_view(light)) is None or not _is_blank(light, stop):
        return None
    distance = _from_shadow(light, stop)
    return distance <= width if (width := _edge_width(light, distance)) else None


def _from_shadow(light: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """In whole pixels, from where the `stop` takes half the light, or grazes the frame's edge."""
    share = light / _bright(light)
    dark = ndimage.binary_propagation(stop, mask=share < _DARK)
    # Farther from the dark, what is dim is dense matter.
    is_dim = (share < 0.5) & (ndimage.distance_transform_edt(~dark) < 2 * _WIDE)
    is_grazed = share < _GRAZED * share[np.ix_(*map(_farther_in, light.shape))]
    is_grazed[1:-1, 1:-1] = False
    shadow = ndimage.binary_propagation(dark, mask=is_dim | is_grazed)
    return np.asarray(np.ceil(ndimage.distance_transform_edt(~shadow)), int)


def _farther_in(length: int) -> np.ndarray:
    margin = min(_NEAR, length // 2)
    return np.arange(length).clip(margin, length - 1 - margin)


def _is_blank(light: np.ndarray, stop: np.ndarray) -> bool:
    """Whether the dark is even, and has no more detail than noise. Dense matter has either."""
    fine, coarse = (ndimage.uniform_filter(light, side) for side in (3, _WIDE))
    low, usual = np.quantile(coarse[stop], [0.1, 0.6])
    if usual - low > _EVEN * _bright(light):
        return False
    deep = ndimage.minimum_filter(stop, _WIDE) & (coarse <= usual)  # clear of a soft edge
    detail, noise = (np.sum(one[deep] ** 2) for one in (fine - coarse, light - fine))
    return bool(detail <= _DETAIL_OF_NOISE * noise + deep.sum() * (_FAINT * _bright(light)) ** 2)


def _edge_width(light: np.ndarray, distance: np.ndarray) -> int:
    """The `distance` beyond which the light is even; 0 if it rings far, or little would be left."""
    if distance.max() < 2 * _WIDE:
        return 0
    profile = np.array(ndimage.median(light, distance, np.arange(distance.max() + 1)))
    profile /= np.median(light[distance > 0])
    slope = np.median(np.diff(profile[: 4 * _WIDE])).clip(0, _STEEPEST_LAMP)
    profile -= slope * np.arange(len(profile))
    ahead = np.lib.stride_tricks.sliding_window_view(profile, _WIDE)
    is_even = (np.ptp(ahead, axis=1) < _EVEN) & (ahead.max(axis=1) < _BRIGHT_FRINGE)
    settled = int(is_even.argmax())
    risen = int(np.argmax(profile > profile[settled] - _EVEN))
    is_narrow = settled <= risen + _WIDE and settled < np.median(distance[distance > 0])
    return settled + 1 if is_even.any() and is_narrow else 0


def _bright(light: np.ndarray) -> float:
    return float(np.quantile(light[::4, ::4], 0.9))


def stop_note(stop: np.ndarray) -> str:
    return f"Left out the {stop.mean():.0%} of the view that lies behind a field stop."
