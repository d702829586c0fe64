"""Evaluating the series of `numpy.polynomial`. Each family is known by its three-term recurrence."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial

from ssagrad.rules.numpy.matrices import as_floating, this_call
from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.numpy.polynomials import fit_columns
from ssagrad.rules.registry import define

# Given k and x, the factors that make the basis polynomial of degree k + 1 from those of degrees k and k - 1.
Recurrence = Callable[[int, Any], tuple[Any, Any]]

RECURRENCES: dict[str, Recurrence] = {
    "poly": lambda k, x: (x, None),
    "cheb": lambda k, x: ((2.0 if k else 1.0) * x, -1.0),
    "leg": lambda k, x: ((2 * k + 1) / (k + 1) * x, -k / (k + 1)),
    "herm": lambda k, x: (2.0 * x, -2.0 * k),
    "herme": lambda k, x: (x, -1.0 * k),
    "lag": lambda k, x: ((2 * k + 1 - x) / (k + 1), -k / (k + 1)),
}


def combined(first: Any, last: Any, second: Any, before: Any) -> Any:
    return first * last if second is None else first * last + second * before


def series(recurrence: Recurrence, x: Any, c: Any, tensor: bool) -> Any:
    x = np.asarray(x) if isinstance(x, (tuple, list)) else x
    c = as_floating(c) if np.ndim(c) else np.ravel(as_floating(c))
    if tensor and c.ndim > 1:
        c = c[(..., *(None,) * np.ndim(x))]
    # Clenshaw's sum runs the recurrence backwards.
    total = c[-1] + 0.0 * x
    later = np.zeros_like(total)[()]
    if len(c) > 1 and recurrence(0, 0.0)[1] is not None:  # NumPy takes no zero times an infinite x for these
        total = c[-1] + later
    for k in range(len(c) - 2, -1, -1):
        total, later = c[k] + combined(recurrence(k, x)[0], total, recurrence(k + 1, 0.0)[1], later), total
    return total


def joint_series(recurrence: Recurrence, points: tuple, c: Any, grid: bool) -> Any:
    """A series in several variables, at each point or on the grid of their coordinates."""
    for k in range(len(points)):
        if not grid and np.shape(points[k]) != np.shape(points[0]):
            raise ValueError("the coordinates are incompatible")
        c = series(recurrence, points[k] if grid else np.asarray(points[k]), c, grid or k == 0)
    return c


def basis(recurrence: Recurrence, x: Any, deg: int) -> Any:
    if deg < 0:
        raise ValueError("deg must be non-negative")
    x = as_floating(x) if np.ndim(x) else np.ravel(as_floating(x))
    result = np.ones((deg + 1, *x.shape), x.dtype)
    for k in range(deg):
        first, second = recurrence(k, x)
        result[k + 1] = combined(first, result[k], second, result[k - 1]) if k else first
    return np.moveaxis(result, 0, -1)


def joint_basis(recurrence: Recurrence, points: tuple, deg: Any) -> Any:
    if len(deg) != len(points):
        raise ValueError(f"Expected {len(points)} dimensions of degrees, got {len(deg)}")
    coordinates = np.array(points)
    result = basis(recurrence, coordinates[0], deg[0])
    for k in range(1, len(points)):
        products = result[..., None] * basis(recurrence, coordinates[k], deg[k])[..., None, :]
        result = np.reshape(products, (*products.shape[:-2], -1))
    return result


def define_family(module: Any, prefix: str) -> None:
    recurrence, plain_fit = RECURRENCES[prefix], getattr(module, prefix + "fit")

    def val(x: Any, c: Any, tensor: bool = True) -> Any:
        return series(recurrence, x, c, tensor)

    def val2d(x: Any, y: Any, c: Any) -> Any:
        return joint_series(recurrence, (x, y), c, False)

    def val3d(x: Any, y: Any, z: Any, c: Any) -> Any:
        return joint_series(recurrence, (x, y, z), c, False)

    def grid2d(x: Any, y: Any, c: Any) -> Any:
        return joint_series(recurrence, (x, y), c, True)

    def grid3d(x: Any, y: Any, z: Any, c: Any) -> Any:
        return joint_series(recurrence, (x, y, z), c, True)

    def vander(x: Any, deg: int) -> Any:
        return basis(recurrence, x, deg)

    def vander2d(x: Any, y: Any, deg: Any) -> Any:
        return joint_basis(recurrence, (x, y), deg)

    def vander3d(x: Any, y: Any, z: Any, deg: Any) -> Any:
        return joint_basis(recurrence, (x, y, z), deg)

    def fit(x: Any, y: Any, deg: Any, rcond: Any = None, full: bool = False, w: Any = None) -> Any:
        if full or np.ndim(deg):
            return this_call(plain_fit, x, y, deg, rcond, full, w)
        value, columns = plain(plain_fit, x, y, deg, rcond, full, w), basis(recurrence, x, deg)
        return exact_value(fit_columns(x, columns, np.asarray(y), rcond, w), value)

    for definition in (val, val2d, val3d, grid2d, grid3d, vander, vander2d, vander3d, fit):
        define(getattr(module, prefix + definition.__name__))(definition)


for module, prefix in zip((polynomial, chebyshev, legendre, hermite, hermite_e, laguerre), RECURRENCES):
    define_family(module, prefix)


@define(polynomial.Polynomial.__call__)
def call_series(self: Any, arg: Any) -> Any:
    """All the classes inherit this method, and keep their family's evaluator as `_val`."""
    offset, factor = self.mapparms()
    return self._val(offset + factor * np.asarray(arg), self.coef)


@define(polynomial.polyvalfromroots)
def polyvalfromroots(x: Any, r: Any, tensor: bool = True) -> Any:
    x = np.asarray(x) if isinstance(x, (tuple, list)) else x
    r = as_floating(r) if np.ndim(r) else np.ravel(as_floating(r))
    if not tensor and np.ndim(x) >= r.ndim:
        raise ValueError("x.ndim must be < r.ndim when tensor == False")
    return np.prod(x - (r[(..., *(None,) * np.ndim(x))] if tensor else r), axis=0)
