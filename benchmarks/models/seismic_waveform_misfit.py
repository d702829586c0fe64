"""Waveform misfit of a 2-D acoustic finite-difference simulation, as a function of the velocity model."""

import numpy as np

DX, DT = 10.0, 0.002
RECEIVERS = (np.full(6, 2), np.arange(3, 21, 3))


def ricker(t, peak=22.0):
    arg = (np.pi * peak * (t - 1.0 / peak)) ** 2
    return (1 - 2 * arg) * np.exp(-arg)


def sponge(shape, width=4):
    taper = np.ones(shape)
    for k in range(width):
        damp = np.exp(-((0.09 * (width - k)) ** 2))
        taper[-1 - k, :] *= damp
        taper[:, k] *= damp
        taper[:, -1 - k] *= damp
    return taper


def shoot(vel, source, nt):
    assert vel.max() * DT / DX < 0.7, "CFL condition violated"
    courant2 = (vel * DT / DX) ** 2
    prev, cur, nxt = (np.zeros_like(vel) for _ in range(3))
    taper, wavelet = sponge(vel.shape), ricker(np.arange(nt) * DT)
    gather = np.empty((nt, RECEIVERS[0].size))
    for n in range(nt):
        lap = cur[2:, 1:-1] + cur[:-2, 1:-1] + cur[1:-1, 2:] + cur[1:-1, :-2] - 4 * cur[1:-1, 1:-1]
        nxt[1:-1, 1:-1] = 2 * cur[1:-1, 1:-1] - prev[1:-1, 1:-1] + courant2[1:-1, 1:-1] * lap
        nxt[source] += wavelet[n]
        nxt *= taper
        cur *= taper
        gather[n] = nxt[RECEIVERS]
        prev, cur, nxt = cur, nxt, prev
    return gather


def waveform_misfit(vel, observed, sources, smoothing=1e-7):
    total = 0.0
    for data, source in zip(observed, sources):
        total += 0.5 * np.sum((shoot(vel, source, len(data)) - data) ** 2)
    return total + smoothing * np.square(np.diff(vel, axis=1)).sum()


def arguments():
    rng = np.random.default_rng(3)
    vel = np.linspace(1600, 2500, 57)[:, None] + 30 * rng.standard_normal((57, 76))
    return vel, 0.05 * rng.standard_normal((2, 70, 6)), [(3, 7), (3, 16)]


MODEL, WRT = waveform_misfit, (0,)
