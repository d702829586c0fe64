"""Zeros, ties, infinities and NaNs at which the textbook derivative formula misbehaves."""

import math

import numpy as np
from scipy.special import expit


def where_hides_nan(x):
    return np.sum(np.where(x > 0.0, np.sqrt(x) * np.log(x), x * x))


def where_hides_infinity(x):
    return np.sum(np.where(x < 50.0, np.log1p(np.exp(x)), x))


def masked_division_by_zero(points):
    gaps = np.sqrt(np.sum((points[:, None] - points[None]) ** 2, axis=-1))
    return np.sum(np.where(np.eye(3, dtype=bool), 0.0, 1.0 / gaps))


def self_distances_summed(points):
    return np.sum(np.sqrt(np.sum((points[:, None] - points[None]) ** 2, axis=-1)))


def unused_infinite_element(x):
    inverse = 1.0 / x
    unused = np.log(x * x)  # noqa: F841
    return inverse[0] * inverse[2] + x[1]


def missing_observations(x):
    observed = np.array([1.0, np.nan, 0.5, np.nan])
    return np.nanmean((x - observed) ** 2)


def powers_of_zero(t):
    total = t**0 + t**2
    for n in range(4):
        total += (n + 2) * t**n
    return total + np.sum(t ** np.arange(3))


def negative_base(x, n):
    return np.sum(x**n + x**-2 + x**2.0) + math.pow(x[1], n)


def zero_base_active_exponent(p):
    return np.sum(np.array([0.0, 0.5, 2.0]) ** p)


def sqrt_at_zero(x):
    return np.sum(np.sqrt(x))


def abs_norm_and_hypot_at_zero(x):
    return np.sum(np.abs(x)) + np.linalg.norm(x) + np.linalg.norm(x) ** 2 + np.hypot(x[0], x[1]) + 3.0 * x[0]


def prod_with_zeros(m):
    return np.sum(np.prod(m, axis=1) * np.array([1.0, 2.0, 3.0]))


def cumprod_with_zero(x):
    return np.sum(np.cumprod(x) * np.array([1.0, 2.0, 3.0]))


def numpy_ties_split(x):
    return np.max(x) + 10.0 * np.sum(np.minimum(x, 2.0))


def builtin_ties_pick_first(a, b):
    return max(a, b) + 10.0 * min(b, a)


def saturated_functions(x):
    return np.sum(np.logaddexp(x, 0.0) + np.tanh(x) + expit(x))


def sigmoid_overflows_inside(x):
    return np.sum(1.0 / (1.0 + np.exp(-x)))


def array(*values):
    return lambda: (np.array(values),)


def cases():
    points = array([0.0, 0.3], [1.1, -0.4], [0.5, 0.9])
    yield {"fn": where_hides_nan, "args": array(0.7, -1.3, 1.9)}
    yield {"fn": where_hides_infinity, "args": array(0.7, 800.0, -1.3)}
    yield {"fn": masked_division_by_zero, "args": points}
    yield {"fn": self_distances_summed, "args": points}
    yield {"fn": unused_infinite_element, "args": array(0.7, 0.0, 1.9)}
    yield {"fn": missing_observations, "args": array(0.7, -1.3, 1.9, 0.4)}
    yield {"fn": powers_of_zero, "args": lambda: (0.0,)}
    yield {"fn": negative_base, "args": lambda: (np.array([-0.7, -1.3]), 3)}
    yield {"fn": zero_base_active_exponent, "args": lambda: (2.5,)}
    yield {"fn": sqrt_at_zero, "args": array(0.0, 4.0), "expect": (np.array([np.inf, 0.25]),)}
    yield {"fn": abs_norm_and_hypot_at_zero, "args": array(0.0, 0.0), "expect": (np.array([3.0, 0.0]),)}
    yield {"fn": prod_with_zeros, "args": array([2.0, 0.0, 3.0], [0.0, 0.0, 5.0], [0.5, 1.5, 2.0])}
    yield {"fn": cumprod_with_zero, "args": array(2.0, 0.0, 3.0)}
    yield {"fn": numpy_ties_split, "args": array(2.0, 1.0, 2.0), "expect": (np.array([5.5, 10.0, 5.5]),)}
    yield {"fn": builtin_ties_pick_first, "args": lambda: (1.5, 1.5), "wrt": (0, 1), "expect": (1.0, 10.0)}
    yield {"fn": saturated_functions, "args": array(-1000.0, 0.3, 1000.0)}
    yield {"fn": sigmoid_overflows_inside, "args": array(-1000.0, 0.3, -0.8)}
