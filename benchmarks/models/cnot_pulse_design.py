"""Gate infidelity of piecewise-constant control pulses on two coupled qubits."""

import numpy as np
from scipy.linalg import expm

I2 = np.eye(2)
SX = np.array([[0, 1], [1, 0]], dtype=complex)
SY = np.array([[0, -1j], [1j, 0]])
SZ = np.diag([1.0, -1.0])
CONTROLS = [np.kron(SX, I2), np.kron(SY, I2), np.kron(I2, SX), np.kron(I2, SY)]
CNOT = np.eye(4)[[0, 1, 3, 2]]


def dagger(op):
    return op.conj().T


def propagator(pulses, coupling, duration):
    dt = duration / pulses.shape[0]
    U = np.identity(4, dtype=np.complex128)
    for amplitudes in pulses:
        H = coupling * np.kron(SZ, SZ).astype(complex)
        for u, Hc in zip(amplitudes, CONTROLS):
            H += u * Hc
        U = expm(-1j * dt * H) @ U
    assert np.allclose(dagger(U) @ U, np.eye(4)), "evolution is not unitary"
    return U


def infidelity(pulses, coupling, duration, *, slew_penalty=1e-3):
    overlap = np.trace(dagger(CNOT) @ propagator(pulses, coupling, duration)) / 4
    padded = np.pad(pulses, ((1, 1), (0, 0)))
    return 1 - (overlap * overlap.conjugate()).real + slew_penalty * np.sum(np.diff(padded, axis=0) ** 2)


def arguments():
    return np.random.default_rng(2).uniform(-1, 1, (100, 4)), 0.6, 2.5


MODEL, WRT = infidelity, (0, 1, 2)
