"""Rules given with `rrule`. They differ from the true derivatives on purpose, to show that they are what runs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ssagrad
from ssagrad import NoTangent, grad, gradient, rrule, thunk


def product_with(back):
    def product(a, b):
        return a * b

    rrule(product)(lambda a, b: (product(a, b), back))
    return product


def test_rule_replaces_code_that_is_already_compiled():
    def double(x):
        return 2 * x

    slope = grad(lambda x: double(x) + x)
    assert slope(1.0) == 3.0
    rrule(double)(lambda x: (double(x), lambda dy: (10 * dy,)))
    assert slope(1.0) == 11.0


@pytest.mark.parametrize("nothing", [None, NoTangent()])
def test_argument_without_a_derivative(nothing):
    assert gradient(product_with(lambda dy: (7 * dy, nothing)), 2.0, 3.0) == (7.0, 0.0)


def test_thunk_runs_only_when_needed():
    product = product_with(lambda dy: (thunk(lambda: 7 * dy), thunk(lambda: 1 / 0)))
    assert grad(product)(2.0, 3.0) == 7.0
    with pytest.raises(ZeroDivisionError):
        grad(product, 1)(2.0, 3.0)


def test_rule_serves_forward_mode():
    product = product_with(lambda dy: (7 * dy, 5 * dy))
    assert ssagrad.jvp(product, (2.0, 3.0), (1.0, 10.0)) == (6.0, 57.0)


def test_rule_is_differentiated_for_second_order():
    def cube(x):
        return float(str(x)) ** 3

    rrule(cube)(lambda x: (cube(x), lambda dy: (3 * x * x * dy,)))
    assert grad(grad(cube))(2.0) == 12.0


def test_rule_for_an_operator_method():
    class Money:
        def __init__(self, amount):
            self.amount = amount

        def __mul__(self, rate):
            return Money(round(self.amount * rate, 2))

    @rrule(Money.__mul__)
    def unrounded(money, rate):
        return money * rate, lambda dy: (Money(dy.amount * rate), dy.amount * money.amount)

    assert grad(lambda rate: (Money(10.0) * rate * rate).amount)(1.5) == 30.0


def test_rule_sees_its_argument_as_it_was():
    def square(x):
        return x * x

    rrule(square)(lambda x: (square(x), lambda dy: (2 * x * dy,)))

    def f(x):
        y = x.copy()
        squares = square(y)
        y[:] = 0.0
        return np.sum(squares)

    assert_allclose(grad(f)(np.array([1.0, 2.0])), [2.0, 4.0])


@pytest.mark.parametrize(
    "back", [lambda dy: (dy,), lambda dy: dy, lambda dy: (np.ones(5), None), lambda dy: ("text", None)]
)
def test_wrong_cotangents_name_the_rule(back):
    product = product_with(back)
    with pytest.raises((TypeError, ValueError), match="rule for `.*product`"):
        grad(lambda x: np.sum(product(x, 2.0)))(np.ones(3))


def test_rule_must_return_a_pullback():
    def same(x):
        return x

    rrule(same)(lambda x: x)
    with pytest.raises(TypeError, match="result and a pullback"):
        grad(same)(1.0)
