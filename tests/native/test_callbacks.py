"""A kernel has Python do what it has no loop form for."""

import runpy

import numpy as np
import pytest
import scipy.linalg
import scipy.special

import ssagrad
from ssagrad.runtime import workspace
from tests.native.tiers import native_as_a_whole
from tests.specialize.test_bets import CHAIN, assert_gradient

X = np.linspace(0.1, 0.9, 5)
ORDER = np.array([3, 0, 4, 1, 2], np.int32)


def smoothed(x):
    y = x.copy()
    for _ in range(200):
        y += 0.01 * np.sin(y[::-1])
    return y


def sorting_and_special_functions(x):
    y = smoothed(x)
    rows, columns = np.triu_indices(len(x), 1)
    return np.sort(np.cos(5 * y)) @ scipy.special.i0(y) + y[rows] @ y[columns] + np.sinc(y[0])


def linear_algebra(x):
    a = np.outer(smoothed(x), x) + 3 * np.eye(len(x))
    factor = scipy.linalg.cho_factor(a + a.T)
    return scipy.linalg.cho_solve(factor, x) @ x + np.linalg.slogdet(a.T)[1] + scipy.linalg.expm(a.T / 9)[0, 1]


def sparse_steps(x):
    for _ in range(4):
        x = x + 0.1 * (CHAIN @ np.sin(x)) * x[ORDER]
    return x @ (x @ CHAIN)


def a_block_of_a_matrix(x):
    free = np.arange(len(x)) != 1
    return np.sum(np.outer(smoothed(x), x)[np.ix_(free, free)] ** 2)


@pytest.mark.parametrize("function", [sorting_and_special_functions, linear_algebra, sparse_steps, a_block_of_a_matrix])
def test_the_code_around_stays_native(function):
    with native_as_a_whole():
        assert_gradient(function, X, backend="native")


def test_an_error_in_a_callback_is_the_plain_call_s():
    def function(x):
        return scipy.linalg.solve(np.outer(x, x) * (x[0] < 0.5) + np.eye(len(x)) * (x[0] < 0.5), smoothed(x))[0]

    derived = ssagrad.grad(function, backend="native")
    with native_as_a_whole():
        derived(X)
    with pytest.raises(np.linalg.LinAlgError):
        derived(X + 0.5)


def test_a_loop_that_would_only_call_back_stays_in_python():
    def function(x, count):
        for _ in range(count):
            x = scipy.special.j0(x)
        return x

    assert "not native: `j" in ssagrad.inspect(function, (0.3, 100), stage="report")


def sorted_product(x):
    return np.sort(np.cos(5 * smoothed(x))) @ x


def test_an_exported_module_calls_back_too(tmp_path):
    path = tmp_path / "exported.py"
    path.write_text(ssagrad.export(sorted_product, (X,), backend="native"))
    module = runpy.run_path(str(path))
    want = ssagrad.grad(sorted_product, backend="python")(X)
    assert module["KERNELS"][0](X)[1] == pytest.approx(want)


def test_an_export_holds_nothing_from_earlier_calls(monkeypatch):
    monkeypatch.setattr(workspace, "SPARE", [np.full(1 << 12, 1234.5)])
    after_use = ssagrad.export(sorted_product, (X,), backend="native")
    workspace.SPARE.clear()
    assert after_use == ssagrad.export(sorted_product, (X,), backend="native")


def test_short_integers_still_wrap_round():
    def f(x, n):
        counts, total = np.zeros(6, np.int8), 0.0
        for i in range(n):
            counts[:] = np.arange(6) * 100 + i
            total += np.sum(x * counts)
        return total

    assert ssagrad.value_and_grad(f, backend="native")(np.ones(6), 5000)[0] == f(np.ones(6), 5000)
