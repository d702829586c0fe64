"""Log-likelihood of a hidden Markov model for step lengths and turning angles of tracked animals."""

import numpy as np
import scipy.special as sp


def stationary(tpm):
    n = tpm.shape[0]
    return np.linalg.solve((np.eye(n) - tpm + 1).T, np.ones(n))


def transition_matrix(off_diagonal, n):
    logits = np.zeros((n, n))
    logits[~np.eye(n, dtype=bool)] = off_diagonal
    return sp.softmax(logits, axis=1)


def log_emissions(steps, turns, par):
    shape = (par["mean"] / par["sd"]) ** 2
    rate = par["mean"] / par["sd"] ** 2
    x, a = steps[:, None], turns[:, None]
    log_gamma = shape * np.log(rate) + (shape - 1) * np.log(x) - rate * x - sp.gammaln(shape)
    log_von_mises = par["kappa"] * np.cos(a) - np.log(2 * np.pi * sp.i0(par["kappa"]))
    return log_gamma + log_von_mises


def log_likelihood(par, tracks):
    tpm = transition_matrix(par["switch"], len(par["mean"]))
    log_tpm = np.log(tpm)

    def forward(track):
        first, *rest = log_emissions(*track, par)
        alpha = np.log(stationary(tpm)) + first
        for row in rest:
            alpha = sp.logsumexp(alpha[:, None] + log_tpm, axis=0) + row
        return sp.logsumexp(alpha)

    return sum(map(forward, tracks))


def arguments():
    rng = np.random.default_rng(12)
    par = dict(mean=np.array([0.2, 1.0, 3.0]), sd=np.array([0.15, 0.6, 1.4]), kappa=np.array([0.3, 1.1, 4.0]))
    par["switch"] = rng.normal(-1.8, 0.4, 6)
    return par, [(rng.gamma(1.3, 1.0, n), rng.vonmises(0, 1.2, n)) for n in (180, 110, 140)]


MODEL, WRT = log_likelihood, (0,)
