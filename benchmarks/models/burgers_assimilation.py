"""Variational data assimilation cost for the viscous Burgers equation on a periodic domain."""

from functools import partial

import numpy as np

left = partial(np.roll, shift=1)
right = partial(np.roll, shift=-1)


def tendency(u, nu, dx):
    upwind = np.where(u > 0, u - left(u), right(u) - u)
    return -u * upwind / dx + nu * (left(u) - 2 * u + right(u)) / dx**2


def trajectory(u, nu, dt, steps):
    dx = 2 * np.pi / u.size
    for _ in range(steps):
        guess = u + dt * tendency(u, nu, dx)
        u = 0.5 * (u + guess + dt * tendency(guess, nu, dx))
        yield u


def cost(u0, nu, background, observations, dt=0.006, sigma_b=0.3, sigma_o=0.05):
    """`observations` maps a step number to readings at every fourth point; NaN marks a failed sensor."""
    J = 0.5 * np.sum((u0 - background) ** 2) / sigma_b**2
    for step, u in enumerate(trajectory(u0, nu, dt, max(observations)), start=1):
        if step not in observations:
            continue
        innovation = u[::4] - observations[step]
        J += 0.5 * np.nansum(innovation**2) / sigma_o**2
    return J


def arguments():
    rng = np.random.default_rng(5)
    x = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    readings = {k: 0.3 + np.sin(x[::4] - 0.006 * k) + 0.05 * rng.standard_normal(32) for k in (16, 48, 75)}
    readings[16][3] = np.nan
    return 0.35 + 0.9 * np.sin(x + 0.1), 0.07, 0.3 + np.sin(x), readings


MODEL, WRT = cost, (0, 1)
