"""Functions of a matrix and matrix equations from `scipy.linalg`."""

from typing import Any

import numpy as np
import scipy.linalg

from ssagrad.rules.numpy.matrices import adjoint, as_floating, this_call
from ssagrad.rules.numpy.options import plain
from ssagrad.rules.registry import define, primitive


def exponential_slope(a: Any, direction: Any) -> Any:
    """The derivative of `expm` at each matrix of `a` along that of `direction`."""
    result = np.empty(a.shape, np.result_type(a, direction, 0.0))
    for index in np.ndindex(a.shape[:-2]) if a.size else ():
        result[index] = scipy.linalg.expm_frechet(a[index], direction[index], compute_expm=False, check_finite=False)
    return result


def pull_exponential_slope(d: Any, a: Any, direction: Any) -> Any:
    # The slope is the upper right block of expm([[a, direction], [0, a]]).
    n = a.shape[-1]
    block = np.zeros((*a.shape[:-2], 2 * n, 2 * n), np.result_type(a, direction, d))
    seed = np.zeros_like(block)
    block[..., :n, :n] = block[..., n:, n:] = a
    block[..., :n, n:], seed[..., :n, n:] = direction, d
    pulled = exponential_slope(block.mT, seed)
    return pulled[..., :n, :n] + pulled[..., n:, n:]


def exponential(a: Any) -> Any:
    return scipy.linalg.expm(a)


primitive(exponential, signature=lambda a: None, a=lambda d, a: exponential_slope(a.mT, d))
primitive(
    exponential_slope,
    signature=lambda a, direction: None,
    a=pull_exponential_slope,
    direction=lambda d, a: exponential_slope(a.mT, d),
)


@define(scipy.linalg.expm)
def expm(A: Any) -> Any:
    return exponential(A if np.ndim(A) >= 2 else np.reshape(A, (1, -1)))


def sylvester_of(a: Any, b: Any, q: Any, x: Any) -> Any:
    """The solution of `a @ x + x @ b = q`."""
    return x


def pull_sylvester(d: Any, a: Any, b: Any) -> Any:
    dtype = np.result_type(a, b, d)  # real Schur forms will not do for a complex right-hand side
    return scipy.linalg.solve_sylvester(a.T.astype(dtype), b.T.astype(dtype), d)


primitive(
    sylvester_of,
    signature=lambda a, b, q, x: None,
    a=lambda d, a, b, y: -pull_sylvester(d, a, b) @ y.T,
    b=lambda d, a, b, y: -y.T @ pull_sylvester(d, a, b),
    q=pull_sylvester,
)


@define(scipy.linalg.solve_sylvester)
def solve_sylvester(a: Any, b: Any, q: Any) -> Any:
    if not np.ndim(a) == np.ndim(b) == np.ndim(q) == 2:
        return this_call(scipy.linalg.solve_sylvester, a, b, q)
    return sylvester_of(as_floating(a), as_floating(b), q, plain(scipy.linalg.solve_sylvester, a, b, q))


@define(scipy.linalg.solve_continuous_lyapunov)
def solve_continuous_lyapunov(a: Any, q: Any) -> Any:
    if not np.ndim(a) == np.ndim(q) == 2:
        return this_call(scipy.linalg.solve_continuous_lyapunov, a, q)
    a = as_floating(a)
    return sylvester_of(a, adjoint(a), q, plain(scipy.linalg.solve_continuous_lyapunov, a, q))


def stein_of(a: Any, q: Any, x: Any) -> Any:
    """The solution of `x = a @ x @ adjoint(a) + q`."""
    return x


def pull_stein_right(d: Any, a: Any) -> Any:
    return scipy.linalg.solve_discrete_lyapunov(a.T.astype(np.result_type(a, d)), d)


def pull_stein_left(d: Any, a: Any, y: Any) -> Any:
    d_q = pull_stein_right(d, a)
    return d_q @ a.conj() @ y.T + (d_q.T @ a @ y).conj()


primitive(stein_of, signature=lambda a, q, x: None, a=pull_stein_left, q=pull_stein_right)


@define(scipy.linalg.solve_discrete_lyapunov)
def solve_discrete_lyapunov(a: Any, q: Any, method: str | None = None) -> Any:
    if not np.ndim(a) == np.ndim(q) == 2:
        return this_call(scipy.linalg.solve_discrete_lyapunov, a, q, method)
    return stein_of(as_floating(a), q, plain(scipy.linalg.solve_discrete_lyapunov, a, q, method))


def riccati_of(a: Any, b: Any, q: Any, r: Any, x: Any, discrete: bool) -> Any:
    """The cost matrix of the best feedback. Being the best, the gain can be held still for one derivative."""
    return x


def gain(a: Any, b: Any, r: Any, x: Any, discrete: bool) -> Any:
    return np.linalg.solve(r + b.T @ x @ b, b.T @ x @ a) if discrete else np.linalg.solve(r, b.T @ x)


def pull_state_cost(d: Any, a: Any, b: Any, r: Any, y: Any, discrete: bool) -> Any:
    closed_loop, d = a - b @ gain(a, b, r, y, discrete), 0.5 * (d + d.T)
    if discrete:
        return scipy.linalg.solve_discrete_lyapunov(closed_loop, d)
    return scipy.linalg.solve_continuous_lyapunov(closed_loop, -d)


def pull_control_cost(d: Any, a: Any, b: Any, r: Any, y: Any, discrete: bool) -> Any:
    k = gain(a, b, r, y, discrete)
    return k @ pull_state_cost(d, a, b, r, y, discrete) @ k.T


def pull_dynamics(d: Any, a: Any, b: Any, r: Any, y: Any, discrete: bool) -> Any:
    left = y @ (a - b @ gain(a, b, r, y, discrete)) if discrete else y
    return 2 * left @ pull_state_cost(d, a, b, r, y, discrete)


primitive(
    riccati_of,
    signature=lambda a, b, q, r, x, discrete: None,
    a=pull_dynamics,
    b=lambda d, a, b, r, y, discrete: -pull_dynamics(d, a, b, r, y, discrete) @ gain(a, b, r, y, discrete).T,
    q=pull_state_cost,
    r=pull_control_cost,
)


def define_riccati(solver: Any, discrete: bool) -> None:
    @define(solver)
    def solve_riccati(a: Any, b: Any, q: Any, r: Any, *, balanced: bool = True) -> Any:
        matrices = [np.asarray(matrix)[(None,) * (2 - np.ndim(matrix))] for matrix in (a, b, q, r)]
        x = plain(solver, a, b, q, r, balanced=balanced)
        if x.ndim != 2 or np.iscomplexobj(x):
            return this_call(solver, a, b, q, r, balanced=balanced)
        return riccati_of(matrices[0], matrices[1], matrices[2], matrices[3], x, discrete)


define_riccati(scipy.linalg.solve_continuous_are, discrete=False)
define_riccati(scipy.linalg.solve_discrete_are, discrete=True)


def square_root_of(a: Any, root: Any) -> Any:
    return root


primitive(square_root_of, signature=lambda a, root: None, a=lambda d, y: pull_sylvester(d, y, y))


@define(scipy.linalg.sqrtm)
def sqrtm(A: Any) -> Any:
    return square_root_of(A, plain(scipy.linalg.sqrtm, A)) if np.ndim(A) == 2 else this_call(scipy.linalg.sqrtm, A)
