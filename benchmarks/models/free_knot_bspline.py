"""Residual of a penalised B-spline regression as a function of its interior knots."""

import numpy as np


def basis(i, degree, knots, x):
    """One B-spline, by the Cox-de Boor recursion."""
    if degree == 0:
        return ((knots[i] <= x) & (x < knots[i + 1])).astype(float)
    value = np.zeros(x.shape)
    rise, fall = knots[i + degree] - knots[i], knots[i + degree + 1] - knots[i + 1]
    if rise:
        value += (x - knots[i]) / rise * basis(i, degree - 1, knots, x)
    if fall:
        value += (knots[i + degree + 1] - x) / fall * basis(i + 1, degree - 1, knots, x)
    return value


def projected_residual(interior, log_lambda, x, y, degree=3):
    knots = [0.0] * (degree + 1) + sorted(interior) + [1.0] * (degree + 1)
    n = len(knots) - degree - 1
    B = np.array([basis(i, degree, knots, x) for i in range(n)]).T
    D = np.diff(np.eye(n), n=2, axis=0)
    stacked = np.vstack([B, np.exp(log_lambda / 2) * D])
    coef, *_ = np.linalg.lstsq(stacked, np.hstack([y, np.zeros(n - 2)]), rcond=None)
    return np.linalg.norm(y - B @ coef) ** 2


def arguments():
    rng = np.random.default_rng(10)
    x = rng.random(500)
    return np.array([0.52, 0.2, 0.81, 0.37]), -4.0, x, np.sin(9 * x**2) + 0.1 * rng.standard_normal(500)


MODEL, WRT = projected_residual, (0, 1)
