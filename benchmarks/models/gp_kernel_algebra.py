"""Negative log marginal likelihood of a Gaussian process whose kernel is a sum and product of parts."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve


class Kernel(ABC):
    @abstractmethod
    def __call__(self, lag): ...

    def __add__(self, other):
        return Combined(np.add, self, other)

    def __mul__(self, other):
        return Combined(np.multiply, self, other)


class Combined(Kernel):
    def __init__(self, op, *parts):
        self.op, self.parts = op, parts

    def __call__(self, lag):
        return self.op(*[part(lag) for part in self.parts])


class Matern32(Kernel):
    def __init__(self, scale, amplitude=1.0):
        self.scale, self.amplitude = scale, amplitude

    def distance(self, lag):
        return np.abs(lag) / self.scale

    def __call__(self, lag):
        r = np.sqrt(3) * self.distance(lag)
        return self.amplitude**2 * (1 + r) * np.exp(-r)


class Periodic(Matern32):
    def __init__(self, period, **kwargs):
        super().__init__(**kwargs)
        self.period = period

    def distance(self, lag):
        return super().distance(2 * np.sin(np.pi * lag / self.period))


def nlml(log_hyper, t, y):
    trend, a_trend, decay, period, smooth, a_season, noise = np.exp(log_hyper)
    kernel = Matern32(trend, a_trend) + Matern32(decay) * Periodic(period, scale=smooth, amplitude=a_season)
    K = kernel(t[:, None] - t[None, :])
    K[np.diag_indices_from(K)] += noise**2
    for jitter in (0.0, 1e-8, 1e-5):
        try:
            factor = cho_factor(K + jitter * np.eye(len(t)), lower=True)
            break
        except LinAlgError:
            continue
    else:
        return np.inf
    y = y - y.mean()
    return 0.5 * y @ cho_solve(factor, y) + np.log(np.diag(factor[0])).sum() + 0.5 * len(y) * np.log(2 * np.pi)


def arguments():
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 6, 300))
    return (
        np.log([4.0, 1.3, 7.0, 1.05, 1.5, 0.8, 0.2]),
        t,
        0.4 * t + np.sin(2 * np.pi * t) + 0.15 * rng.standard_normal(300),
    )


MODEL, WRT = nlml, (0,)
