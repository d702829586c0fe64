"""Weight of a plane truss plus penalties on stress and deflection, by the direct stiffness method."""

from dataclasses import dataclass, field

import numpy as np

E_STEEL, DENSITY, ALLOWABLE = 210e9, 7850.0, 60e6
BARS = [(0, 1), (1, 2), (2, 3), (0, 4), (1, 4), (4, 5), (1, 5), (2, 5), (3, 5)]


@dataclass
class Truss:
    nodes: np.ndarray
    areas: np.ndarray
    fixed: list = field(default_factory=lambda: [0, 1, 7])

    @property
    def ndof(self):
        return self.nodes.size

    def member(self, e):
        a, b = BARS[e]
        span = self.nodes[b] - self.nodes[a]
        length = np.sqrt(span @ span)
        return [2 * a, 2 * a + 1, 2 * b, 2 * b + 1], np.concatenate((-span, span)) / length, length

    def displacements(self, loads):
        K = np.zeros((self.ndof, self.ndof))
        for e, area in enumerate(self.areas):
            dofs, t, length = self.member(e)
            K[np.ix_(dofs, dofs)] += E_STEEL * area / length * np.outer(t, t)
        free = np.setdiff1d(np.arange(self.ndof), self.fixed)
        u = np.zeros(self.ndof)
        try:
            u[free] = np.linalg.solve(K[free][:, free], loads[free])
        except np.linalg.LinAlgError as error:
            raise ValueError("the truss is a mechanism") from error
        return u


def penalised_weight(truss, loads):
    u = truss.displacements(loads)
    weight = penalty = 0.0
    for e in range(len(BARS)):
        dofs, t, length = truss.member(e)
        weight += DENSITY * truss.areas[e] * length
        excess = abs(E_STEEL / length * t.dot(u[dofs])) / ALLOWABLE - 1
        if excess > 0:
            penalty += excess**2
    return weight + 500 * penalty + 1e4 * np.abs(u[1::2]).max()


def arguments():
    nodes = np.array([[0, 0], [4, 0], [8, 0], [12, 0], [3.8, 3], [8.1, 3.2]])
    loads = np.zeros(12)
    loads[[3, 5]] = -9e4, -6e4
    return Truss(nodes, np.linspace(1.2e-3, 2.4e-3, 9)), loads


MODEL, WRT = penalised_weight, (0,)
