"""The vectorised elementary functions, against NumPy's in extended precision."""

import itertools
import math

import numba
import numpy as np
import pytest

import ssagrad
from ssagrad.native import elementary
from tests.native.tiers import native_as_a_whole

RNG = np.random.default_rng(0)
EDGES = [0.0, 5e-324, 1e-310, 1e-160, 1e-17, 0.5, 1 - 2**-53, 1.0, 1 + 2**-52, 2.0, 3.0, 709.7, 710.4, 711.0, 745.0]
EDGES += [746.0, 1024.0, 1074.0, 2.0**52 + 1, 2.0**53, 1e155, 1.7e308, math.inf, math.nan]
EDGES += [-each for each in EDGES]
SIZES = [RNG.uniform(0, top, 3000) for top in (1, 4, 50, 750)]
SIZES += [10 ** RNG.uniform(-320, 308, 3000), 10 ** RNG.uniform(-9, 12, 3000), np.arange(1000) * (math.pi / 4)]
SIZES += [1 + sign * 10 ** RNG.uniform(-16, 0, 1000) for sign in (-1, 1)]
SPREAD = np.concatenate([sign * each for each in SIZES for sign in (-1, 1)])


def evaluate(key, *arrays):
    function = elementary.VECTORISED[key]

    @numba.njit(error_model="numpy")
    def loop(out, *arrays):
        for k in range(len(out)):
            out[k] = function(arrays[0][k]) if len(arrays) == 1 else function(arrays[0][k], arrays[1][k])
        return out

    return loop(np.empty(len(arrays[0])), *arrays)


@pytest.mark.parametrize("key", elementary.VECTORISED, ids=lambda key: key.__name__)
def test_within_three_units_in_the_last_place(key):
    reference = getattr(np, key.__name__)
    arrays = [np.concatenate([EDGES, SPREAD])]
    if reference.nin == 2:
        pairs = [*itertools.product(EDGES, repeat=2), *zip(SPREAD, np.random.default_rng(1).permutation(SPREAD))]
        pairs += [(base, 700 / math.log(base)) for base in np.linspace(0.5, 2, 1000) if base != 1]
        arrays = list(np.array(pairs).T.copy())
    if key in elementary.PERIODIC:
        arrays = [arrays[0][~(abs(arrays[0]) > elementary.LARGEST_ANGLE)]]
    found = evaluate(key, *arrays)
    with np.errstate(all="ignore"):
        exact = reference(*(each.astype(np.longdouble) for each in arrays))
        rounded = exact.astype(float)
    is_edge = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(found[is_edge], rounded[is_edge])
    np.testing.assert_array_equal(np.signbit(found[~np.isnan(exact)]), np.signbit(exact[~np.isnan(exact)]))
    assert np.max(abs(found[~is_edge] - exact[~is_edge]) / np.spacing(abs(rounded[~is_edge]))) <= 3


def test_results_that_a_float_can_hold_are_exact():
    exponents, roots = np.arange(-1074.0, 1024.0), np.arange(-100_000.0, 100_000.0)
    powers = [(base, n, base**n) for base in range(-300, 300) for n in range(53) if abs(base**n) < 2**53]
    bases, counts, results = np.array(powers, float).T.copy()
    np.testing.assert_array_equal(evaluate(math.pow, bases, counts), results)
    np.testing.assert_array_equal(evaluate(np.exp2, exponents), np.ldexp(1.0, exponents.astype(int)))
    np.testing.assert_array_equal(evaluate(math.log2, np.ldexp(1.0, exponents.astype(int))), exponents)
    np.testing.assert_array_equal(evaluate(np.cbrt, roots * roots * roots), roots)
    tens = np.array([float(f"1e{n}") for n in range(-300, 300)])
    np.testing.assert_array_equal(evaluate(math.log10, tens), np.arange(-300, 300))


def waves(angles):
    return np.sum(np.sin(angles) + np.tan(angles))


def test_angles_of_any_size():
    derived = ssagrad.value_and_grad(waves, backend="native")
    for scale in (1.0, 1e11, 1e15, 1e300):
        angles = scale * np.linspace(-1.0, 1.3, 20)
        with native_as_a_whole():
            value, slopes = derived(angles)
        assert value == pytest.approx(waves(angles), rel=1e-12)
        np.testing.assert_allclose(slopes, np.cos(angles) + np.cos(angles) ** -2.0, rtol=1e-12)
