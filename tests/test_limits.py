"""Programs at the stated limits work, and those beyond fall back or are refused clearly."""

import gc
import math
import subprocess
import sys
import textwrap
import tracemalloc

import numpy as np
import pytest

import ssagrad
from ssagrad import derived
from tests.fuzz.judge import load
from tests.specialize.test_bets import assert_gradient


def function_of(lines):
    return load("import math\nimport numpy as np\ndef f(x):\n" + textwrap.indent("\n".join(lines), "    ") + "\n").f


def long_function(count):
    return function_of(["y = x", *(f"y = math.sin(y) + {1 / (k + 2)} * x" for k in range(count)), "return y"])


def chain(count):
    arms = [f"elif max(x, 0.1 * {k}) * 2 < {k}:\n    y = math.sin(x) * {k}" for k in range(1, count)]
    return function_of(["if x < 0:\n    y = x", *arms, "else:\n    y = x * x", "return y"])


def early_returns(count):
    return function_of([*(f"if x * 2 < {k}:\n    return math.sin(x) * {k}" for k in range(count)), "return x * x"])


def nested_loops(depth):
    heads = [f"{'    ' * k}for i{k} in range(1 + int(x > {k + 0.5})):" for k in range(depth)]
    return function_of(["y = np.ones(2)", *heads, f"{'    ' * depth}y = np.sin(y * x)", "return y[0]"])


def steps_taken(function, x):
    """The calls that a first gradient makes, which unlike its time are the same on every run."""
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        ssagrad.grad(function, backend="python")(x)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("make", [long_function, chain, early_returns])
def test_compiling_is_linear_in_the_size(make):
    _, small, middle, large = (steps_taken(make(count), 1.3) for count in (2, 45, 65, 85))
    assert large - middle < 1.1 * (middle - small)


@pytest.mark.parametrize(
    ("make", "size"), [(long_function, 300), (chain, 200), (early_returns, 200), (nested_loops, 20)]
)
def test_a_large_function(make, size, both_tiers):
    function = make(size)
    for x in (1.3, 90.2) if make is not nested_loops else (1.3,):
        assert_gradient(function, x)


def test_deep_nesting_natively_and_exported():
    function = nested_loops(20)
    want = ssagrad.grad(function, backend="python")(1.3)
    assert ssagrad.grad(function, backend="native")(1.3) == pytest.approx(want)
    assert load(ssagrad.export(function, (1.3,))).grad_f(1.3) == pytest.approx(want)


def test_past_the_last_specialisation_calls_run_untyped():
    def function(x, *rest):
        return x * x * len(rest)

    slope = ssagrad.grad(function)
    assert [slope(1.0, *[0.0] * count) for count in range(30)] == [2.0 * count for count in range(30)]
    assert len(slope.entries) == derived.MOST_UNITS


def growth(action, repeats):
    for _ in range(200):
        action()
    tracemalloc.start()
    try:
        gc.collect()
        before = tracemalloc.get_traced_memory()[0]
        for _ in range(repeats):
            action()
        gc.collect()
        return tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()


def test_calls_and_closures_leak_nothing(both_tiers):
    def closure(data):
        return lambda x: np.sum(np.sin(x * data))

    assert growth(lambda: ssagrad.grad(closure(np.ones(100)), backend="python")(0.3), 1000) < 20_000


EXHAUSTING = """
import resource, sys
import numpy as np
import ssagrad

def f(x, steps):
    y = x * 1.0
    for _ in range(steps):
        y = np.sin(y * x)
    return y.sum()

slope, x = ssagrad.grad(f, backend=sys.argv[1]), np.ones(20_000)
slope(x, 2)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (300 << 20),) * 2)
try:
    slope(x, 100_000)
except MemoryError as error:
    print(error)
print(slope(x, 1)[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize("backend", ["python", "native"])
def test_a_tape_that_exhausts_memory_names_its_loop(backend, both_tiers, tmp_path):
    (script := tmp_path / "model.py").write_text(EXHAUSTING)
    printed = subprocess.run([sys.executable, script, backend], capture_output=True, text=True, check=True).stdout
    assert "model.py:8" in printed and "for _ in range(steps):" in printed and "checkpointed" in printed
    assert float(printed.split()[-1]) == pytest.approx(2 * math.cos(1))
