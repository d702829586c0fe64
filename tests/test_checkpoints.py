"""Recomputing in place of storing changes the memory that a gradient needs, and nothing else."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ssagrad
from ssagrad import grad, hvp

X = np.array([0.5, -1.2, 0.8])


def stir(x, steps):
    u = x.copy()
    for _ in steps:
        u += 0.1 * np.sin(u * x)
    return np.sum(u * u)


def stir_in_bounded_memory(x, count, snapshots):
    u = x.copy()
    for _ in ssagrad.checkpointed(range(count), snapshots=snapshots):
        u += 0.1 * np.sin(u * x)
    return np.sum(u * u)


@pytest.mark.parametrize("count, snapshots", [(0, None), (1, None), (23, None), (23, 1), (23, 3), (23, 50)])
def test_checkpointed_loop_changes_no_result(count, snapshots):
    assert stir_in_bounded_memory(X, count, snapshots) == stir(X, range(count))
    assert_allclose(grad(stir_in_bounded_memory)(X, count, snapshots), grad(stir)(X, range(count)))


def test_checkpointed_loop_to_second_order():
    assert_allclose(hvp(stir_in_bounded_memory)(X, X, 7, 2), hvp(stir)(X, X, range(7)))


def test_checkpointed_loop_keeps_few_states():
    x, slope = np.linspace(0.0, 1.0, 10_000), grad(stir_in_bounded_memory, backend="python")
    slope(x, 9, 5)
    tracemalloc.start()
    try:
        slope(x, 200, 5)
        assert tracemalloc.get_traced_memory()[1] < 60 * x.nbytes
    finally:
        tracemalloc.stop()


def test_checkpoint_repeats_neither_draws_nor_effects(capsys):
    def layer(x, rng):
        print("layer")
        return np.tanh(x * rng.normal(size=3))

    def network(x, layer, rng):
        return np.sum(layer(layer(x, rng), rng))

    plain, recomputed = np.random.default_rng(0), np.random.default_rng(0)
    assert_allclose(grad(network)(X, ssagrad.checkpoint(layer), recomputed), grad(network)(X, layer, plain))
    assert capsys.readouterr().out == "layer\n" * 4
    assert plain.random() == recomputed.random()


def test_checkpointed_loop_runs_natively_with_the_same_result():
    assert_allclose(grad(stir_in_bounded_memory, backend="native")(X, 300, 3), grad(stir)(X, range(300)), atol=1e-12)


def test_checkpointed_loop_sees_the_same_draws():
    def wander(x, rng, steps):
        for _ in steps:
            x = np.sin(x * rng.normal(size=3)) + x
        return np.sum(x)

    plain, recomputed = np.random.default_rng(0), np.random.default_rng(0)
    want = grad(wander)(X, plain, range(9))
    assert_allclose(grad(wander)(X, recomputed, ssagrad.checkpointed(range(9), snapshots=2)), want)
    assert plain.random() == recomputed.random()


def test_bad_schedule_names_its_cause():
    with pytest.raises(TypeError, match="takes a range"):
        ssagrad.checkpointed([1, 2])
    with pytest.raises(ValueError, match="at least 1"):
        ssagrad.checkpointed(range(3), snapshots=0)
