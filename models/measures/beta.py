"""The beta distribution, which exact intervals need and serving cannot take from SciPy."""

import math
from functools import lru_cache
from itertools import count

_PRECISION = 1e-13
_TINY = 1e-300


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function."""
    if not 0 < x < 1:
        return float(x >= 1)
    # The continued fraction converges quickly only below about the mean.
    if x > (a + 1) / (a + b + 2):
        return 1 - _lower_tail(1 - x, b, a)
    return _lower_tail(x, a, b)


@lru_cache(maxsize=1024)
def beta_quantile(probability: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    while high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (middle, high) if beta_cdf(middle, a, b) < probability else (low, middle)
    return (low + high) / 2


def _lower_tail(x: float, a: float, b: float) -> float:
    """x^a (1 - x)^b / (a B(a, b)), over 1 + d1 / (1 + d2 / (1 + ...)), by Lentz's method."""
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    leading = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    fraction, numerators, denominators = 1.0, 1.0, 0.0
    for step in count(1):
        half = step // 2
        factor = -(a + half) * (a + b + half) if step % 2 else half * (b - half)
        term = factor * x / ((a + step - 1) * (a + step))
        numerators = (1 + term / numerators) or _TINY
        denominators = 1 / ((1 + term * denominators) or _TINY)
        fraction *= numerators * denominators
        if step % 2 and abs(numerators * denominators - 1) < _PRECISION:
            break
    return leading / fraction
