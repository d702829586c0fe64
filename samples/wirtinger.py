"""The Wirtinger derivatives of a real function of a complex matrix.

The gradient is df/dRe + i df/dIm, which is twice df/d(conj U). For a real f, df/dU is the conjugate of that.
"""

import numpy as np

import ssagrad


def energy(u):
    return np.trace(u @ u).real + np.sum(np.abs(u) ** 2)


def main():
    u = np.array([[1 + 2j, 0.5 - 1j], [-0.3j, 2 + 0.1j]])
    by_conjugate = ssagrad.grad(energy)(u) / 2
    by_u = by_conjugate.conj()
    print(f"f(U) = Re tr(U U) + |U|^2 = {energy(u):.4f}")
    print(f"df/dU =\n{by_u}\ndf/d(conj U) =\n{by_conjugate}")
    print(f"distance from the closed form, transpose(U) + conj(U): {np.linalg.norm(by_u - u.T - u.conj()):.1e}")
    return u, by_u


if __name__ == "__main__":
    main()
