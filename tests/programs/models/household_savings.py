"""Macroeconomics: mean wealth when households save against income risk, by endogenous grid points."""

from types import SimpleNamespace

import numpy as np
from scipy.stats import norm


def tauchen(persistence, sigma, states=3):
    edge = 1.5 * sigma / np.sqrt(1 - persistence**2)
    levels, width = np.linspace(-edge, edge, states, retstep=True)
    below = norm.cdf(levels[None, :-1] + width / 2, loc=persistence * levels[:, None], scale=sigma)
    return np.exp(levels), np.diff(below, prepend=0.0, append=1.0)


def mean_wealth(economy):
    income, transition = tauchen(economy.persistence, economy.sigma)
    grid = np.geomspace(0.1, 8.1, 20) - 0.1
    cash = (1 + economy.interest) * grid + income[:, None]
    consumption = cash.copy()
    for _ in range(25):
        expected = economy.patience * (1 + economy.interest) * transition @ consumption**-economy.aversion
        needed = expected ** (-1 / economy.aversion) + grid
        savings = np.vstack([np.interp(have, need, grid) for have, need in zip(cash, needed)])
        consumption = cash - savings
    upper = np.clip(np.digitize(savings, grid), 1, grid.size - 1)
    share = (savings - grid[upper - 1]) / (grid[upper] - grid[upper - 1])
    mass = np.full(cash.shape, 1 / cash.size)
    for _ in range(15):
        moved = np.zeros_like(mass)
        for s in range(len(income)):
            np.add.at(moved[s], upper[s], share[s] * mass[s])
            moved[s] += np.bincount(upper[s] - 1, weights=(1 - share[s]) * mass[s], minlength=grid.size)
        mass = transition.T @ moved
    return (mass * grid).sum()


def cases():
    def args():
        return (SimpleNamespace(persistence=0.8, sigma=0.2, interest=0.03, patience=0.95, aversion=2.0),)

    yield {"fn": mean_wealth, "args": args, "step": 1e-6, "rtol": 1e-5}
