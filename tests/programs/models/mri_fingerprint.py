"""Medical imaging: how well a flip-angle train tells tissues apart, by extended phase graphs."""

import cmath
import enum
from itertools import combinations

import numpy as np


class Tissue(enum.Enum):
    WHITE = (800.0, 70.0)
    GREY = (1300.0, 100.0)
    FLUID = (4000.0, 1800.0)


def pulse(flip, phase):
    c, s, turn = np.cos(flip / 2) ** 2, np.sin(flip / 2) ** 2, cmath.exp(1j * phase)
    return np.array(
        [
            [c, turn**2 * s, -1j * turn * np.sin(flip)],
            [s / turn**2, c, 1j * turn.conjugate() * np.sin(flip)],
            [-0.5j / turn * np.sin(flip), 0.5j * turn * np.sin(flip), np.cos(flip)],
        ]
    )


def echoes(flips, repetition, t1, t2):
    states = np.zeros((3, 8), np.complex128)
    states[2, 0] = -1
    decay = np.exp(-repetition / np.array([t2, t2, t1]))
    for k, flip in enumerate(np.deg2rad(flips)):
        states = pulse(flip, 0.3 * k * k) @ states
        yield states[0, 0]
        states *= decay.reshape(-1, 1)
        states[2, 0] += 1 - decay[-1]
        states[0], states[1] = np.roll(states[0], 1), np.append(states[1, 1:], 0)
        states[0, 0] = np.conjugate(states[1, 0])


def confusion(flips, repetition):
    signals = {tissue: np.fromiter(echoes(flips, repetition, *tissue.value), complex) for tissue in Tissue}
    atoms = [signal / np.linalg.norm(signal) for signal in signals.values()]
    return max(abs(np.vdot(a, b)) for a, b in combinations(atoms, 2)) + 1e-5 * np.var(np.ediff1d(flips))


def cases():
    yield {"fn": confusion, "args": lambda: (35 + 25 * np.sin(np.arange(12.0)), 60.0), "wrt": (0, 1)}
