"""Splines and tables of constant data at active points, and cubic splines through active values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import interpolate

from ssagrad.rules.numpy.options import exact_value, plain
from ssagrad.rules.registry import constant, define
from ssagrad.rules.solvers.probe import probes
from ssagrad.rules.solvers.results import detached, unfollowed

REASON = "it can be differentiated only in the point where it is evaluated. For active data, use np.interp."


def expand(value: Any, x: Any, derivative: Callable[[Any, int], Any], axis: int = 0) -> Any:
    """`value`, as a Taylor polynomial in `x` of as high a degree as there are derivatives being taken."""
    point = detached(x)
    trailing = np.ndim(value) - x.ndim - axis
    offset, rough = np.reshape(x - point, x.shape + (1,) * trailing), value
    term: Any = 1.0
    for order in range(1, len(probes(x)) + 1):
        term = term * offset / order
        rough = rough + derivative(point, order) * term
    return exact_value(rough, value)


def knots_of(spline: Any) -> np.ndarray:
    return spline.x.copy()


constant(knots_of, pure=False)


def from_coefficients(spline: Any, x: Any, nu: int, extrapolate: Any) -> Any:
    knots = knots_of(spline)
    if (spline.extrapolate if extrapolate is None else extrapolate) == "periodic":
        x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
    piece = np.clip(np.searchsorted(knots, x, "right") - 1, 0, len(knots) - 2)
    offset, coefficients, total = x - knots[piece], spline.c[::-1, piece], 0.0
    for power in range(len(coefficients) - 1, nu - 1, -1):
        total = total * offset + math.perm(power, nu) * coefficients[power]
    return total


def piecewise_polynomial(cls: Any) -> None:
    run = unfollowed(cls.__call__, REASON)

    @define(cls.__call__)
    def evaluate(self: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        x = np.asarray(x, dtype=float)
        if type(self) is interpolate.CubicSpline and self.c.ndim == 2 and nu >= 0 and probes(self.c):
            return exact_value(
                from_coefficients(self, x, nu, extrapolate), plain(cls.__call__, self, x, nu, extrapolate)
            )
        value = run(self, detached(x), nu, extrapolate)
        return expand(value, x, lambda point, k: run(self, point, nu + k, extrapolate), self.axis)


piecewise_polynomial(interpolate.PPoly)
piecewise_polynomial(interpolate.BSpline)

table = unfollowed(interpolate.interp1d.__call__, f"{REASON} The kind must be linear, and the data one-dimensional.")


def table_slope(function: Any, point: Any) -> Any:
    interval = np.clip(np.searchsorted(function.x, point, "right") - 1, 0, len(function.x) - 2)
    slope = (np.diff(function.y) / np.diff(function.x))[interval]
    extrapolates = isinstance(function.fill_value, str)
    return slope if extrapolates else np.where((function.x[0] <= point) & (point <= function.x[-1]), slope, 0.0)


def is_linear_table(function: Any) -> bool:
    return isinstance(function, interpolate.interp1d) and function._kind == "linear" and function.y.ndim == 1


constant(table_slope, is_linear_table)


@define(interpolate.interp1d.__call__)
def look_up(self: Any, x: Any) -> Any:
    if not is_linear_table(self):
        return table(self, x)
    x = np.asarray(x, dtype=float)
    value = table(self, detached(x))
    return exact_value(value + table_slope(self, x) * x, value)


def cubic_spline(*args: Any) -> Any:
    return interpolate.CubicSpline(*args)


constant(cubic_spline, pure=False)
other_spline = unfollowed(
    interpolate.CubicSpline, "only its values can be active, in one dimension and with the usual ends."
)


@define(interpolate.CubicSpline)
def make_spline(x: Any, y: Any, axis: int = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None) -> Any:
    """A spline is linear in its values, so it is a combination of the splines through the unit vectors."""
    if probes(x) or np.ndim(y) != 1 or bc_type not in ("not-a-knot", "natural", "clamped"):
        return other_spline(x, y, axis, bc_type, extrapolate)
    spline = cubic_spline(x, y, axis, bc_type, extrapolate)
    spline.c = exact_value(cubic_spline(x, np.eye(len(y)), 0, bc_type).c @ np.asarray(y), spline.c)
    return spline
