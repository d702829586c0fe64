"""The public functions: their options, their results' types and their errors."""

import dataclasses
import inspect
import math
import pickle
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ssagrad
from ssagrad import grad, gradient, value_and_grad

pytestmark = pytest.mark.usefixtures("both_tiers")
SCALE = 2.0


def product(x, y, power=2.0):
    return x * y**power


@ssagrad.differentiate
def bilinear(x, y):
    """Twice the product, plus three."""
    return 2 * x * y + 3


class Spring:
    def __init__(self, stiffness):
        self.stiffness = stiffness

    @ssagrad.differentiate
    def energy(self, stretch):
        return 0.5 * self.stiffness * stretch**2


def test_decorated_function_stays_plain_and_gains_derivatives():
    assert (bilinear(2.0, 2.0), bilinear.grad(2.0, 3.0), bilinear.value_and_grad(2.0, 3.0)) == (11.0, 6.0, (15.0, 6.0))
    assert (bilinear.__name__, bilinear.__doc__) == ("bilinear", "Twice the product, plus three.")
    assert grad(lambda x: bilinear(x, x))(3.0) == 12.0


def test_decorator_takes_options():
    assert ssagrad.differentiate(wrt="y", backend="python")(product).grad(2.0, 3.0) == 12.0


def test_method_counts_positions_after_self():
    assert (Spring(4.0).energy(3.0), Spring(4.0).energy.grad(3.0)) == (18.0, 12.0)
    assert Spring.energy.grad(Spring(4.0), 3.0).stiffness == 4.5


@pytest.mark.parametrize(
    "wrt, want", [(0, 9.0), ("y", 12.0), ((1, "x"), (12.0, 9.0)), ((0,), (9.0,)), ("power", 18 * math.log(3))]
)
def test_wrt_finds_arguments_however_they_are_passed(wrt, want):
    assert grad(product, wrt)(2.0, 3.0) == pytest.approx(want)
    assert grad(product, wrt)(y=3.0, x=2.0) == pytest.approx(want)


def test_derivative_has_the_signature():
    assert inspect.signature(grad(product)) == inspect.signature(product)


def test_aux_passes_through():
    def f(x):
        return x * x, {"double": 2 * x, "label": "a"}

    assert grad(f, has_aux=True)(3.0) == (6.0, {"double": 6.0, "label": "a"})
    assert value_and_grad(f, has_aux=True)(3.0) == ((9.0, {"double": 6.0, "label": "a"}), 6.0)


class Point(NamedTuple):
    x: float
    y: float


@dataclasses.dataclass(frozen=True)
class Monomial:
    factor: float
    degree: int
    label: str


def test_gradient_has_its_arguments_type():
    def f(nest):
        point, (monomial,) = nest["point"], nest["terms"]
        return monomial.factor * point.x**monomial.degree

    got = grad(f)({"point": Point(2.0, 5.0), "terms": [Monomial(0.5, 3, "cubic")]})
    assert got == {"point": Point(6.0, 0.0), "terms": [Monomial(8.0, 3, "cubic")]}
    assert type(got["point"]) is Point


def test_integers_count_as_reals_and_the_rest_has_no_gradient():
    got = gradient(lambda n, pair, *rest: 2 * n + pair[0] * pair[1], 2, [2, 3], "text", True, None, len)
    assert got == (2.0, [3.0, 2.0], None, None, None, None)
    assert type(got[0]) is float


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_array_gradient_keeps_shape_and_dtype(dtype):
    x = np.ones((2, 3), dtype)
    used, unused = gradient(lambda a, b: np.sum(a).real, x, x)
    assert_array_equal(used, np.ones_like(x), strict=True)
    assert_array_equal(unused, np.zeros_like(x), strict=True)


def test_complex_gradient_points_uphill():
    assert grad(lambda z: abs(z) ** 2)(1 + 2j) == pytest.approx(2 + 4j)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: grad(3.0), "only a function"),
        (lambda: grad(product, backend="gpu"), "backend must be"),
        (lambda: grad(product, wrt=0.5), "wrt must be"),
        (lambda: grad(product, wrt="z")(1.0, 2.0), "z"),
        (lambda: grad(product, wrt=7)(1.0, 2.0), "7"),
        (lambda: grad(product)(1.0), "missing"),
        (lambda: grad(product)(np.ones(2), 2.0), "jacobian"),
        (lambda: grad(product)(1j, 2.0), "real"),
        (lambda: grad(product, has_aux=True)(1.0, 2.0), "aux"),
        (lambda: ssagrad.jacobian(product, mode="sideways"), "mode must be"),
    ],
)
def test_bad_call_names_its_cause(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_refusal_shows_the_line_and_only_comes_when_it_matters():
    def f(x, counts):
        packed = struct.unpack("d", struct.pack("d", x))[0]
        return x * packed if counts else x * x

    assert grad(f)(3.0, False) == 6.0
    with pytest.raises(ssagrad.UnsupportedError, match=rf"(?s)test_api.py:{f.__code__.co_firstlineno + 1}.*packed = "):
        grad(f)(3.0, True)


def test_write_to_an_overlapping_argument_is_refused():
    def f(x, out):
        out[0] = 5.0
        return np.sum(x * x)

    x = np.ones(3)
    with pytest.raises(ssagrad.UnsupportedError):
        grad(f)(x, x[:2])


def test_pullback_is_reusable_and_keeps_its_own_inputs():
    def f(x, scale):
        y = x.copy()
        for _ in range(2):
            y *= x
        return scale * y

    x = np.array([1.0, 2.0])
    y, back = ssagrad.pullback(f, x, 2.0)
    assert_allclose(y, [2.0, 16.0])
    x[:] = y[:] = 0.0
    for seed, want in [([1.0, 0.0], [6.0, 0.0, 1.0]), ([0.0, 1.0], [0.0, 24.0, 8.0])] * 2:
        assert_allclose(np.hstack(back(np.array(seed))), want)


def test_stop_gradient_holds_a_factor_constant():
    assert value_and_grad(lambda x: x * ssagrad.stop_gradient(x))(3.0) == (9.0, 3.0)


def test_hook_changes_the_cotangent_and_not_the_value():
    def f(x):
        return np.sum(ssagrad.hook(lambda d: np.clip(d, -1.0, 1.0), x) ** 2)

    value, slope = value_and_grad(f)(np.array([0.25, 3.0]))
    assert value == f(np.array([0.25, 3.0])) == 9.0625
    assert_allclose(slope, [0.5, 1.0])


def helper(x):
    return SCALE * x


def test_globals_and_helpers_are_read_at_each_call(monkeypatch):
    slope = grad(lambda x: helper(x))
    assert slope(3.0) == 2.0
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 5.0)
    assert slope(3.0) == 5.0
    monkeypatch.setattr(helper, "__code__", (lambda x: x * x).__code__)
    assert slope(3.0) == 6.0
    monkeypatch.setattr(sys.modules[__name__], "helper", math.sin)
    assert slope(3.0) == math.cos(3.0)


def test_defaults_cells_and_attributes_are_read_at_each_call():
    spring, weights = Spring(1.0), np.ones(2)

    def f(x, factor=1.0):
        return x * factor * spring.stiffness * weights[0]

    slope = grad(f)
    assert slope(1.0) == 1.0
    f.__defaults__ = (2.0,)
    assert slope(1.0) == 2.0
    spring.stiffness = 3.0
    assert slope(1.0) == 6.0
    weights[0] = 5.0
    assert slope(1.0) == 30.0
    weights = [7.0]
    assert slope(1.0) == 42.0


@pytest.mark.parametrize("derived", [grad(product, "y"), ssagrad.hessian(product, 1), bilinear, bilinear.grad])
def test_pickled_after_use(derived):
    want = derived(2.0, 3.0)
    assert pickle.loads(pickle.dumps(derived))(2.0, 3.0) == want


def test_threads_share_a_derivative_from_its_first_call():
    def power(x, n):
        result = np.ones(2)
        for _ in range(n):
            result = result * x
        return result[0]

    slope, counts = grad(power, backend="python"), range(200, 232)
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(lambda n: slope(1.01, n), counts)), [n * 1.01 ** (n - 1) for n in counts])


def test_debug_names_the_line_of_an_infinite_partial_that_matters():
    def f(x, start):
        roots = np.sqrt(x)
        return np.sum(roots[start:])

    x = np.array([0.0, 4.0])
    assert_allclose(grad(f, debug=True)(x, 1), [0.0, 0.25])
    with pytest.raises(FloatingPointError, match=f"test_api.py:{f.__code__.co_firstlineno + 1}"):
        grad(f, debug=True)(x, 0)


def test_constant_lambdas_that_share_a_line_are_told_apart():
    two, three = (lambda x: 2.0), (lambda x: 3.0)
    assert grad(lambda x: two(x) * x + three(x) * x * x)(1.0) == 8.0
