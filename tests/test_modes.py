"""Forward mode, Jacobians and higher orders."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares, minimize, rosen_hess

from ssagrad import grad, hessian, hvp, jacobian, jvp

on_both_tiers = pytest.mark.usefixtures("both_tiers")
X = np.array([0.5, -1.2, 0.8])


def rosenbrock(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
    return total


@on_both_tiers
def test_none_in_a_tangent_means_constant():
    args = {"a": 2.0, "b": 3.0}, 5.0
    assert jvp(lambda p, c: p["a"] * p["b"] * c, args, ({"a": 1.0, "b": None}, None)) == (30.0, 15.0)


def test_tangent_of_the_wrong_shape_is_an_error():
    with pytest.raises((TypeError, ValueError), match="shape"):
        jvp(rosenbrock, (X,), (np.ones(2),))


@on_both_tiers
@pytest.mark.parametrize("mode", ["auto", "forward", "reverse"])
def test_jacobian_has_the_results_axes_first_and_effects_happen_once(mode, capsys):
    def f(x):
        print("called")
        return np.outer([1.0, 2.0], x * x)

    assert_allclose(jacobian(f, mode=mode)(X), np.multiply.outer([1.0, 2.0], np.diag(2 * X)), strict=True)
    assert capsys.readouterr().out == "called\n"


@on_both_tiers
@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_jacobian_of_nested_values(mode):
    got = jacobian(lambda p: {"sum": p[0] + p[1], "product": p[0] * p[1]}, mode=mode)([2.0, 3.0])
    assert got == {"sum": [1.0, 1.0], "product": [3.0, 2.0]}


@on_both_tiers
@pytest.mark.parametrize("backend, sizes", [("python", (1, 7, 8, 19)), ("native", (19,))])
def test_columns_that_share_a_sweep_stay_apart(backend, sizes):
    def running_products(x):
        y, total = x.copy(), 0.0
        for i in range(1, len(x)):
            y[i] *= y[i - 1]
            total += np.sin(x[i])
        return y + total

    for size in sizes:
        x = np.linspace(0.5, 1.5, size)
        expected = np.tril(np.cumprod(x)[:, None] / x) + np.r_[0.0, np.cos(x[1:])]
        assert_allclose(jacobian(running_products, backend=backend)(x), expected)


def test_hessian_and_its_product():
    assert_allclose(hessian(rosenbrock)(X), rosen_hess(X))
    assert_allclose(hvp(lambda x, scale: scale * rosenbrock(x))(X, X[::-1], 2.0), 2 * rosen_hess(X) @ X[::-1])


def test_hessian_in_several_arguments_has_blocks():
    assert hessian(lambda x, y: x * x * y, (0, 1))(2.0, 3.0) == ((6.0, 4.0), (4.0, 0.0))


@on_both_tiers
def test_squared_norm_is_smooth_at_zero():
    assert_allclose(hessian(lambda x: np.linalg.norm(x) ** 2)(np.zeros(2)), 2 * np.eye(2))


def test_results_fit_scipy():
    def residuals(p):
        return p[0] * np.exp(p[1] * X) - 2 * np.exp(-X)

    assert_allclose(least_squares(residuals, [1.0, 0.0], jac=jacobian(residuals)).x, [2.0, -1.0], atol=1e-6)
    slope, curvature = grad(rosenbrock, backend="python"), hvp(rosenbrock, backend="python")
    assert_allclose(minimize(rosenbrock, X, jac=slope, hessp=curvature, method="trust-ncg").x, 1.0, atol=1e-3)


def forward(f):
    return lambda x: jvp(f, (x,), (1.0,))[1]


@on_both_tiers
@pytest.mark.parametrize("outer", [grad, forward])
@pytest.mark.parametrize("inner", [grad, forward])
class TestNesting:
    def test_through_recursion(self, outer, inner):
        def power(x, n=5):
            return x * power(x, n - 1) if n else 1.0

        assert outer(inner(power))(2.0) == 160.0

    def test_perturbations_are_not_confused(self, outer, inner):
        assert outer(lambda x: x * inner(lambda y: x + y)(1.0))(1.0) == 1.0
        assert outer(lambda x: x * inner(lambda y: x * y)(2.0))(3.0) == 6.0


def test_third_order():
    assert grad(forward(grad(lambda x: math.sin(2 * x))))(0.3) == pytest.approx(-8 * math.cos(0.6))
