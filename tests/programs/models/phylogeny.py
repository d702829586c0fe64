"""Phylogenetics: Felsenstein's pruning under a general time-reversible model with rate classes."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import expm

BASES = "ACGT"


@dataclass
class Clade:
    length: float
    sequence: str = ""
    children: list = field(default_factory=list)


def rate_matrix(exchange, frequencies):
    q = np.zeros((4, 4))
    q[np.triu_indices(4, k=1)] = exchange
    q = (q + q.T) * frequencies
    np.fill_diagonal(q, -q.sum(axis=1))
    return q / -np.dot(frequencies, np.diag(q))


def partials(clade, q):
    if not clade.children:
        return np.array([[base in (b, "-") for b in BASES] for base in clade.sequence], dtype=float)
    return np.prod([partials(child, q) @ expm(q * child.length).T for child in clade.children], axis=0)


def log_likelihood(tree, exchange, counts):
    frequencies = counts / counts.sum()
    q = rate_matrix(exchange, frequencies)
    sites = np.average([partials(tree, rate * q) @ frequencies for rate in (0.3, 1.0, 2.4)], axis=0, weights=[2, 2, 1])
    return float(np.sum(np.log(sites)))


def cases():
    def args():
        apes = Clade(0.1, children=[Clade(0.12, "ACGTTAGC"), Clade(0.2, "ACGTCA-C")])
        tree = Clade(0.0, children=[apes, Clade(0.3, "ATGTCAGG"), Clade(0.5, "GCGACTGC")])
        return tree, np.array([1.0, 3.0, 0.8, 1.1, 3.5, 1.0]), np.array([7.0, 9.0, 8.0, 7.5])

    yield {"fn": log_likelihood, "args": args, "wrt": (0, 1, 2)}
