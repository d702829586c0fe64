"""Mean pressure of a small periodic Lennard-Jones fluid over a short velocity Verlet run."""

import itertools

import numpy as np

CUTOFF = 1.65


def forces(pos, box, epsilon, sigma):
    i, j = np.triu_indices(len(pos), k=1)
    d = pos[i] - pos[j]
    d -= box * np.round(d / box)
    r2 = np.einsum("ij,ij->i", d, d)
    near = r2 < CUTOFF**2
    i, j, d, r2 = i[near], j[near], d[near], r2[near]
    s6 = (sigma**2 / r2) ** 3
    pair = (24 * epsilon * (2 * s6 * s6 - s6) / r2)[:, np.newaxis] * d
    f = np.zeros_like(pos)
    np.add.at(f, i, pair)
    np.subtract.at(f, j, pair)
    return f, np.sum(pair * d)


def mean_pressure(potential, pos, vel, box, steps=15, dt=0.004):
    pos, vel = pos.copy(), vel - vel.mean(axis=0)
    f, _ = forces(pos, box, **potential)
    samples = []
    for step in range(steps):
        vel += 0.5 * dt * f
        pos += dt * vel
        pos %= box
        f, virial = forces(pos, box, **potential)
        vel += 0.5 * dt * f
        if step % 3 == 2:
            samples.append(((vel**2).sum() + virial) / (3 * box**3))
    return np.mean(samples)


def arguments():
    rng = np.random.default_rng(21)
    lattice = 1.12 * (np.array(list(itertools.product(range(6), repeat=3))) + 0.5)
    pos = lattice + 0.01 * rng.standard_normal(lattice.shape)
    return {"epsilon": 0.95, "sigma": 1.02}, pos, 0.1 * rng.standard_normal(pos.shape), 6.72


MODEL, WRT = mean_pressure, (0, 1, 2)
