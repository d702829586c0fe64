"""Weighted soft dynamic time warping distance from a template to gait cycles of unequal length."""

import math

import numpy as np
from numba import njit


@njit(inline="always")
def softmin(a, b, c, gamma):
    low = min(a, b, c)
    return low - gamma * math.log(
        math.exp((low - a) / gamma) + math.exp((low - b) / gamma) + math.exp((low - c) / gamma)
    )


@njit
def align(cost, gamma, band):
    n, m = cost.shape
    acc = np.full((n + 1, m + 1), np.inf)
    acc[0, 0] = 0.0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            if abs(i - j) > band:
                continue
            acc[i, j] = cost[i - 1, j - 1] + softmin(acc[i - 1, j], acc[i, j - 1], acc[i - 1, j - 1], gamma)
    return acc[-1, -1]


def barycentre_loss(template, cycles, gamma=0.3, band=60):
    weights = 1 / np.array([len(c) for c in cycles])
    distances = np.empty(len(cycles))
    for k, cycle in enumerate(cycles):
        cost = ((template[:, None, :] - cycle[None, :, :]) ** 2).sum(-1)
        distances[k] = align(cost, gamma, band)
    return np.dot(weights, distances)


def arguments():
    rng = np.random.default_rng(28)

    def cycle(n):
        phase = 2 * np.pi * np.linspace(0, 1, n) ** rng.uniform(0.8, 1.25)
        return np.stack([np.sin(phase), np.cos(2 * phase)], axis=1) + 0.1 * rng.standard_normal((n, 2))

    return cycle(120), [cycle(n) for n in (100, 150, 130)], 0.3


MODEL, WRT = barycentre_loss, (0, 2)
