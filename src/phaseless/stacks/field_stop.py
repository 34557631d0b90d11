"""A field stop in view: a wide dark place that reaches the frames' edge."""

import numpy as np
from scipy import ndimage

from .gaps import filled

_GRAZED = 0.9  # of the light a few pixels farther in
_DARK, _BLACK = 0.2, 0.05  # of the bright pixels' light
_WIDE = 9  # pixels
_NEAR = 4  # pixels on either side of its edge
_SAME = 0.03  # of the light, by which the planes may differ there if it does not defocus
_EVEN, _STRAY = 0.03, 0.04  # of the light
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


def seen_light(frames: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The mean frame. A mask is neither a stop nor a hole in one, so it is filled in."""
    counts = valid.sum(axis=0, keepdims=True)
    return np.asarray(
        filled((frames * valid).sum(axis=0, keepdims=True) / counts.clip(min=1), counts > 0)[0]
    )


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


def stop_without_fringes(light: np.ndarray, *, may_ring: bool) -> np.ndarray | None:
    """The pixels that a stop dims, and if it `may_ring`, a narrow band of fringes beside those.

    Other fringes are those of an opaque part of the object, and help to measure the rest.
    """
    if (stop := stop_in_view(light)) is None or not _is_blank(light, stop):
        return None
    distance = _from_shadow(light, stop)
    width = _edge_width(light, distance, may_ring=may_ring)
    return distance <= width if width else None


def _from_shadow(light: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """In whole pixels, from where the `stop` takes half the light, or grazes the frame's edge."""
    share = ndimage.median_filter(light, 3) / _bright(light)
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
    """Whether the dark is even, and holds no light. Unlike light, an offset has no shot noise."""
    low, usual = np.quantile(light[stop], [0.1, 0.6])
    noise = _noise(light, stop)
    if usual - low > _EVEN * _bright(light) + 2 * noise:
        return False
    lit_noise = _noise(light, light > _bright(light) / 2)
    return bool(usual < _STRAY * _bright(light) or noise**2 < _STRAY * lit_noise**2)


def _noise(light: np.ndarray, where: np.ndarray) -> float:
    """Its deviation, from a difference to which smooth light adds nothing."""
    differences = ndimage.laplace(light)[where] / 20**0.5
    return 1.48 * float(np.median(abs(differences)))


def _edge_width(light: np.ndarray, distance: np.ndarray, *, may_ring: bool = True) -> int:
    """The `distance` beyond which the light is even; 0 if it rings, or little would be left."""
    if distance.max() < 2 * _WIDE:
        return 0
    is_lit = distance > 0
    light = light / np.median(light[is_lit])
    profile = np.array(ndimage.median(light, distance, np.arange(distance.max() + 1)))
    slope = np.median(np.diff(profile[: 4 * _WIDE])).clip(0, _STEEPEST_LAMP)
    profile -= slope * np.arange(len(profile))
    even = _EVEN + 4 * _noise(light, is_lit) / np.sum(distance == _WIDE) ** 0.5
    ahead = np.lib.stride_tricks.sliding_window_view(profile, _WIDE)
    is_even = (np.ptp(ahead, axis=1) < even) & (ahead.max(axis=1) < _BRIGHT_FRINGE)
    settled = int(is_even.argmax())
    risen = int(np.argmax(profile > profile[settled] - even))
    is_narrow = settled <= risen + _WIDE and settled < np.median(distance[is_lit])
    rings = profile[: settled + 1].max() > _BRIGHT_FRINGE
    return settled + 1 if is_even.any() and is_narrow and (may_ring or not rings) else 0


def _bright(light: np.ndarray) -> float:
    return float(np.quantile(light[::4, ::4], 0.9))


def stop_note(stop: np.ndarray) -> str:
    return f"Left out the {stop.mean():.0%} of the view that lies behind a field stop."
