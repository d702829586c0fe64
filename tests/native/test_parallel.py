"""Long array operations run in chunks, and stencils as gathers."""

import multiprocessing
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ssagrad
from ssagrad.runtime import workspace
from tests.native.tiers import native_as_a_whole
from tests.oracle import check

RNG = np.random.default_rng(0)
ARGS = RNG.normal(size=(6, 5)), RNG.normal(size=(40_000, 5)), RNG.integers(6, size=40_000)


def scores(centres, points, labels):
    closeness = np.exp(-np.sum((points[:, None] - centres) ** 2, axis=2))
    return np.max(np.tanh(closeness)) + np.sum(np.log1p(closeness)) + np.sum(np.sin(centres[labels] * points))


SLOPE = ssagrad.grad(scores, backend="native")


def test_chunks_give_the_same_bits_on_any_number_of_threads(monkeypatch):
    assert "@in_chunks" in ssagrad.inspect(scores, ARGS, stage="native")
    with native_as_a_whole():
        first = SLOPE(*ARGS)
    assert_allclose(first, ssagrad.grad(scores, backend="python")(*ARGS), rtol=1e-10)
    table = workspace.routine_addresses()
    usual = table[workspace.CORES]
    try:
        for table[workspace.CORES] in (1, 7):
            assert_array_equal(SLOPE(*ARGS), first)
    finally:
        table[workspace.CORES] = usual


def test_an_exported_module_uses_threads_too(tmp_path):
    path = tmp_path / "exported.py"
    path.write_text(text := ssagrad.export(scores, ARGS, backend="native"))
    assert "@in_chunks" in text
    module = runpy.run_path(str(path))
    assert_allclose(module["grad_scores"](*ARGS), ssagrad.grad(scores, backend="python")(*ARGS), rtol=1e-10)


def slope(scale):
    return SLOPE(ARGS[0] * scale, *ARGS[1:])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_kernels_are_safe_under_threads_and_fork():
    scales = [0.5, 1.0, 1.5, 2.0]
    want = list(map(slope, scales))
    with ThreadPoolExecutor(4) as threads, multiprocessing.get_context("fork").Pool(2) as processes:
        assert_array_equal(list(threads.map(slope, scales)), want)
        assert_array_equal(processes.map(slope, scales), want)


def test_a_failed_check_in_a_chunk_is_python_s_error():
    with pytest.raises(IndexError):
        SLOPE(*ARGS[:2], np.append(ARGS[2][1:], 6))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_matrix_times_vectors(order):
    def function(w, a):
        return np.sum(np.sin(a @ w) @ a * w[::-1]) + np.sum(a.T @ np.cos(w[None] @ a.T).T)

    args = ARGS[0][0], np.array(ARGS[1], order=order)
    assert "fortran" in ssagrad.inspect(function, args, stage="native")
    assert_allclose(*(ssagrad.grad(function, backend=backend)(*args) for backend in ("native", "python")))


def spreading(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-2] += 0.1 * np.sin(u[2:, 1:-2] + u[:-2, 1:-2] + u[1:-1, 3:] + u[1:-1, :-3] - 4 * u[1:-1, 1:-2])
    return np.sum(u * u)


@pytest.mark.parametrize("shape", [(7, 9), (3, 4), (2, 6)])
def test_a_stencil(shape):
    u = RNG.normal(size=shape)
    assert_allclose(*(ssagrad.grad(spreading, backend=backend)(u.copy(), 3) for backend in ("native", "python")))
    check(spreading, u, 3)
