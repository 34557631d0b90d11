"""What one measurement says about the wave on its pixel, given a Gaussian belief in that wave."""

from phaseless.backend import Array, namespace, positive

_REFITS = 2


def posterior(
    intensity: Array, spread: float, measured: Array, gain: float, sigma: float
) -> tuple[Array, Array]:
    """Posterior moments of a wave ``u ~ CN(p, spread)`` with ``|p|² = intensity``.

    The measurement is `gain` times a photon count of mean ``|u|²/gain``, plus normal noise of
    deviation `sigma`. Returns the real factor from p to the posterior mean, and the variance.

    Notes
    -----
    The photon likelihood ``I^k·exp(−cI)`` of the intensity I has a closed-form posterior. With read
    noise, the likelihood is replaced by the one of that form which is nearest in the variational
    sense, around the posterior that results.
    """
    if sigma == 0:
        return _gamma_posterior(intensity, spread, positive(measured) / gain, 1 / gain)

    read = sigma**2
    mean, doubt = intensity + spread, spread * (spread + 2 * intensity)
    noise = read + gain * mean
    # A Kalman step in the intensity, folded smoothly to stay positive, is the first guess.
    mean, doubt = mean + (measured - mean) * (doubt / (doubt + noise)), 1 / (1 / doubt + 1 / noise)
    mean = _soft_positive(mean, doubt)
    excess = doubt * mean / (doubt + mean * mean)
    for _ in range(_REFITS):
        inverse = 1 / (read + gain * mean)
        curvature = positive(read + gain * measured) * inverse * inverse
        slope = (measured - mean - excess * read * inverse) * inverse
        shape = curvature * mean / (1 + excess * read * inverse / (3 * mean))
        rate = positive(shape - slope + 0.9 / spread) - 0.9 / spread
        factor, variance = _gamma_posterior(intensity, spread, shape * mean, rate)
        mean = factor * factor * intensity + variance
        doubt = 1 / (curvature + 1 / (spread * (spread + 2 * mean)))
        excess = doubt * mean / (doubt + mean * mean)
    return factor, variance


def _soft_positive(mean: Array, variance: Array) -> Array:
    """About the mean of a normal variable that is known to be positive."""
    root = namespace(mean).sqrt(mean * mean + 2.5 * variance) + abs(mean)
    return positive(mean) + 1.25 * variance / root


def _gamma_posterior(
    intensity: Array, spread: float, count: Array, rate: Array
) -> tuple[Array, Array]:
    """The moments under the likelihood ``I^count·exp(−rate·I)``, for any real count ≥ 0.

    They follow from h = d/dt log L(−t), where L is the Laguerre function of order `count`.
    Laguerre's equation gives ``t·h² + (1 + t − β)·h = count`` with β = −d log h/d log t. Solving
    that twice, first with β = 0, brings the mean within 0.6% and the variance within 2%.
    """
    sqrt = namespace(intensity).sqrt
    keep = 1 / (1 + rate * spread)
    t = intensity * (keep / spread)
    product = 4 * t * count
    linear = 1 + t
    th = 0.5 * product / (linear + sqrt(linear * linear + product))
    beta = (t + th) / (linear + 2 * th + 1 / (1 + th) ** 2 - th / (1 + 2 * th))
    linear = linear - beta
    h = 2 * count / (linear + sqrt(linear * linear + product))
    return keep * (1 + h), (keep * spread) * (1 + h * (1 - beta))
