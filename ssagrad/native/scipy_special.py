"""Definitions for `scipy.special`. This is imported only once that has been."""

import math
from typing import Any

import numpy as np
import scipy.special as sp

from ssagrad.native.definitions import require
from ssagrad.native.scalars import NAMESAKES
from ssagrad.native.tables import defines

NAMESAKES.update({sp.erf: math.erf, sp.erfc: math.erfc, sp.gammaln: math.lgamma})

defines(sp.expit)(lambda x: 1.0 / (1.0 + np.exp(-1.0 * x)))
defines(sp.log_expit)(lambda x: np.minimum(x, 0.0) - np.log1p(np.exp(-np.abs(1.0 * x))))
defines(sp.ndtr)(lambda x: 0.5 * sp.erfc(-math.sqrt(0.5) * x))
defines(sp.xlogy)(lambda x, y: np.where((x == 0) & (y == y), 0.0, x * np.log(y)))


@defines(sp.digamma)
def digamma(x: Any) -> Any:
    """The asymptotic series at x + 10, and the recurrence back from there."""
    require(np.all(x > 0))
    r = 1.0 / (x + 10.0) ** 2
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r * (1 / 132 - r * (691 / 32760 - r / 12))))))
    steps = sum([1.0 / (x + k) for k in (9, 8, 7, 6, 5, 4, 3, 2, 1, 0)])
    return np.log(x + 10.0) - 0.5 / (x + 10.0) - series - steps


def finite_maximum(a: Any, axis: Any) -> Any:
    top = np.max(a, axis, keepdims=True)
    require(np.all(np.isfinite(top)))
    return top


@defines(sp.logsumexp)
def logsumexp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The largest terms are set apart, so that `log1p` keeps the digits of the rest."""
    top = finite_maximum(a, axis)
    ties = np.sum(a == top, axis, keepdims=True)
    rest = np.sum(np.where(a == top, 0.0, np.exp(a - top)), axis, keepdims=True)
    return np.sum(np.log1p(rest / ties) + np.log(ties) + top, axis, keepdims=keepdims)


@defines(sp.softmax)
def softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(x - finite_maximum(x, axis))
    return weights / np.sum(weights, axis, keepdims=True)
