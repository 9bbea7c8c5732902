"""The beta distribution, which exact intervals need and serving cannot take from SciPy."""

import math
from functools import lru_cache
from itertools import count

_PRECISION = 1e-13
_CLOSE_ENOUGH = 1e-8  # For a step of Newton's, after which the error is about its square.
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
    """By Newton's method, which gives way to halving where it would leave the bracket."""
    low, high, x = 0.0, 1.0, a / (a + b)
    while high - low > _PRECISION:
        excess = beta_cdf(x, a, b) - probability
        low, high = (x, high) if excess < 0 else (low, x)
        step = excess * x * (1 - x) / max(_kernel(x, a, b), _TINY)
        if abs(step) < _CLOSE_ENOUGH * min(x, 1 - x):
            return x - step
        x = x - step if low < x - step < high else (low + high) / 2
    return x


def _kernel(x: float, a: float, b: float) -> float:
    """x^a (1 - x)^b / B(a, b)."""
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)


def _lower_tail(x: float, a: float, b: float) -> float:
    """The kernel over `a`, over 1 + d1 / (1 + d2 / (1 + ...)), by Lentz's method."""
    leading = _kernel(x, a, b) / a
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
