"""Loops run as machine code, and hand over to Python only where Python would behave differently."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ssagrad
from benchmarks.workloads import ARRAYS, LOOPS
from ssagrad.native.driver import NativeFunction
from ssagrad.runtime import workspace
from tests.native.tiers import native_as_a_whole
from tests.oracle import check


def native_functions(derived):
    """What runs each of the specialisations of a derivative, where that is native."""
    runners = [getattr(entry.kernel.run, "__self__", None) for entry in derived.entries if hasattr(entry, "kernel")]
    return [runner for runner in runners if isinstance(runner, NativeFunction)]


def assert_stays_native(derived, args, want, monkeypatch):
    derived(*args)
    native = native_functions(derived)[-1]
    monkeypatch.setattr(native, "fallback", lambda *_: pytest.fail("the kernel handed over to Python"))
    for got, expected in zip(derived(*args), want, strict=True):
        assert_allclose(got, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("workload", LOOPS, ids=lambda workload: workload.__name__)
def test_loop_workload_is_one_native_kernel(workload, monkeypatch):
    make_args, size, _ = LOOPS[workload]
    want = ssagrad.value_and_grad(workload, backend="python")(*make_args(size))
    assert_stays_native(ssagrad.value_and_grad(workload, backend="native"), make_args(size), want, monkeypatch)


@pytest.mark.parametrize("workload", ARRAYS, ids=lambda workload: workload.__name__)
def test_array_workload_calls_nothing_back(workload):
    make_args, size, _ = ARRAYS[workload]
    report = ssagrad.inspect(workload, make_args(size), stage="report")
    assert report.startswith(f"{workload.__name__}: native") and "in Python" not in report


def scratch_words(derivative, args, monkeypatch):
    """How much of its lent memory a kernel writes."""
    memory = np.full(1 << 20, 123.456)
    monkeypatch.setattr(workspace, "SPARE", [memory])
    derivative(*args)
    return np.count_nonzero(memory != 123.456)


def test_what_fused_loops_pass_on_needs_no_memory(monkeypatch):
    def energy(field):
        scaled = np.empty_like(field)
        scaled[:] = np.exp(field)
        scaled *= field
        return np.sum(scaled * scaled)

    field = np.linspace(-1.0, 1.0, 1000)
    slope = ssagrad.grad(energy, backend="native")
    assert scratch_words(slope, [field], monkeypatch) < len(field)
    assert_allclose(slope(field), 2 * np.exp(2 * field) * field * (1 + field), atol=1e-14)


@pytest.mark.parametrize("name", ["recurrence", "heat", "lennard_jones"])
def test_no_tape_grows_with_the_steps_or_the_pairs(name, monkeypatch):
    workload, (make_args, size, _) = next(pair for pair in LOOPS.items() if pair[0].__name__ == name)

    def words_written(*args):
        return scratch_words(ssagrad.grad(workload, backend="native"), args, monkeypatch)

    few = make_args(size)
    words_written(*few)
    if name == "lennard_jones":
        assert words_written(*make_args(200)) <= 3 * 200
    else:
        assert words_written(few[0], 10 * few[1]) == words_written(*few)


def test_a_growing_list_does_not_keep_the_temporaries_of_its_loop(monkeypatch):
    def f(x, steps):
        sizes = []
        for k in range(steps):
            x = np.cumsum(x) / np.sum(x)
            if x[0] < 2.0:
                sizes.append(np.sum(x))
        return np.sum(np.array(sizes))

    x = np.linspace(1.0, 2.0, 500)
    with native_as_a_whole():
        assert ssagrad.jvp(f, (x, 300), (x, None), backend="native") == pytest.approx((f(x, 300), 0.0), abs=1e-8)
    assert scratch_words(partial(ssagrad.jvp, backend="native"), (f, (x, 300), (x, None)), monkeypatch) < 60 * len(x)


def test_closures_methods_and_attributes_stay_native(monkeypatch):
    class Decay:
        def __init__(self, rate):
            self.rate = rate

        def step(self, x):
            return x * self.rate

    def repeat(step, n):
        x = 1.0
        for _ in range(n):
            x = step(x)
        return x

    def f(rate, n):
        decay = Decay(rate)
        return repeat(lambda x: rate * decay.step(x), n)

    assert_stays_native(ssagrad.value_and_grad(f, backend="native"), (2.0, 3), (64.0, 192.0), monkeypatch)


def test_auto_compiles_only_once_the_work_repays_it():
    def f(x, n):
        r = 0.0
        for _ in range(n):
            r = 0.5 * r + x
        return r

    slope = ssagrad.grad(f)
    assert slope(1.0, 2) == 1.5 and not native_functions(slope)
    assert slope(1.0, 10_000_000) == 2.0 and native_functions(slope)


def guarded(x, n, divisor, shift, other):
    total = 0.0
    for i in range(n):
        total += x[i] * (1.0 / divisor) + math.log(shift + i) + np.sum(x * other)
    return total


VALID = {"n": 3, "divisor": 2.0, "shift": 1.0, "other": np.ones(3)}


@pytest.mark.parametrize(
    "change, error",
    [
        ({"n": 4}, IndexError),
        ({"divisor": 0.0}, ZeroDivisionError),
        ({"shift": -1.0}, ValueError),
        ({"other": np.ones(2)}, ValueError),
    ],
)
def test_failed_check_raises_pythons_own_error(change, error):
    slope, x = ssagrad.grad(guarded, backend="native"), np.ones(3)
    assert_allclose(slope(x, **VALID), 3.5)
    assert native_functions(slope)
    with pytest.raises(error) as plain:
        guarded(x, **VALID | change)
    with pytest.raises(error) as derived:
        slope(x, **VALID | change)
    assert str(derived.value) == str(plain.value)


def test_sums_grow_past_64_bits():
    def fibonacci(x, n):
        last, before = 1, 0
        for _ in range(n):
            last, before = last + before, last
        return x * last

    slope = ssagrad.grad(fibonacci, backend="native")
    assert slope(1.0, 10) == 89 and native_functions(slope)
    assert slope(1.0, 100) == float(fibonacci(1, 100))


def test_integers_grow_past_64_bits():
    def f(x, n):
        count = 1
        for _ in range(n):
            count *= 3
        return x * count

    slope = ssagrad.grad(f, backend="native")
    assert slope(1.0, 4) == 81.0 and native_functions(slope)
    assert slope(1.0, 50) == float(3**50)


def test_index_arrays_inside_a_tuple_are_taped_by_value(monkeypatch):
    def f(m, order, n):
        total = 0.0
        for i in range(n):
            order = (order * 3 + 1) % len(m)
            total += np.sum(m[(order + 1) % len(m), i] ** 2)
        return total

    args = np.arange(21.0).reshape(7, 3), np.array([0, 0, 1, 5, 2]), 3
    expected, order = np.zeros((7, 3)), args[1]
    for i in range(3):
        order = (order * 3 + 1) % 7
        np.add.at(expected, ((order + 1) % 7, i), 2 * args[0][(order + 1) % 7, i])
    assert_stays_native(ssagrad.value_and_grad(f, backend="native"), args, (f(*args), expected), monkeypatch)


def test_array_filled_in_a_loop_can_be_reshaped_there(monkeypatch):
    def f(x, n):
        total = 0.0
        for i in range(n):
            total += np.sum(np.concatenate([x, i * x]).reshape(2, -1) ** 2)
        return total

    x = np.arange(5.0)
    assert_stays_native(ssagrad.value_and_grad(f, backend="native"), (x, 3), (f(x, 3), 16 * x), monkeypatch)


def particles(state):
    for _ in range(20):
        position, velocity = state[: len(state) // 2].reshape(-1, 3), state[len(state) // 2 :].reshape(-1, 3)
        velocity -= 0.1 * np.sin(position - position.mean(axis=0))
        state[: len(state) // 2] += 0.1 * state[len(state) // 2 :]
    return np.sum(position * velocity)


def every_other(state):
    grid = state[::-2].reshape(3, -1)
    for k in range(len(state) // 6):
        grid[:, k] *= np.cos(grid[::-1, k - 1])
        state[k] += grid[1, 1]
    return np.sum(np.sin(state)) + grid[0] @ grid[2]


def flattened_each_step(state):
    field, weights = np.outer(state[:5], state[5:11]), np.cos(np.outer(state, state)) / 30
    for _ in range(len(state)):
        field[...] = np.tanh(weights @ field.T.ravel()).reshape(5, 6) + field.ravel()[::-1].reshape(5, 6) / 2
        field[0] *= np.cos(field.ravel() @ state / 40)
    return np.sum(field**2)


@pytest.mark.parametrize("function", [particles, every_other, flattened_each_step])
def test_reshaping_an_array_that_is_written(function):
    state = np.linspace(0.1, 2.0, 30)
    check(function, state)
    with native_as_a_whole():
        ssagrad.grad(function, backend="native")(state.copy())
    check(function, state, backend="native")


def spray(x, depth):
    if depth == 0:
        return x[0]
    y, total = 0.9 * x, 0.0
    y[1] = y[0] * y[2]
    for i in range(2):
        total += spray(y, depth - 1) * np.cumsum(x)[i]
    return total + y[1] * y[1]


def test_a_loop_keeps_what_a_recursive_call_in_it_has_taped():
    with native_as_a_whole():
        slopes = ssagrad.grad(lambda x, depth: spray(x, depth), backend="native")(x := np.linspace(0.2, 1, 40), 3)
    assert slopes == pytest.approx([spray(x + 1e-20j * unit, 3).imag / 1e-20 for unit in np.eye(40)])


def test_the_sign_of_a_negative_zero_is_a_positive_one():
    with native_as_a_whole():
        slopes = ssagrad.grad(lambda x: x @ np.copysign(1.0, np.sign(x)), backend="native")(np.full(6, -0.0))
    assert slopes.tolist() == [1.0] * 6


def test_cube_roots_are_exact():
    with native_as_a_whole():
        total = ssagrad.grad(lambda x, a: x * np.sum(np.floor(np.cbrt(a))), backend="native")
        assert total(1.0, np.arange(1.0, 41) ** 3) == np.sum(np.floor(np.cbrt(np.arange(1.0, 41) ** 3)))


def test_a_garbled_assignment_is_refused_through_a_reshape_too():
    def f(a):
        b = 2.0 * a
        b[0] = b.T.ravel()[:7]
        return np.sum(b * b)

    with pytest.raises(ssagrad.UnsupportedError, match="overwrite part of the right side"):
        ssagrad.grad(f, backend="native")(np.ones((5, 7), order="F"))


def test_a_product_that_a_loop_carries_outlives_its_trip():
    def growth(rates):
        matrix = np.zeros((6, 6))
        matrix[0, 2:] = 1.2
        for k in range(5):
            matrix[k + 1, k] = rates[k]
        return np.log(np.linalg.matrix_power(matrix, 7) @ np.ones(6)).sum()

    check(growth, np.linspace(0.5, 0.9, 6), backend="native")
