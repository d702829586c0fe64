"""Shooting residual of a forced Van der Pol oscillator, with an adaptive Runge-Kutta-Fehlberg 4(5) solver."""

import math

import numpy as np

C = (0.0, 1 / 4, 3 / 8, 12 / 13, 1.0, 1 / 2)
A = (
    (),
    (1 / 4,),
    (3 / 32, 9 / 32),
    (1932 / 2197, -7200 / 2197, 7296 / 2197),
    (439 / 216, -8.0, 3680 / 513, -845 / 4104),
    (-8 / 27, 2.0, -3544 / 2565, 1859 / 4104, -11 / 40),
)
B5 = np.array([16 / 135, 0, 6656 / 12825, 28561 / 56430, -9 / 50, 2 / 55])
B4 = np.array([25 / 216, 0, 1408 / 2565, 2197 / 4104, -1 / 5, 0])


def oscillator(t, y, mu, force, omega):
    return np.array([y[1], mu * (1 - y[0] ** 2) * y[1] - y[0] + force * math.cos(omega * t)])


def rkf45(f, y, t_end, *params, tol=1e-13, max_steps=20000):
    t, h = 0.0, 0.05
    K = np.zeros((6, len(y)))
    for _ in range(max_steps):
        last = t + h >= t_end
        if last:
            h = t_end - t
        for s in range(6):
            K[s] = f(t + C[s] * h, y + h * sum(a * k for a, k in zip(A[s], K)), *params)
        err = h * np.linalg.norm((B5 - B4) @ K)
        if err <= tol:
            t, y = t + h, y + h * (B5 @ K)
            if last:
                break
        h *= min(4.0, max(0.2, 0.85 * (tol / err) ** 0.2))
    else:
        raise RuntimeError(f"stuck at t = {t:.4g} with step {h:.2e}")
    return y


def periodicity_defect(y0, mu, force, omega):
    """Zero when the orbit through y0 repeats after one forcing period."""
    gap = rkf45(oscillator, y0, 2 * math.pi / omega, mu, force, omega) - y0
    return float(gap.dot(gap))


def arguments():
    return (np.array([1.6, 0.3]), 0.7, 0.45, 1.9)


MODEL, WRT = periodicity_defect, (0, 1, 2, 3)
