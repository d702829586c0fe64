"""A short run of the fuzzer on fixed seeds, and tests of the fuzzer itself."""

from collections import Counter

import pytest

from tests.fuzz.campaign import failures, smallest
from tests.fuzz.generate import generate
from tests.fuzz.judge import judge

RUNS = [
    ("loops", "python", range(31), "typed"),
    ("numeric", "python", range(31), "typed"),
    ("everything", "python", range(30), "clean"),
    ("bets", "python", range(30), "typed"),
    ("numeric", "erased", range(10, 25), "clean"),
    ("everything", "erased", range(25, 42), "clean"),
    ("loops", "native", [0, 1, 5], "native"),
]
WRONG_RULE = """
import ssagrad
def crooked(z):
    return 2.0 * z
ssagrad.rrule(crooked)(lambda z: (2.0 * z, lambda dy: (3.0 * dy,)))
def f(a, b, u, v, A, k):
    c = 0.0
    for k in range(3):
        u[0] = np.sin(u[1] * b)
        if k > 0:
            c += np.cos(b) * crooked(a)
    return c + b
"""


@pytest.mark.parametrize(("profile", "backend", "seeds", "expected"), RUNS)
def test_random_programs(profile, backend, seeds, expected):
    tally = Counter()
    reports = list(failures(seeds, profile, backend, tally, attempts=20))
    assert not reports, "\n".join(reports)
    assert tally[expected] > len(seeds) / 3, tally


def test_a_seed_decides_the_program():
    assert generate(1, "everything") == generate(1, "everything") != generate(2, "everything")


def test_a_wrong_derivative_is_caught_and_shrunk():
    source = generate(0, "loops").replace("def f(", "def unused(") + WRONG_RULE
    failure = judge(source, 0, [("grad", "erased")])
    assert failure.kind == "derivative"
    small, _ = smallest(source, 0, failure, 100)
    function = small[small.index("def f(") :]
    assert "crooked(a)" in function and "for" not in function and "if" not in function
