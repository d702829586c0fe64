"""Monte Carlo price of an Asian basket call with antithetic paths and a control variate."""

import numpy as np
from scipy.special import ndtr


def black_scholes_call(s, k, r, vol, t):
    d1 = (np.log(s / k) + (r + vol**2 / 2) * t) / (vol * t**0.5)
    return s * ndtr(d1) - k * np.exp(-r * t) * ndtr(d1 - vol * t**0.5)


def simulate(spots, vols, rho, r, t, rng, n_paths, n_fixings):
    corr = np.full((spots.size,) * 2, rho)
    np.fill_diagonal(corr, 1.0)
    z = rng.standard_normal((n_paths // 2, n_fixings, spots.size))
    z = np.concatenate([z, -z]) @ np.linalg.cholesky(corr).T
    dt = t / n_fixings
    return spots * np.exp(np.cumsum((r - 0.5 * vols**2) * dt + vols * np.sqrt(dt) * z, axis=1))


def price(spots, vols, rho, r, rng, strike=100.0, t=1.0, weights=None, n_paths=2000, n_fixings=12):
    spots, vols = np.asarray(spots, dtype=float), np.asarray(vols, dtype=float)
    paths = simulate(spots, vols, rho, r, t, rng, n_paths, n_fixings)
    basket = np.average(paths, axis=-1, weights=weights)
    df = np.exp(-r * t)
    payoff = df * (basket.mean(axis=1) - strike).clip(min=0)
    control = df * np.maximum(paths[:, -1, 0] - strike, 0.0)
    cov = np.cov(payoff, control)
    exact = black_scholes_call(spots[0], strike, r, vols[0], t)
    return np.mean(payoff - cov[0, 1] / cov[1, 1] * (control - exact))


def arguments():
    return [101.0, 97.0, 104.0], [0.22, 0.31, 0.18], 0.4, 0.03, np.random.default_rng(99)


MODEL, WRT = price, (0, 1, 2, 3)
