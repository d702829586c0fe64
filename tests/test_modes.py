"""Forward mode, Jacobians, higher orders and checkpoints."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares, minimize, rosen_hess

import ssagrad
from ssagrad import grad, hessian, hvp, jacobian, jvp

pytestmark = pytest.mark.usefixtures("both_tiers")
X = np.array([0.5, -1.2, 0.8])


def rosenbrock(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
    return total


def test_none_in_a_tangent_means_constant():
    args = {"a": 2.0, "b": 3.0}, 5.0
    assert jvp(lambda p, c: p["a"] * p["b"] * c, args, ({"a": 1.0, "b": None}, None)) == (30.0, 15.0)


def test_tangent_of_the_wrong_shape_is_an_error():
    with pytest.raises((TypeError, ValueError), match="shape"):
        jvp(rosenbrock, (X,), (np.ones(2),))


@pytest.mark.parametrize("mode", ["auto", "forward", "reverse"])
def test_jacobian_has_the_results_axes_first_and_effects_happen_once(mode, capsys):
    def f(x):
        print("called")
        return np.outer([1.0, 2.0], x * x)

    assert_allclose(jacobian(f, mode=mode)(X), np.multiply.outer([1.0, 2.0], np.diag(2 * X)), strict=True)
    assert capsys.readouterr().out == "called\n"


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_jacobian_of_nested_values(mode):
    got = jacobian(lambda p: {"sum": p[0] + p[1], "product": p[0] * p[1]}, mode=mode)([2.0, 3.0])
    assert got == {"sum": [1.0, 1.0], "product": [3.0, 2.0]}


def test_hessian_and_its_product():
    assert_allclose(hessian(rosenbrock)(X), rosen_hess(X))
    assert_allclose(hvp(lambda x, scale: scale * rosenbrock(x))(X, X[::-1], 2.0), 2 * rosen_hess(X) @ X[::-1])


def test_hessian_in_several_arguments_has_blocks():
    assert hessian(lambda x, y: x * x * y, (0, 1))(2.0, 3.0) == ((6.0, 4.0), (4.0, 0.0))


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


def stir(x, steps):
    u = x.copy()
    for _ in steps:
        u += 0.1 * np.sin(u * x)
    return np.sum(u * u)


def stir_in_bounded_memory(x, count, snapshots):
    u = x.copy()
    for _ in ssagrad.checkpointed(range(count), snapshots=snapshots):
        u += 0.1 * np.sin(u * x)
    return np.sum(u * u)


@pytest.mark.parametrize("count, snapshots", [(0, None), (1, None), (23, None), (23, 1), (23, 3), (23, 50)])
def test_checkpointed_loop_changes_no_result(count, snapshots):
    assert stir_in_bounded_memory(X, count, snapshots) == stir(X, range(count))
    assert_allclose(grad(stir_in_bounded_memory)(X, count, snapshots), grad(stir)(X, range(count)))


def test_checkpointed_loop_to_second_order():
    assert_allclose(hvp(stir_in_bounded_memory)(X, X, 7, 2), hvp(stir)(X, X, range(7)))


def test_checkpointed_loop_keeps_few_states():
    x, slope = np.linspace(0.0, 1.0, 10_000), grad(stir_in_bounded_memory, backend="python")
    slope(x, 9, 5)
    tracemalloc.start()
    try:
        slope(x, 200, 5)
        assert tracemalloc.get_traced_memory()[1] < 60 * x.nbytes
    finally:
        tracemalloc.stop()


def test_checkpoint_repeats_neither_draws_nor_effects(capsys):
    def layer(x, rng):
        print("layer")
        return np.tanh(x * rng.normal(size=3))

    def network(x, layer, rng):
        return np.sum(layer(layer(x, rng), rng))

    plain, recomputed = np.random.default_rng(0), np.random.default_rng(0)
    assert_allclose(grad(network)(X, ssagrad.checkpoint(layer), recomputed), grad(network)(X, layer, plain))
    assert capsys.readouterr().out == "layer\n" * 4
    assert plain.random() == recomputed.random()
