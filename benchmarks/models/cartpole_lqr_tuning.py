"""Closed-loop cost of a nonlinear cart-pole under an LQR gain, as a function of the LQR weights."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.linalg


@dataclass(frozen=True)
class Plant:
    cart: float = 1.0
    bob: float = 0.2
    length: float = 0.5
    g = 9.81

    def linearised(self, dt):
        M = np.zeros((5, 5))
        M[0, 2] = M[1, 3] = 1
        M[2, 1], M[2, 4] = -self.bob * self.g / self.cart, 1 / self.cart
        M[3, 1], M[3, 4] = (self.cart + self.bob) * self.g / (self.cart * self.length), -1 / (self.cart * self.length)
        step = scipy.linalg.expm(M * dt)
        return step[:4, :4], step[:4, 4:]

    def accelerations(self, x, u):
        s, c = np.sin(x[1]), np.cos(x[1])
        cart = (u + self.bob * s * (self.length * x[3] ** 2 - self.g * c)) / (self.cart + self.bob * s**2)
        return np.array([cart, (self.g * s - c * cart) / self.length])


def dlqr(A, B, Q, R, tol=1e-12, max_iter=600):
    P, converged, n = Q, False, 0
    while not converged and n < max_iter:
        K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
        P, previous = Q + A.T @ P @ (A - B @ K), P
        converged = np.max(np.abs(P - previous)) < tol * np.max(P)
        n += 1
    if not converged:
        warnings.warn("Riccati iteration stopped early")
    return K


def closed_loop_cost(log_weights, plant, x0, dt=0.08, u_max=6.0):
    K = dlqr(*plant.linearised(dt), np.diag(np.exp(log_weights[:-1])), np.atleast_2d(np.exp(log_weights[-1])))
    x, cost = np.array(x0), 0.0
    position, velocity = x[:2], x[2:]
    for _ in range(400):
        u = -(K @ x).squeeze()
        if abs(u) > u_max:
            u = np.sign(u) * u_max
        velocity += dt * plant.accelerations(x, u)
        position += dt * velocity
        cost += dt * (position @ position + 0.01 * u**2)
    return cost


def arguments():
    return np.log([3.0, 8.0, 0.5, 0.6, 0.2]), Plant(), [0.2, 0.22, 0.0, 0.0]


MODEL, WRT = closed_loop_cost, (0, 1, 2)
