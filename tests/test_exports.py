"""Exported modules in situations that the sample programs do not bring about."""

import math
import runpy

import numba
import numpy as np
import pytest
from scipy import integrate

import ssagrad

WEIGHTS = [1.0, 2.0]


@pytest.fixture
def exported(tmp_path):
    def load(function, *args, **options):
        (path := tmp_path / "written.py").write_text(ssagrad.export(function, args, **options), encoding="utf-8")
        return runpy.run_path(str(path))[f"grad_{function.__name__}"]

    return load


def make_opaque():
    def opaque():
        class Unused: ...

        return sum([WEIGHTS for WEIGHTS in WEIGHTS])

    return opaque


OPAQUE = make_opaque()


def weighted(x):
    return x * OPAQUE()


def test_a_comprehension_may_shadow_the_global_that_it_runs_over(exported):
    assert exported(weighted, 1.0)(2.0) == 3.0


def solved_if_positive(k):
    if k < 0:
        return k
    area = integrate.quad(lambda x: k * x, 0, 1)[0]
    return area + integrate.solve_ivp(lambda t, y: -k * y, (0, 1), [1.0]).y[0, -1]


def test_solvers_that_the_example_did_not_reach(exported):
    assert exported(solved_if_positive, -1.0)(1.0) == pytest.approx(0.5 - math.exp(-1), rel=1e-5)


def squares(x):
    total = 0.0
    for item in x:
        total += item * item
    return total


def test_python_takes_over_when_numba_is_turned_off(exported, monkeypatch):
    slopes = exported(squares, x := np.arange(9.0), backend="native")
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert slopes(x).tolist() == ssagrad.to_numba(ssagrad.grad(squares), (x,))(x).tolist() == (2 * x).tolist()


HISTORY = np.zeros(3)


def recorded(x):
    backwards = HISTORY[::-1]
    backwards[0] += 1.0
    return x * HISTORY[-1]


def test_a_global_that_is_written_through_a_view_is_not_frozen(exported):
    slope, before = exported(recorded, 1.0), HISTORY[-1]
    assert slope(1.0) == HISTORY[-1] == before + 1
