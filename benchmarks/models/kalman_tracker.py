"""Prediction-error likelihood of a constant-velocity Kalman filter with dropped and gated fixes."""

import numpy as np
from numpy.linalg import inv, slogdet


class KalmanFilter:
    GATE = 25.0

    def __init__(self, q, r, dt):
        eye = np.eye(2)
        self.F = np.block([[eye, dt * eye], [np.zeros((2, 2)), eye]])
        self.H = np.hstack((eye, np.zeros((2, 2))))
        self.Q = q * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], eye)
        self.R = np.diag(r**2)
        self.x = np.zeros((4, 1))
        self.P = 10.0 * np.eye(4)
        self.loglik = 0.0
        self.rejected = 0

    def predict(self):
        self.x = np.dot(self.F, self.x)
        self.P = self.F.dot(self.P).dot(self.F.T) + self.Q

    def update(self, z):
        y = z.reshape(2, 1) - self.H @ self.x
        S = self.H @ self.P @ self.H.T + self.R
        Si = inv(S)
        d2 = (y.T @ Si @ y).item()
        if d2 > self.GATE:
            self.rejected += 1
            return
        K = self.P @ self.H.T @ Si
        self.x += K @ y
        self.P -= K @ S @ K.T
        self.loglik -= 0.5 * (d2 + slogdet(2 * np.pi * S)[1])


def neg_log_likelihood(log_q, log_r, fixes, dt=0.5):
    kf = KalmanFilter(np.exp(log_q), np.exp(log_r), dt)
    for z in fixes:
        kf.predict()
        if np.isfinite(z).all():
            kf.update(z)
    return -kf.loglik + 0.5 * kf.GATE * kf.rejected


def arguments():
    rng = np.random.default_rng(7)
    fixes = np.cumsum(np.cumsum(0.15 * rng.standard_normal((400, 2)), 0), 0) + 0.4 * rng.standard_normal((400, 2))
    fixes[[9, 10, 25]] = np.nan
    fixes[18] += 30
    return -1.2, np.array([-0.8, -1.0]), fixes


MODEL, WRT = neg_log_likelihood, (0, 1)
