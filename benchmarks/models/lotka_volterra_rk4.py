"""Least-squares fit of a predator-prey model to yearly counts, integrated with classical Runge-Kutta."""

import numpy as np


def make_rhs(alpha, beta, gamma, delta):
    def rhs(t, y):
        prey, predators = y
        season = 1 + 0.1 * np.sin(2 * np.pi * t)
        return np.array([alpha * season * prey - beta * prey * predators, delta * prey * predators - gamma * predators])

    return rhs


def rk4_step(f, t, y, h):
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def integrate(f, y0, times, substeps=4):
    path = [y0]
    for start, stop in zip(times[:-1], times[1:]):
        y, h = path[-1], (stop - start) / substeps
        for k in range(substeps):
            y = rk4_step(f, start + k * h, y, h)
        path.append(y)
    return np.array(path)


def misfit(rates, y0, times, counts):
    predicted = integrate(make_rhs(*rates), y0, times)
    return np.mean((np.log(predicted) - np.log(counts)) ** 2)


def arguments():
    rng = np.random.default_rng(11)
    years = np.arange(120.0)
    counts = np.column_stack([30 + 18 * np.sin(0.65 * years), 20 - 14 * np.cos(0.65 * years)])
    counts *= rng.lognormal(0, 0.1, counts.shape)
    return np.array([0.55, 0.028, 0.8, 0.024]), np.array([31.0, 6.0]), years, counts


MODEL, WRT = misfit, (0, 1)
