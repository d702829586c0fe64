"""Functions and derivatives inside Numba, PyTorch and JAX."""

import sys

import numba
import numpy as np
import pytest
from scipy import special

import ssagrad

X = np.array([0.3, 1.2, 2.0])


def simulate(x, rate, steps=3):
    state = x.copy()
    for _ in range(steps):
        for i in range(len(x)):
            state[i] += rate * np.sin(state[i - 1])
    return np.sum(state * state)


def in_place(p, n):
    p["x"] *= p["scale"]
    return {"power": p["x"] ** n, "total": np.sum(p["x"])}


@pytest.mark.filterwarnings("error")
def test_jitted_code_calls_the_kernel_for_any_size_and_layout(monkeypatch):
    derived = ssagrad.value_and_grad(simulate, (0, 1))
    jitted, points = ssagrad.to_numba(derived, (X, 0.1)), [X, np.linspace(0, 1, 40)[::2]]
    expected = [derived(x, 1.0) for x in points]
    monkeypatch.setattr(type(derived), "__call__", None)  # so that Python cannot help
    caller = numba.njit(lambda x: jitted(x, 1))
    for x, (value, gradients) in zip(points, expected):
        found, found_gradients = caller(x)
        np.testing.assert_allclose(np.hstack([found, *found_gradients]), np.hstack([value, *gradients]))
    with pytest.raises(numba.TypingError, match="example of type array"):
        jitted(X.astype(np.float32), 1.0)


@pytest.mark.filterwarnings("error::numba.NumbaPerformanceWarning")
def test_a_kernel_that_gives_up_turns_to_python():
    jitted = ssagrad.to_numba(ssagrad.grad(lambda x, k: x[k] * np.sqrt(x[0]) * x[1]), (X, 2))
    assert jitted(np.array([0.0, 0.0, 1.0]), 2).tolist() == [0, 0, 0]
    with pytest.raises(IndexError):
        jitted(X, 7)
    with pytest.raises(numba.TypingError, match="`k`"):
        jitted(X, 1.5)


@pytest.mark.filterwarnings("error")
def test_jitted_code_reaches_lapack(monkeypatch):
    derived, a = ssagrad.grad(lambda a: np.sum(np.linalg.solve(a, a @ a + 1.0))), np.eye(3) + 0.1
    jitted, expected = ssagrad.to_numba(derived, (a,)), derived(a)
    monkeypatch.setattr(type(derived), "__call__", None)  # so that Python cannot help
    np.testing.assert_allclose(jitted(a), expected)


def test_a_derivative_without_a_native_form_warns_and_works():
    with pytest.warns(numba.NumbaPerformanceWarning, match="through Python"):
        jitted = ssagrad.to_numba(ssagrad.grad(lambda x: np.sum(special.j0(x))), (X,))
    np.testing.assert_allclose(numba.njit(lambda x: jitted(x))(X), -special.j1(X))


def test_torch_takes_structures_counts_and_writes():
    torch = pytest.importorskip("torch")
    x, scale = torch.tensor(X, dtype=torch.float32, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    result = ssagrad.to_torch(in_place)({"x": x, "scale": scale}, n=2)
    (result["power"].sum() + result["total"]).backward()
    np.testing.assert_allclose(x.detach(), X, rtol=1e-6)
    np.testing.assert_allclose(x.grad, 8 * X + 2, rtol=1e-5)
    np.testing.assert_allclose(scale.grad, np.sum(4 * X * X + X), rtol=1e-5)


def test_torch_agrees_on_complex_numbers_and_refuses_second_derivatives():
    torch = pytest.importorskip("torch")
    z, layer = torch.tensor(X + 1j, requires_grad=True), ssagrad.to_torch(lambda z, c: np.conj(z) * np.exp(c * z))
    assert torch.autograd.gradcheck(layer, (z, torch.tensor(X)))
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(layer(z, 1.0).real.sum(), z, create_graph=True)


def test_jax_jits_and_maps():
    jax = pytest.importorskip("jax")
    layer, batch = ssagrad.to_jax(simulate), np.stack([X, 2 * X])
    found = jax.jit(jax.vmap(jax.grad(lambda x, rate: layer(x, rate, steps=2)), (0, None)))(batch, 0.1)
    np.testing.assert_allclose(found, [ssagrad.grad(simulate)(x, 0.1, 2) for x in batch], rtol=1e-4)


def test_jax_takes_structures_and_its_own_complex_convention():
    jax = pytest.importorskip("jax")
    found = jax.grad(lambda p: ssagrad.to_jax(in_place)(p, 2)["power"].sum())({"x": X, "scale": 2.0})
    np.testing.assert_allclose(found["x"], 8 * X, rtol=1e-5)
    layer = ssagrad.to_jax(lambda z: z * z * np.conj(z), result=jax.ShapeDtypeStruct((), complex))
    found, expected = (jax.grad(lambda z: f(z).imag)(1 + 2j) for f in (layer, lambda z: z * z * z.conj()))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"ssagrad\[torch\]"):
        ssagrad.to_torch(simulate)


@pytest.mark.filterwarnings("error")
def test_jitted_code_takes_short_indices():
    picks = np.array([2, 2, 0], np.int32)
    jitted = ssagrad.to_numba(ssagrad.grad(lambda x, picks: np.sum(x[picks])), (X, picks))
    assert jitted(X, picks).tolist() == [1, 0, 2]
