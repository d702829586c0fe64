"""Closures, decorators and functions that are chosen while the program runs."""

import functools
import math

import numpy as np

square, cube = lambda v: v * v, lambda v: v * v * v


def late_binding(x):
    terms = []
    for v in x[:3]:
        terms.append(lambda t: t * v * v)
    return terms[0](x[0]) + terms[1](x[3])


def default_argument_capture(x):
    terms = []
    for v in x[:3]:
        terms.append(lambda t, v=v * v: t * v)
    return terms[0](x[3]) + terms[1](x[0]) + terms[2](x[1], x[3])


def captured_variable_rebound_to_result(x):
    level = 2.0 * x[0]

    def raised(n):
        return level**n * x[1]

    level = raised(2)
    level = raised(3) + level
    return level


def make_average(rate):
    mean = 0.0

    def push(v):
        nonlocal mean
        mean += rate * (v - mean)
        return mean

    return push


def returned_closures_keep_own_state(x):
    slow, fast = make_average(x[3]), make_average(x[0])
    return sum(slow(v) * fast(v * v) for v in x)


def closure_over_mutated_array(x):
    weights = np.ones(4)
    score = lambda: np.sum(weights * weights * x)  # noqa: E731
    first = score()
    weights[1:] = x[:-1]
    return first * score()


def dict_read_inside_closure(p):
    def rate(name):
        return p[name] * p["scale"]

    return rate("birth") ** 2 - rate("death")


def function_picked_at_run_time(x):
    table = {"low": [math.sin, np.exp], "high": [np.tanh, lambda v: v * x[0]]}
    total = 0.3
    for i, v in enumerate(x):
        total += table["high" if v > 0.5 else "low"][i // 2](v * total)
    return total


def blend(a, b, *, weight):
    return weight * a + math.sin(b) * a


def partial_and_reduce(x):
    step = functools.partial(blend, weight=x[0] * x[3])
    return functools.reduce(step, x[1:], x[0])


@functools.lru_cache(maxsize=None)  # noqa: UP033
def choose(n, k):
    return 1 if k in (0, n) else choose(n - 1, k - 1) + choose(n - 1, k)


def cache_of_constants(x):
    return sum(choose(3, k) * x[k] ** (k + 1) for k in range(4))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def bump(t):
    return math.exp(-t * t)


def cache_hit_on_equal_values(a, b):
    return bump(a) + 3.0 * bump(b)


def squared_result(f):
    @functools.wraps(f)
    def wrapper(*args, **kwargs):
        return f(*args, **kwargs) ** 2

    return wrapper


@squared_result
def decorated_with_wraps(x):
    return np.sum(np.sin(x))


def shifted(amount):
    def decorate(f):
        def inner(v):
            return f(v + amount) * v

        return inner

    return decorate


@shifted(0.5)
@shifted(-2.0)
def wave(v):
    return np.cos(v)


def decorated_without_wraps(x):
    return np.sum(wave(x))


def two_lambdas_on_one_line(x):
    return square(x[0]) + 2.0 * cube(x[1])


def vector():
    return (np.array([0.7, -1.3, 1.9, 0.4]),)


def cases():
    for fn in (
        late_binding,
        default_argument_capture,
        captured_variable_rebound_to_result,
        returned_closures_keep_own_state,
        closure_over_mutated_array,
        function_picked_at_run_time,
        partial_and_reduce,
        cache_of_constants,
        decorated_with_wraps,
        decorated_without_wraps,
        two_lambdas_on_one_line,
    ):
        yield {"fn": fn, "args": vector}
    yield {"fn": dict_read_inside_closure, "args": lambda: ({"birth": 1.4, "death": 0.6, "scale": 0.8},)}
    yield {"fn": cache_hit_on_equal_values, "args": lambda: (0.6, 0.6), "wrt": (0, 1), "may_refuse": True}
