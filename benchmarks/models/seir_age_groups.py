"""Poisson deviance of weekly admissions under an age-structured SEIR model with a lockdown."""

import numpy as np
from scipy import special

POP = np.array([2.1e5, 5.6e5, 1.8e5])
CONTACTS = np.array([[7.5, 4.8, 0.7], [1.8, 8.2, 1.1], [0.8, 3.4, 2.6]])


def deriv(state, beta, sigma, gamma, out):
    S, E, I, R = state
    dS, dE, dI, dR = out
    infections = beta * S * CONTACTS.dot(I / POP)
    np.negative(infections, out=dS)
    dE[:] = infections - sigma * E
    dI[:] = sigma * E - gamma * I
    np.multiply(gamma, I, out=dR)


def deviance(theta, severity, admissions, lockdown_day=20, steps_per_day=20):
    beta0, sigma, gamma, seed = np.exp(theta[:4])
    effect = special.expit(theta[4])
    days, dt = 7 * len(admissions), 1 / steps_per_day

    state = np.zeros((4, 3))
    state[1] = seed * POP / POP.sum()
    state[0] = POP - state[1]
    rate = np.empty_like(state)
    onsets = np.zeros((days, 3))
    for n in range(days * steps_per_day):
        day = n // steps_per_day
        beta = beta0 if day < lockdown_day else beta0 * (1 - effect)
        deriv(state, beta, sigma, gamma, rate)
        onsets[day] += dt * sigma * state[1]
        state += dt * rate
    if (state < 0).any():
        raise FloatingPointError("negative compartment; take more steps per day")

    expected = onsets.reshape(-1, 7, 3).sum(axis=1) * severity
    return 2 * np.sum(special.xlogy(admissions, admissions / expected) - admissions + expected)


def arguments():
    admissions = np.array([[0, 1, 1], [0, 3, 4], [1, 11, 12], [1, 17, 19], [2, 15, 14], [0, 10, 12]])
    return np.array([-3.0, -1.2, -1.6, 4.5, 0.6]), np.array([0.002, 0.012, 0.08]), admissions


MODEL, WRT = deviance, (0, 1)
