"""Power systems: transmission losses from a Newton-Raphson AC load flow."""

from collections import namedtuple

import numpy as np

Line = namedtuple("Line", "start end resistance reactance charging")


def admittance(lines, buses):
    y = np.zeros((buses, buses), dtype=complex)
    for line in lines:
        series = 1 / complex(line.resistance, line.reactance)
        ends = [line.start, line.end]
        y[np.ix_(ends, ends)] += series * np.array([[1, -1], [-1, 1]]) + 0.5j * line.charging * np.identity(2)
    return y


def losses(lines, demand):
    n = len(demand) + 1
    y = admittance(lines, n)
    angle, magnitude = np.zeros(n), np.ones(n)
    for _ in range(20):
        v = magnitude * np.exp(1j * angle)
        current = y @ v
        mismatch = (v * current.conj())[1:] + demand
        if np.abs(mismatch).max() < 1e-13:
            break
        by_angle = (1j * np.diag(v) @ np.conj(np.diag(current) - y * v))[1:, 1:]
        by_size = (np.diag(v) @ np.conj(y * (v / abs(v))) + np.diag(current.conj() * v / abs(v)))[1:, 1:]
        jacobian = np.block([[by_angle.real, by_size.real], [by_angle.imag, by_size.imag]])
        d_angle, d_size = np.split(np.linalg.solve(jacobian, np.r_[mismatch.real, mismatch.imag]), 2)
        angle[1:] -= d_angle
        magnitude[1:] -= d_size
    return np.vdot(current, v).real + 10 * np.sum(np.maximum(0.97 - magnitude, 0) ** 2)


def cases():
    def args():
        ring = [Line(k, (k + 1) % 4, 0.02 + 0.01 * k, 0.1 + 0.02 * k, 0.03) for k in range(4)]
        return ring, np.array([0.5 + 0.2j, 0.6 + 0.3j, 0.3 + 0.1j])

    yield {"fn": losses, "args": args, "wrt": (0, 1)}
