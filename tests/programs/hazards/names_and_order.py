"""Names that could be captured or mistaken, and the order in which Python evaluates things."""

import math

import numpy as np
from numpy import cos as sin


def names_like_generated_ones(x, dx):
    _t0 = x * dx
    tape = d_x = x_1 = _t0 + x
    for _ in range(2):
        grad, stack = tape * x_1, d_x * x
        tape, x_1 = math.sin(grad), stack + _
    pullback = value_and_grad = tape * dx
    return pullback + value_and_grad * x_1 + _t0


def local_named_np(x):
    np = len(x)
    math = (x * x).sum() / np
    numpy = x[1:] ** 3
    return math * numpy.sum() + (x @ x) ** 0.5


def shadowed_builtins(x):
    sum, len, list = 0.0, 3, x[::-1]
    range = x.max() - x.min()
    abs = lambda v: v * v * v  # noqa: E731
    for float in list[:len]:
        sum += abs(float) / range
    return sum


def familiar_name_for_another_function(x):
    exp = np.tanh
    return np.sum(sin(x) * exp(x))


def comprehension_variable_is_private(x):
    v = x[0] * x[1]
    squares = [v * v for v in x]
    x = [x * v for x in squares]
    return sum(x) + v


def left_operand_is_read_first(x):
    total = x[0]

    def bump():
        nonlocal total
        total = total * x[2]
        return total

    total += bump() * total
    return total * bump()


def targets_are_assigned_left_to_right(x):
    a = x.copy()
    i = 0
    i, a[i] = 2, a[i] * a[1]
    a[i] = i = 3
    a[i], a[0] = a[0] * a[1], a[i] ** 2
    return a[0] + 2.0 * a[1] * a[2] + 3.0 * a[3] ** 2


def parameter_rebound_to_another(x, y):
    y = x * y
    x = y = y * x
    x = 2.0
    return x * y * y


def vector():
    return (np.array([0.7, -1.3, 1.9, 0.4]),)


def cases():
    yield {"fn": names_like_generated_ones, "args": lambda: (0.8, 0.3), "wrt": (0, 1)}
    yield {"fn": parameter_rebound_to_another, "args": lambda: (0.8, 1.7)}
    for fn in (
        local_named_np,
        shadowed_builtins,
        familiar_name_for_another_function,
        comprehension_variable_is_private,
        left_operand_is_read_first,
        targets_are_assigned_left_to_right,
    ):
        yield {"fn": fn, "args": vector}
