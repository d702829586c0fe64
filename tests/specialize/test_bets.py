"""Code that is typed on a bet is right when the bet is won, and when it is lost."""

import collections
import copy
import logging
import math
import warnings

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from scipy import stats

import ssagrad
from tests.native.tiers import typed_as_a_whole
from tests.oracle import assert_close, check, inner, leaves, random_like, slopes

X = np.array([0.3, 0.5, 0.7, 0.2, 0.9])
Reading = collections.namedtuple("Reading", "time level")
READINGS = [Reading(0.1 * k, math.sin(k)) for k in range(100)]
RECORDS = [{"time": 0.1 * k, "count": k} for k in range(100)]
LEVELS = {2: np.ones(5), 7: X}
CHAIN = scipy.sparse.diags_array([1.0, -2.0, 0.5], offsets=[-1, 0, 1], shape=(5, 5), format="csc")


def protected_logs(x):
    total = 0.0
    for value in x:
        try:
            total += math.log(value)
        except ValueError:
            total += value
        finally:
            total *= 0.9
    return total


def missing_key(x):
    table = {"a": x[0]}
    try:
        first = table["b"]
    except KeyError:
        first = table["a"] ** 2
    return first * x[1]


def first_crossing(x):
    for k in range(len(x)):
        if x[k] > 0.6:
            return k * x[k]
    return None


def may_be_none(x):
    previous, total = None, 0.0
    for value in x:
        if previous is not None:
            total += previous * value
        previous = value
    crossing = first_crossing(x)
    return total if not crossing else total * crossing


def sum_of_arrays(x):
    total = 0
    for k in range(len(x) - 1):
        total += x * x[k]
    return np.sum(total) + x[0]


def starred(x):
    first, *rest, last = np.outer(x, x)
    return sum(row @ first for row in rest) * last[0]


def long_lists(x):
    by_rows = sum((x[0] * time - level) ** 2 for time, level in READINGS)
    return by_rows + sum(RECORDS[k]["time"] * x[RECORDS[k]["count"] % len(x)] for k in range(len(RECORDS)))


def computed_key(x):
    return sum(x @ LEVELS[k] * k for k in range(len(x) * 2) if k in LEVELS)


def library_results(x):
    a = np.outer(x, x) + np.eye(len(x))
    with np.errstate(divide="ignore"):
        density = np.sum(stats.norm.logpdf(x, x[0], 2.0) + stats.expon.logpdf(x))
    return np.linalg.slogdet(a).logabsdet + scipy.linalg.solve(a, x) @ x + np.cov(x, x * x)[0, 1] + density


def squeezed(x):
    return np.sum(np.squeeze(x[None] * x[0]) * (CHAIN @ x))


def own_generator(x):
    rng = np.random.default_rng(3)
    return sum(np.sin(value * rng.random()) for value in x)


TYPED = [
    *(protected_logs, missing_key, may_be_none, sum_of_arrays, starred, long_lists, computed_key, library_results),
    *(squeezed, own_generator),
]


def assert_gradient(function, *args, backend="python"):
    want, direction = function(*copy.deepcopy(args)), random_like(leaves(args[0]), np.random.default_rng(0))
    value, gradient = ssagrad.value_and_grad(function, backend=backend)(*copy.deepcopy(args))
    [expected] = slopes(lambda first: function(first, *copy.deepcopy(args[1:])), args[:1], direction, want, 1e-4)
    assert_close([value, inner(leaves(gradient, args[0]), direction)], [want, expected], 1e-7)


@pytest.mark.parametrize("function", TYPED)
def test_a_bet_that_is_won(function):
    with typed_as_a_whole():
        assert_gradient(function, X)
    check(function, X, order=2)


@pytest.mark.parametrize(
    ("function", "x"), [(protected_logs, X - 0.4), (may_be_none, X / 2), (sum_of_arrays, X[:1]), (starred, X[:2])]
)
def test_other_values_take_other_ways(function, x):
    ssagrad.grad(function, backend="python")(X)
    assert_gradient(function, x)


@pytest.mark.parametrize("backend", ["python", "native"])
def test_a_lost_bet_repeats_no_effect(backend, capsys, caplog):
    def function(x, rng):
        total = 0.0
        for k in range(len(x)):
            x[k] *= 2.0
            if k == 1:
                print("total", f"{total:.3f}")
                logging.getLogger(__name__).warning("%s", x)
                total *= rng.random()
            total += protected_logs(x[k:])
        return total

    def effects(call, start):
        x, rng = start.copy(), np.random.default_rng(0)
        caplog.clear()
        return call(x, rng), x.tolist(), rng.random(), capsys.readouterr().out, caplog.messages

    derived = ssagrad.value_and_grad(function, backend=backend)
    for x in (X, np.append(X, -1.0)):
        got, want = effects(lambda *args: derived(*args)[0], x), effects(function, x)
        assert got[0] == pytest.approx(want[0]) and got[1:] == want[1:]


def test_a_warning_that_is_raised_reaches_its_handler(capsys):
    def function(x):
        print("once")
        try:
            warnings.warn("careful")
        except UserWarning:
            return 3 * sum_of_arrays(x)
        return sum_of_arrays(x)

    with warnings.catch_warnings(action="error"):
        for backend in ("python", "native"):
            assert ssagrad.value_and_grad(function, backend=backend)(X)[0] == pytest.approx(3 * sum_of_arrays(X))
            assert capsys.readouterr().out == "once\n"


def test_a_peeled_trip_counts_with_python_s_integers():
    def function(x, start):
        total = 0.0
        for k in range(start, 9):
            total = total + x * float(k**30)
        return total.sum()

    assert ssagrad.grad(function)(X, np.int64(7))[0] == pytest.approx(7**30 + 8**30)


@pytest.mark.filterwarnings("ignore:.*not checkpointed")
def test_bets_in_a_checkpointed_loop(capsys):
    def function(x, rng, draws):
        total = x * np.ones(100_000) if draws else 0.0
        for k in ssagrad.checkpointed(range(12)):
            try:
                total = total + np.sin(x * np.ones(100_000)) * math.sqrt(9.5 - k) * (rng.normal() if draws else 1.0)
            except ValueError:
                total = total + x
        return total[0]

    for draws in (True, False):
        assert_gradient(function, 0.7, np.random.default_rng(0), draws)


def test_an_overflow_that_is_meant_to_be_caught():
    def function(x):
        try:
            for _ in range(3):
                np.exp(1e4 * x)
            return x[0]
        except FloatingPointError:
            return 3 * x[0]

    with np.errstate(over="ignore"):
        assert ssagrad.grad(function)(X)[0] == 1
    with np.errstate(over="raise"):
        assert ssagrad.grad(function)(X)[0] == 3


def test_a_long_list_is_differentiated_and_read_afresh():
    def function(values):
        return sum(values[k] * values[k - 1] for k in range(len(values))) + np.sum(np.array(values) ** 3)

    for values in (np.linspace(0, 1, 100).tolist(), np.linspace(1, 2, 70).tolist()):
        with typed_as_a_whole():
            assert_gradient(function, values)
    gradient = ssagrad.grad(function)([1, *values])  # whose items are not alike
    assert type(gradient) is list and gradient[0] == pytest.approx(values[0] + values[-1] + 3)


class Cell:
    def __init__(self):
        self.rate, self.state = 0.7, 0.2


def test_an_object_that_is_differentiated_may_change():
    def function(cell, x):
        for value in x:
            cell.state = math.sin(cell.rate * cell.state + value)
        return cell.state

    ours, theirs = Cell(), Cell()
    with typed_as_a_whole():
        assert_gradient(function, Cell(), X)
        ssagrad.grad(function, backend="python")(ours, X)
    assert ours.state == function(theirs, X)
    assert ssagrad.grad(lambda cell: (cell.rate, [cell]), has_aux=True)(ours)[1][0] is ours
