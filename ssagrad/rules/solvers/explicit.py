"""Explicit Runge-Kutta steps: choosing them under a probe, and taking them again."""

import math
from typing import Any, NamedTuple

import numpy as np

from ssagrad.rules.solvers.probe import observed, repeated


class Tableau(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray


class Control(NamedTuple):
    """How the length of a step follows from its error."""

    tableau: Tableau  # with a further stage, at the end of the step
    estimators: np.ndarray  # the stages' weights in an estimate of the error, and in a coarser one that tempers it
    exponent: float
    rtol: float
    atol: np.ndarray
    max_step: float


def tableau_of(method: Any) -> Tableau:
    return Tableau(method.A, method.B, method.C)


def control_of(method: Any, rtol: float, atol: np.ndarray, max_step: float) -> Control:
    """`method` is SciPy's `RK45` or `DOP853`."""
    a = np.zeros((len(method.B) + 1, len(method.B)))
    a[:-1, : method.A.shape[1]], a[-1] = method.A, method.B
    estimators = np.array([method.E5, method.E3] if hasattr(method, "E5") else [method.E, 0 * method.E])
    tableau = Tableau(a, np.append(method.B, 0.0), np.append(method.C, 1.0))
    return Control(tableau, estimators, -1 / (method.error_estimator_order + 1), rtol, atol, max_step)


def stage_slopes(rates: Any, tableau: Tableau, t: Any, y: Any, h: Any) -> Any:
    a, _, c = tableau
    slopes = np.zeros((len(c), len(y)), y.dtype)
    for i in range(len(c)):
        slopes[i] = rates(t + c[i] * h, y + h * (a[i, :i] @ slopes[:i]))
    return slopes


def explicit_step(rates: Any, tableau: Tableau, t: Any, y: Any, h: Any) -> Any:
    return y + h * (tableau.b @ stage_slopes(rates, tableau, t, y, h))


def explicit_path(rates: Any, tableau: Tableau, y: Any, grid: np.ndarray) -> Any:
    path = np.empty((len(grid), len(y)), y.dtype)
    path[0] = y
    for k in range(len(grid) - 1):
        path[k + 1] = explicit_step(rates, tableau, grid[k], path[k], grid[k + 1] - grid[k])
    return path


def mean_square(error: Any, allowed: np.ndarray) -> Any:
    """Over the values and their tangents. A tangent that is not finite guides nothing; the real sweep reports it."""
    shares = np.abs(observed(error)) / allowed
    return 0.5 * np.mean(shares[0] ** 2 + np.fmax(shares[1], 0.0) ** 2)


def error_ratio(control: Control, slopes: Any, y: Any, following: Any, length: float) -> Any:
    """A step's error as a share of what is allowed."""
    allowed = control.atol + control.rtol * np.maximum(np.abs(observed(y)), np.abs(observed(following)))
    errors = control.estimators @ slopes
    fine, coarse = mean_square(errors[0], allowed), mean_square(errors[1], allowed)
    return length * fine / np.sqrt(fine + 0.01 * coarse + 1e-300)


@repeated
def march(rates: Any, control: Control, y: Any, stops: np.ndarray, length: float, budget: int) -> tuple[Any, Any]:
    """The times of steps that include `stops` and resolve the state and its tangent. They end early on a failure.

    The sum of the last state is given too, since a NaN in it is what calls for the careful version of this code.
    """
    t, k = stops[0], 0
    grid = [t]
    while k < len(stops) and len(grid) <= budget:
        if t == stops[k]:
            k += 1
            continue
        end = stops[k] if abs(stops[k] - t) <= length else t + math.copysign(length, stops[k] - t)
        if end == t:
            break
        slopes, taken = stage_slopes(rates, control.tableau, t, y, end - t), abs(end - t)
        following = y + (end - t) * (control.tableau.b @ slopes)
        ratio = error_ratio(control, slopes, y, following, taken)
        proposed = taken * min(10.0, max(0.2, 0.9 * (ratio + 1e-12) ** control.exponent))
        if ratio <= 1.0:
            t, y = end, following
            grid.append(t)
        length = min(max(proposed, length) if t == stops[k] else proposed, control.max_step)
    return np.array(grid), np.sum(y)
