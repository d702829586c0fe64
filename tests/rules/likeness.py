"""Check that a definition's result is the library's in all but its derivative: types, integer parts and aliasing."""

import copy

import numpy as np
import pytest

import ssagrad
from tests.rules.table import case


def assert_alike(got, got_args, want, want_args):
    assert type(got) is type(want)
    if isinstance(want, tuple | list):
        for parts in zip(got, want, strict=True):
            assert_alike(parts[0], got_args, parts[1], want_args)
        return
    np.testing.assert_allclose(got, want, rtol=1e-12, atol=1e-14, strict=True)
    assert [np.shares_memory(got, arg) for arg in got_args] == [np.shares_memory(want, arg) for arg in want_args]


def likeness_test(cases):
    @pytest.mark.parametrize("function, args", [pytest.param(*each.values[:2], id=each.id) for each in cases])
    def test(function, args):
        own_args, plain_args = copy.deepcopy(args), copy.deepcopy(args)
        assert_alike(ssagrad.pullback(function, *own_args)[0], own_args, function(*plain_args), plain_args)

    return test


def calls(*args, **options):
    """Makes cases that share their arguments and options, from functions given by name."""
    return lambda **functions: [case(name, function, *args, **options) for name, function in functions.items()]
