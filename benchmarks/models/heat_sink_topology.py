"""Thermal compliance of a density-based heat sink layout, with filtering and a smoothed projection."""

import numpy as np
import scipy.linalg as sla

KE = np.array([[4, -1, -2, -1], [-1, 4, -1, -2], [-2, -1, 4, -1], [-1, -2, -1, 4]]) / 6


def density_filter(rho, radius):
    ny, nx = rho.shape
    X, Y = np.meshgrid(np.arange(nx), np.arange(ny))
    dist = np.hypot(np.subtract.outer(X.ravel(), X.ravel()), np.subtract.outer(Y.ravel(), Y.ravel()))
    W = np.clip(radius - dist, 0, None)
    return (W @ rho.flatten() / W.sum(1)).reshape(ny, nx)


def project(rho, beta, eta=0.5):
    return (np.tanh(beta * eta) + np.tanh(beta * (rho - eta))) / (np.tanh(beta * eta) + np.tanh(beta * (1 - eta)))


def compliance(design, penal=3.0, volfrac=0.4, verbose=False):
    ny, nx = design.shape
    rho = project(density_filter(design, 1.6), beta=4.0)
    rho[0, nx // 2 - 1 : nx // 2 + 1] = 1.0  # solid pad above the sink
    ids = np.arange((ny + 1) * (nx + 1)).reshape(ny + 1, nx + 1)
    conn = np.stack([ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]], axis=-1).reshape(-1, 4)
    k = 1e-3 + (1 - 1e-3) * np.power(rho.ravel(), penal)
    K = np.zeros((ids.size, ids.size))
    np.add.at(K, (np.repeat(conn, 4, axis=1), np.tile(conn, 4)), k[:, None] * KE.ravel())
    free = np.ones(ids.size, dtype=bool)
    free[ids[0, nx // 2 - 1 : nx // 2 + 2]] = False
    q = np.full(np.count_nonzero(free), 0.01)
    T = sla.solve(K[np.ix_(free, free)], q, assume_a="pos")
    c, volume = q @ T, rho.mean()
    if verbose:
        print(f"compliance {c:9.4f}  volume {volume:.3f}  peak {T.max():.3f}")
    return c + 50 * (volume - volfrac) ** 2


def arguments():
    return np.random.default_rng(6).uniform(0.25, 0.75, (19, 25)), 3.0


MODEL, WRT = compliance, (0, 1)
