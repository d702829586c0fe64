"""The implicit function theorem: give a root the derivatives that keep its residual unchanged."""

from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant
from ssagrad.rules.solvers.probe import probes
from ssagrad.rules.solvers.results import detached
from ssagrad.runtime.drivers import vjp
from ssagrad.runtime.errors import UnsupportedError


def flat_residual(x: Any, residual: Any) -> Any:
    return 1.0 * np.ravel(residual(x))


def correction(inverse: Any, residual: Any, shape: tuple[int, ...]) -> Any:
    if not shape:
        return inverse[0] * np.ravel(residual)[0]
    return np.reshape(inverse * np.ravel(residual) if inverse.ndim == 1 else inverse @ np.ravel(residual), shape)


def invert_jacobian(program: Any, residual: Any, root: Any, tolerance: float) -> np.ndarray | None:
    """The inverse as a matrix, or as a vector if it is diagonal. None unless `root` is a real and simple root."""
    try:
        y, back = vjp(program, flat_residual, [detached(root), residual], (), (0,), reusable=True)
        if np.iscomplexobj(y) or np.iscomplexobj(root) or y.size != np.size(root):
            return None
        diagonal, weights = np.ravel(back(np.ones(y.size))[0]), np.random.default_rng(0).uniform(1, 2, y.size)
        if y.size == 1 or np.allclose(np.ravel(back(weights)[0]), weights * diagonal, rtol=1e-13, atol=0):
            inverse = 1.0 / diagonal
        else:
            jacobian = np.array([np.ravel(back(seed)[0]) for seed in np.eye(y.size)])
            inverse = np.linalg.inv(jacobian)
            balanced = jacobian / np.max(np.abs(jacobian), axis=1, keepdims=True)
            if np.linalg.cond(balanced / np.max(np.abs(balanced), axis=0), 1) > 1e14:
                return None
    except (UnsupportedError, np.linalg.LinAlgError):
        return None  # it is an error only if the derivative turns out to be needed
    distance = np.max(np.abs(correction(inverse, y, np.shape(root))))
    return inverse if distance <= tolerance * (np.max(np.abs(root)) + 1e-3) and np.all(np.isfinite(inverse)) else None


def quietly_invert_jacobian(program: Any, residual: Any, root: Any, tolerance: float) -> np.ndarray | None:
    with np.errstate(all="ignore"):
        return invert_jacobian(program, residual, root, tolerance)


constant(quietly_invert_jacobian, pure=False)


def follow_root(residual: Any, root: Any, tolerance: float = 1e-3) -> Any:
    """`root` with its derivatives, or as it came if a Newton step would move it by more than `tolerance`."""
    found = probes(residual)
    inverse = quietly_invert_jacobian(found[0].program, residual, root, tolerance) if found else None
    if inverse is None:
        return root
    x = detached(root)
    # Each Newton step with the Jacobian held fixed makes one more order of derivatives exact.
    for _ in found:
        x = exact_value(x - correction(inverse, residual(+x), np.shape(root)), root)
    return x
