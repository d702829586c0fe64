"""Library calls inside a loop keep it native, with NumPy's values and the slopes of finite differences."""

import math

import numpy as np
import pytest
import scipy.linalg as la
import scipy.special as sp

import ssagrad
from tests.native.test_kernels import assert_stays_native, native_functions

GRID, BARS = np.linspace(0.0, 1.2, 7), [(0, 1), (1, 2), (2, 4)]


def grids(m, v, i):
    spaced = np.linspace(0, 1, len(v)) + np.arange(0.1, 0.1 * len(v) + 0.05, 0.1) + np.arange(len(v), 0, -1)
    return spaced * v, np.r_[v, 1.0], np.triu(m, i), np.take(v, [0, 2]), v[BARS[i][1]], np.meshgrid(v, v[:2])[1]


def searches(m, v, i):
    counts = np.count_nonzero(v > 0.5) + np.searchsorted(GRID, GRID[i], side="right") + np.searchsorted(GRID, GRID[i])
    nearness = math.isclose(v[0], v[i]) + 2 * np.allclose(v, v[i], atol=0.2 * i)
    places = np.argmax(m, axis=0) + np.argmin(np.floor(2 * m), -1) + m.argmax()
    return np.interp(v, GRID, GRID**2), np.interp(0.45, GRID[:6], v), (counts + nearness + places) * v


def products(m, v, i):
    sums = np.einsum("ij,i->j", m, v), np.einsum("ij,ij->", m, m), np.einsum("ji,kj->ki", m[:, :5], m[:2])
    return np.prod(v), np.cumprod(m, 1), np.cross(m[:, :3], v[3:]), np.einsum("ij,ik->kij", m, m[:, :2]), *sums


def labelled(m, v, i):
    return (m - np.take_along_axis(m, (np.arange(len(m)) * i % 3)[:, None], axis=1),)


def bands(m, v, i):
    off = np.diag(v[1:], 1) + np.diag(v[:-2] ** 2, -2)
    return off, np.diag(m, 2), np.diagonal(m[:3], -1), np.diagonal(m[:, :4], 1, 1, 0), np.trace(m, 9) + np.trace(m, -1)


def margins(m, v, i):
    padded = np.pad(m, 1, mode="edge"), np.pad(v, (8, 2), mode="reflect"), np.pad(v, 7, mode="symmetric")
    return *padded, np.convolve(v[:4], v, mode="same"), np.convolve(v, v[:3], mode="valid")


def masks(m, v, i):
    w, high = v.copy(), v > 0.3 * i + 0.4
    w[high] = np.sqrt(w[high])
    w[~high] += 2 * v[~high]
    w[np.array([0, i, 0])] = v[:3] ** 2
    return w, m[m > 0.7 + 0.15 * i], m[high, 1:3], m[:, high]


def special(m, v, i):
    pointwise = sp.expit(v) + sp.erf(v) + sp.gammaln(v) + sp.ndtr(v) + sp.xlogy(v, v) + np.reciprocal(v)
    steps = np.fmax(v, 0.5) + np.fmin(0.5, v) ** 2 + np.heaviside(v - 0.5, 0.5)
    return pointwise, steps, sp.logsumexp(m, axis=0), sp.logsumexp(v), sp.softmax(m, 1)


def factors(m, v, i):
    lu = la.lu_factor(m[::-1] + 2 * np.eye(len(m))[::-1])
    return la.lu_solve(lu, v), lu[0]


@pytest.mark.parametrize(
    "parts",
    [grids, searches, products, labelled, bands, margins, masks, special, factors],
    ids=lambda each: each.__name__,
)
def test_loop_stays_native(parts, monkeypatch):
    def f(m, n):
        total = 0.0
        for i in range(n):
            for part in parts(m, m[i] * 1.1, i):
                flat = np.ravel(part)
                total += np.sum(np.sin(flat + np.arange(len(flat))))
        return total

    m = np.random.default_rng(0).uniform(0.1, 1.0, (6, 6))
    nudges = 1e-6 * np.eye(m.size).reshape(-1, *m.shape)
    slopes = np.reshape([(f(m + nudge, 3) - f(m - nudge, 3)) / 2e-6 for nudge in nudges], m.shape)
    derived = ssagrad.value_and_grad(f, backend="native")
    np.testing.assert_allclose(gradient := derived(m, 3)[1], slopes, rtol=1e-5, atol=1e-6)
    assert_stays_native(derived, (m, 3), (f(m, 3), gradient), monkeypatch)


def test_unusual_values_are_left_to_python():
    def f(x, keys):
        return x[np.argmax(keys)] + np.exp(sp.logsumexp(x - np.isnan(keys[1]) * 1e308 * 10.0))

    derived, x = ssagrad.value_and_grad(f, backend="native"), np.zeros(5)
    assert derived(x, np.arange(5.0))[1].tolist() == pytest.approx([1, 1, 1, 1, 2]) and native_functions(derived)
    with np.errstate(all="ignore"):
        value, gradient = derived(x + 3.0, np.array([0.0, np.nan, 9.0, 0.0, 0.0]))
    assert value == 3.0 and gradient.tolist() == [0, 1, 0, 0, 0]


def test_a_cholesky_factor_of_several_blocks(monkeypatch):
    def log_determinant(a):
        return 2 * np.sum(np.log(np.diag(np.linalg.cholesky(a))))

    a = np.cov(np.random.default_rng(0).standard_normal((210, 900)))
    inverse = np.linalg.inv(a)
    expected = np.linalg.slogdet(a)[1], np.tril(inverse) + np.tril(inverse, -1)
    assert_stays_native(ssagrad.value_and_grad(log_determinant, backend="native"), (a,), expected, monkeypatch)
