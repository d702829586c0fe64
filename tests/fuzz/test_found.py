"""Faults that fuzzing has found, each cut down to a few lines."""

import contextlib
import math
import queue
import types

import numpy as np
import pytest

import ssagrad
from tests.oracle import check

X = np.array([0.3, 0.5, 0.7])
FACTOR = 1.0
HOLDER = types.SimpleNamespace(**{"\u00b5": 2.0, "\u03bc": 3.0})


class Countdown:
    def __init__(self, x, count):
        self.x, self.count = x, count

    def __iter__(self):
        return self

    def __next__(self):
        if not self.count:
            raise StopIteration
        self.count -= 1
        return self.x * self.count


def iterator_that_is_its_own_iterable(x):
    total = 0.0
    for item in Countdown(x[0], 3):
        total += item
    return total


def list_changed_under_enumerate(x):
    items, total = [x[0], x[1], x[2]], 0.0
    for k, item in enumerate(items):
        items[(k + 1) % 3] = item * item
        total += item
    return total


def list_changed_under_reversed(x):
    items, total = [x[0], x[1], x[2]], 0.0
    for item in reversed(items):
        items[0] = item * item
        total += item
    return total


def list_changed_after_zip(x):
    items = [x[0], x[1], x[2]]
    pairs = zip(items, x)
    items[1] = x[2] ** 2
    return sum(a * b for a, b in pairs)


def dict_changed_after_its_view(x):
    table = {"a": x[0], "b": x[1]}
    values = table.values()
    table["b"] = x[2] ** 2
    return sum(values)


def dict_changed_under_items(x):
    table, total = {"a": x[0], "b": x[1]}, 0.0
    for _, value in table.items():
        table["b"] = value * value
        total += value
    return total


def generator_in_zip_is_lazy(x):
    y, total = x * 1.0, 0.0
    for a, b in zip((y[k] * 2 for k in (0, 1, 2)), (1.0, 2.0)):
        y[1] *= a
        total += a * b
    return total


def growing_list_keeps_its_integers(x):
    items = []
    for k in range(len(x)):
        items.append(k if k % 2 else x[k])
    return x[items[1]]


def float64_of_an_array_is_that_array(x):
    y = x * 1.0
    alias = np.float64(y)
    y *= x
    return alias @ x


def root_of_a_negative_float(x):
    return abs(float(-x[0]) ** 0.5)


def text_of_a_nested_list(x):
    return x[0] * str(([1, 2],)).count("[")


def division_of_a_chosen_float(x):
    total = 0.0
    for k in range(len(x)):
        total += min(1.0, (float(x[0]), 1.5)[k % 2] / (2 - k))
    return total


def update_with_too_many_dimensions(x):
    y = np.ones(3)
    y *= x[None, :]
    return y[0]


def free_variable_without_a_value(x):
    if len(x) > 3:
        y = x[0]
    return (lambda: y)()


def gradient_and_tangent(function):
    return (lambda: ssagrad.grad(function)(X.copy())), (lambda: ssagrad.jvp(function, (X.copy(),), (X,)))


@pytest.mark.parametrize(
    "function",
    [
        iterator_that_is_its_own_iterable,
        list_changed_under_enumerate,
        list_changed_under_reversed,
        list_changed_after_zip,
        dict_changed_after_its_view,
        dict_changed_under_items,
        generator_in_zip_is_lazy,
        growing_list_keeps_its_integers,
        float64_of_an_array_is_that_array,
        text_of_a_nested_list,
    ],
)
def test_derivatives(function):
    check(function, X)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (division_of_a_chosen_float, ZeroDivisionError),
        (update_with_too_many_dimensions, ValueError),
        (free_variable_without_a_value, NameError),
    ],
)
def test_exceptions(function, error):
    for call in (lambda: function(X), *gradient_and_tangent(function)):
        with pytest.raises(error) as raised:
            call()
        assert raised.type is error


def test_a_float_power_that_turns_complex_is_refused():
    for call in gradient_and_tangent(root_of_a_negative_float):
        with pytest.raises(ssagrad.UnsupportedError, match="complex"):
            call()


def test_a_class_gains_an_attribute():
    class Options:
        pass

    gradient = ssagrad.grad(lambda x, options: x * getattr(options, "scale", 5.0))
    assert gradient(1.0, Options()) == 5.0
    Options.scale = 6.0
    assert gradient(1.0, Options()) == 6.0


def test_globals_are_written_through_their_dict(monkeypatch):
    def function(x, namespace):
        namespace["FACTOR"] = 2 * x
        return FACTOR * x

    monkeypatch.setitem(globals(), "FACTOR", 1.0)
    assert ssagrad.grad(function)(1.0, globals()) == 4.0


def test_a_negative_index_from_the_tape_wraps_in_native_code():
    def function(x):
        total = 0.0
        for k in range(len(x)):
            total += x[(k + 1) % len(x) - 1] ** 2
        return total

    np.testing.assert_allclose(ssagrad.grad(function, backend="native")(X), 2 * X)


def test_a_number_is_stored_through_a_mask_in_native_code():
    def function(x):
        y = x * 1.0
        for _ in range(2):
            y[y > 0.4] = 0.25
        return y @ x

    assert ssagrad.jvp(function, (X,), (X,), backend="native") == pytest.approx((0.39, 0.48))


def test_a_large_integer_is_compared_exactly_in_native_code():
    def function(x, start):
        total = 0.0
        for k in range(len(x)):
            total += x[k] * (2.0 if start + 2 * k > float(start + 2 * k) else 3.0)
        return total

    value, _ = ssagrad.value_and_grad(function, backend="native")(X, 2**53 + 1)
    assert value == pytest.approx(function(X, 2**53 + 1))


def test_a_gradient_that_is_constant_only_in_native_code():
    def function(a, x):
        y = x * a
        y *= X
        return a

    assert ssagrad.value_and_grad(function, backend="native")(0.5, np.ones(3)) == (0.5, 1.0)


@contextlib.contextmanager
def doubled(array, shift):
    array += shift
    try:
        yield shift * shift
    except KeyError:
        array *= 3
    finally:
        array *= 2


@pytest.mark.parametrize("fails", [False, True])
def test_a_generator_as_a_context_manager(fails, both_tiers):
    def function(x):
        y = x * x
        with doubled(y, x[0]) as square:
            y[1] = square * y[2]
            if fails:
                raise KeyError
        return y @ x

    check(function, X, order=2)


def accumulating(total):
    while True:
        try:
            total = total * (yield total)
        except KeyError:
            return total * total


def delegating(start):
    result = yield from accumulating(start)
    yield result * start


def test_yield_from_passes_on_what_is_sent_and_thrown():
    def function(x):
        generator = delegating(x[0])
        return next(generator) + generator.send(x[1]) + generator.send(x[2]) + generator.throw(KeyError())

    check(function, X, order=2)


def test_an_array_that_comes_back_out_of_an_opaque_object():
    def function(x):
        y, waiting = x * x, queue.SimpleQueue()
        waiting.put(y)
        same = waiting.get()
        same *= x
        return y @ x

    check(function, X)


@pytest.mark.parametrize("wrap", [memoryview, np.nditer])
def test_an_opaque_object_sees_an_array_become_active(wrap):
    def function(x):
        a = np.zeros(1)
        wrapped = wrap(a)
        a[0] = 2.0 * x
        return wrapped[0] + x

    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(function)(1.0)


def test_the_attributes_of_a_library_s_callable_are_read_afresh():
    wrapped = np.vectorize(math.sin)
    slope = ssagrad.grad(lambda x: wrapped.pyfunc(x))
    assert slope(0.0) == 1.0
    wrapped.pyfunc = math.cos
    assert slope(0.0) == 0.0


def test_an_opaque_object_may_not_write_to_an_array_that_it_kept():
    def function(x):
        y = x * x
        with contextlib.ExitStack() as stack:
            stack.callback(np.negative, y, y)
        return y @ x

    with pytest.raises(ssagrad.UnsupportedError, match="wrote to an array"):
        ssagrad.grad(function)(X)


def test_a_native_tape_is_read_back_in_order():
    def function(a, count):
        b = np.ones(a.shape)
        for k in reversed(range(count)):
            b *= np.cos(a[k % 2])
        return b.sum()

    check(function, np.linspace(0.1, 1.0, 14).reshape(2, 7), 3, backend="native")


def products_of_masks(x):
    mask = np.ones((3, 3), bool) & (x > 0)
    return np.sum(x * (mask @ mask))


def ravel_that_copies(x):
    by_columns = np.outer(np.arange(3.0), np.arange(1.0, 6.0)).T * 1.0
    flat = by_columns.ravel()
    flat[1] = 9.0
    return np.sum(by_columns[:3] * x)


def rounding_an_integer(x):
    return np.sum(x) * round(len(x) + 14, -1)


def large_integer_or_float(x):
    t = 1
    for k in range(len(x) + 37):
        t = t * 3 if k < 100 else t * x[0]
    return np.sum(x) * (t % 7)


def extreme_integers(x):
    odd, least = np.full(len(x), 2**53 + 1), len(x) - 3 - 2**63
    is_largest = np.min(np.full(len(x) + 3, 2**63 - 1)) == 2**63 - 1
    return np.sum(x * (np.floor(odd) % 2)) * (1 + is_largest) * (1 + (abs(least) > 0))


@pytest.mark.parametrize(
    "function", [products_of_masks, ravel_that_copies, rounding_an_integer, large_integer_or_float, extreme_integers]
)
def test_native_code_means_what_numpy_does(function):
    value, gradient = ssagrad.value_and_grad(function, backend="native")(X)
    assert value == pytest.approx(function(X)) and gradient @ X == pytest.approx(value)


def test_native_code_honours_the_caller_s_error_state():
    slope = ssagrad.grad(lambda x: np.sum(np.log(x)), backend="native")
    slope(X)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        slope(X - X[0])


def test_keywords_from_strings_stay_text_and_may_not_repeat(both_tiers, capsys):
    def function(x, options):
        print("{a-b}".format(**{"a-b": x, "a=print('run'), b": x}))
        return max(x, 0.0, key=None, **options) * getattr(HOLDER, "\u00b5")

    assert ssagrad.grad(function)(2.0, {}) == 2.0 and capsys.readouterr().out == "2.0\n"
    with pytest.raises(TypeError, match="multiple values"):
        ssagrad.grad(function)(2.0, {"key": abs})


def raveled_twice(x):
    grid = np.ones((3, 3))
    before = grid.T.ravel()[:3] @ x
    grid += 1.0
    return before + grid.T.ravel()[:3] @ x


def raveled_in_a_loop(x):
    grid, total = np.ones((3, 3)), 0.0
    for _ in range(len(x)):
        total += np.sin(grid[:, 0].ravel() @ x)
        grid += 1.0
    return total


def raveled_before_a_write(x):
    total = 0.0
    for k in range(len(x)):
        grid = np.full((3, 3), k + 1.0)
        copied = grid.T.reshape(-1)
        grid[0, 0] = 5.0
        total += np.sin(copied[:3] @ x)
    return total


def outer_products_around_a_write(x):
    grid = np.ones((3, 3))
    for _ in (0, 1):
        grid += np.tanh(np.outer(grid[:, -1], grid[0]))
    return np.sum(grid * x)


@pytest.mark.parametrize(
    "function", [raveled_twice, raveled_in_a_loop, raveled_before_a_write, outer_products_around_a_write]
)
def test_a_reshape_that_copies_reads_its_array_at_that_moment(function):
    check(function, X)


def row_from_column(a, row, column):
    a = np.sin(a)
    for _ in range(3):
        a[row] = a[:, column]
        a[0, :2] = a[0, ::2]
        a *= np.cos(a)
    return np.sum(a * a[::-1])


@pytest.mark.parametrize("backend", ["python", "native"])
def test_vectors_that_cross_in_memory(backend, both_tiers):
    a = np.random.default_rng(0).random((4, 4))
    derived = ssagrad.value_and_grad(row_from_column, backend=backend)
    for row, column in [(1, 1), (1, 0), (2, 1)]:
        value, gradient = derived(a, row, column)
        assert value == pytest.approx(row_from_column(a, row, column))
        ahead, behind = (row_from_column(a * (1 + step), row, column) for step in (1e-6, -1e-6))
        assert np.sum(gradient * a) == pytest.approx((ahead - behind) / 2e-6)
    with pytest.raises(ssagrad.UnsupportedError, match="copy"):
        derived(a, 1, 2)


def last_row_after_a_taping_loop(x):
    table, row, pair = np.ones((3, len(x))), 2.0 * x, (x[0], x[1])
    for k in range(3):
        count = 0
        while count < 2 and k % 2 == 0:
            count += 1
            for row in table:
                pair = pair[::-1]
    row[1] *= 0.5
    table.ravel()[0] = 2.0
    return np.sum(table * x) * pair[0]


def test_a_constant_view_that_leaves_a_typed_loop_is_still_a_view():
    check(last_row_after_a_taping_loop, np.array([0.3, 0.5, 0.9]))


def read_in_memory_order(a):
    flipped = mixed = a
    for _ in range(2):
        a, flipped, mixed = np.sin(a), np.cos(a.T), a + a.copy()
    a.ravel()[-1] = 5.0  # which is lost, if that is a copy
    return sum(np.ravel(each, order="K") for each in (a, flipped, mixed)) @ np.arange(a.size)


@pytest.mark.parametrize("backend", ["python", "native"])
def test_a_typed_loop_keeps_the_order_of_its_arrays(backend):
    for order in "CF":
        a = np.random.default_rng(0).random((6, 5)).copy(order)
        value, slopes = ssagrad.value_and_grad(read_in_memory_order, backend=backend)(a)
        ahead, behind = (read_in_memory_order(a * (1 + step)) for step in (1e-6, -1e-6))
        assert (value, np.sum(slopes * a)) == pytest.approx((read_in_memory_order(a), (ahead - behind) / 2e-6))


@pytest.mark.parametrize(
    "refused",
    [
        lambda a: row_from_column(a, 1, 2),
        lambda a: np.random.default_rng(0).shuffle(a),
    ],
    ids=["garbled", "opaque-write"],
)
def test_a_handler_cannot_hide_a_refusal(refused, both_tiers):
    def careless(a):
        try:
            total = refused(a) or 0.0
        except Exception:
            total = 0.0
        return total + a[0, 1]

    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(careless, backend="python")(np.random.default_rng(0).random((4, 4)))


def trips_until_done(x, k):
    done = k > 1
    for k in range(4):
        if done:
            break
        done = x * k > 1.0
    return x * k


@pytest.mark.parametrize("backend", ["python", "native"])
def test_a_loop_stops_on_the_old_value_of_a_flag_that_it_sets(backend):
    assert ssagrad.value_and_grad(trips_until_done, backend=backend)(0.75, 0) == (2.25, 3.0)
