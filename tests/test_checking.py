"""`check_grad` finds a wrong entry wherever it is, and raises no false alarm."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

import ssagrad

X = np.array([0.3, -1.2, 2.0])


@dataclass
class Layer:
    size: int
    weights: np.ndarray


def power(x, n):
    r = 1.0
    for _ in range(n):
        r = r * x
    return r


def overwrite(x):
    x *= x
    return x


def noisy(x, generator):
    return np.sum(x * generator.normal(size=3) * np.random.rand())


RIGHT = {
    "count": (power, 1.5, 3),
    "only integers": (lambda x: x * x, 3),
    "writes": (overwrite, X),
    "same array twice": (lambda a, b: a * np.sin(b), X, X),
    "order in memory": (lambda m: m.ravel("K") * np.arange(6), np.outer(X, [1, 2]).T),
    "nested": (lambda p: {"y": (p["l"].weights ** 2, "text"), "n": 2}, {"l": Layer(3, X)}),
    "complex": (lambda z, w: np.conj(z) * z * np.exp(w), X + 1j, 0.5 - 0.2j),
    "single precision": (lambda x: np.sum(np.exp(x) * x), X.astype(np.float32)),
    "rounded inside": (lambda x: np.sin(x.astype(np.float32)), X),
    "kinks": (lambda x: abs(x[0]) + max(x[1], 0.0) + np.max(x), np.zeros(3)),
    "tiny": (math.log, 1e-9),
    "huge": (lambda x: x**3, 1e12),
    "rapid": (lambda x: math.sin(1e5 * x), 0.7),
    "offset": (lambda x: 1e9 + x * x, 0.7),
    "stationary": (math.cos, 0.0),
    "random": (noisy, X, np.random.default_rng(0)),
    "many outputs": (lambda x: np.sin(x * np.arange(2000.0)), 0.3),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_derivative_passes_and_the_arguments_stay(name):
    assert ssagrad.check_grad(*RIGHT[name]) is None
    assert X.tolist() == [0.3, -1.2, 2.0]


def square_with_a_fault(size):
    def square(x):
        return x * x

    @ssagrad.rrule(square)
    def rule(x):
        factors = np.full(x.shape, 2.0)
        factors.flat[-1] += size
        return x * x, lambda dy: ((dy * factors * np.conj(x)).astype(x.dtype),)

    return square


@pytest.mark.parametrize("dtype, size", [(float, 1e-4), (np.float32, 0.02), (complex, 1e-4), (float, np.nan)])
def test_one_wrong_entry_is_named(dtype, size):
    square, layer = square_with_a_fault(size), Layer(2, np.arange(1, 7).reshape(2, 3).astype(dtype))
    with pytest.raises(AssertionError, match=r"by layer\.weights\[1, 2\].* \(argument 1\)") as caught:
        ssagrad.check_grad(lambda scale, layer: scale * square(layer.weights), 0.5, layer)
    assert "weights[0" not in str(caught.value)


def test_a_fault_is_found_among_many_outputs():
    square = square_with_a_fault(0.1)
    with pytest.raises(AssertionError, match=r"x\[2\]"):
        ssagrad.check_grad(lambda x: np.outer(square(x), np.ones(500)), X)


def test_what_cannot_be_checked_is_an_error():
    calls = []
    with pytest.raises(ValueError, match="same result"):
        ssagrad.check_grad(lambda x: calls.append(x) or x * len(calls), 1.0)
    with pytest.raises(ValueError, match="an argument that holds a number"):
        ssagrad.check_grad(len, "text")
    with pytest.raises(ValueError, match="both sides of x"):
        ssagrad.check_grad(lambda x: math.sqrt(x), 0.0)
