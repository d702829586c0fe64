"""Quantum chemistry: the self-consistent energy of HeH+ in a basis of s-type Gaussians."""

import itertools
import math

import numpy as np
import scipy.linalg


def boys(t):
    return 1.0 - t / 3 if t < 1e-10 else 0.5 * math.sqrt(math.pi / t) * math.erf(math.sqrt(t))


def energy(exponents, nuclei, charges):
    centres, n = np.repeat(nuclei, 2, axis=0), len(exponents)
    overlap, core, pairs = np.empty((n, n)), np.empty((n, n)), {}
    for (i, a), (j, b) in itertools.product(enumerate(exponents), repeat=2):
        p, r2 = a + b, np.sum(np.square(centres[i] - centres[j]))
        k, middle = np.exp(-a * b / p * r2), (a * centres[i] + b * centres[j]) / p
        pairs[i, j] = p, k, middle
        overlap[i, j] = (np.pi / p) ** 1.5 * k
        core[i, j] = a * b / p * (3 - 2 * a * b / p * r2) * overlap[i, j]
        for z, position in zip(charges, nuclei):
            core[i, j] -= 2 * np.pi / p * z * k * boys(p * np.sum((middle - position) ** 2))
    repulsion = np.zeros((n,) * 4)
    for (ij, (p, k1, m1)), (kl, (q, k2, m2)) in itertools.product(pairs.items(), repeat=2):
        t = p * q / (p + q) * (m1 - m2) @ (m1 - m2)
        repulsion[ij + kl] = 2 * np.pi**2.5 / (p * q * np.sqrt(p + q)) * k1 * k2 * boys(t)
    density = np.zeros_like(core)
    for _ in range(60):
        fock = core + np.einsum("kl,ijkl->ij", density, repulsion - 0.5 * repulsion.transpose(0, 2, 1, 3))
        _, orbitals = scipy.linalg.eigh(fock, overlap)
        previous, density = density, 2 * np.outer(orbitals[:, 0], orbitals[:, 0])
        if np.allclose(density, previous, rtol=0, atol=1e-12):
            break
    else:
        raise RuntimeError("the field did not converge")
    return 0.5 * np.trace(density @ (core + fock)) + math.prod(charges) / math.dist(*nuclei)


def cases():
    def args():
        return np.array([4.1, 0.6, 1.3, 0.25]), np.array([[0.0, 0.1, 0.0], [0.2, 0.0, 1.46]]), (2, 1)

    yield {"fn": energy, "args": args, "wrt": (0, 1)}
