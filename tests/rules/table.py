"""The one test that every rule passes. Each module of cases lists calls, and `rule_test` makes the test from them."""

import os

import numpy as np
import pytest

from tests.oracle import check, is_leaf

# Compiling every case natively, and to second order, takes too long for each commit.
THOROUGH = bool(os.environ.get("SSAGRAD_THOROUGH"))


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def uniform(low, high, *shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)


def case(name, function, *args, complex=False, single=True, order=2, **tolerances):
    """A call whose every float is differentiated. `complex` and `single` repeat it in those dtypes."""
    return pytest.param(function, args, complex, single, order, tolerances, id=name)


def complexified(args):
    return [arg + 0.3j * normal(*np.shape(arg), seed=k + 1)[()] if is_leaf(arg) else arg for k, arg in enumerate(args)]


def narrowed(args):
    return [arg.astype(np.float32) if type(arg) is np.ndarray and arg.dtype == float else arg for arg in args]


def rule_test(cases):
    @pytest.mark.parametrize("function, args, complex, single, order, tolerances", cases)
    def test(function, args, complex, single, order, tolerances):
        check(function, *args, order=order if THOROUGH else 1, **tolerances)
        if complex:
            check(function, *complexified(args), **tolerances)
        if single:
            check(function, *narrowed(args), **{**tolerances, "rtol": 1e-2})
        if THOROUGH:
            check(function, *args, backend="native", **tolerances)

    return test
