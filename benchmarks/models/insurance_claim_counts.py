"""Log posterior of a zero-inflated negative binomial regression with regional random intercepts."""

import numpy as np
from scipy.special import expit, gammaln, log_expit


def unpack(vector, **sizes):
    pieces = np.split(vector, np.cumsum(list(sizes.values()))[:-1])
    return {name: piece if piece.size > 1 else piece[0] for name, piece in zip(sizes, pieces)}


def nb_logpmf(y, mu, size):
    return (
        gammaln(y + size)
        - gammaln(size)
        - gammaln(y + 1)
        + size * np.log(size / (size + mu))
        + y * np.log(mu / (size + mu))
    )


def log_posterior(vector, data):
    X, y = data["X"], data["claims"]
    regions, member = np.unique(data["region"], return_inverse=True)
    p = unpack(vector, beta=X.shape[1] + 1, z=len(regions), log_tau=1, log_size=1, zero=1)

    design = np.c_[np.ones(len(y)), (X - X.mean(0)) / X.std(0)]
    eta = design @ p["beta"] + np.exp(p["log_tau"]) * p["z"][member] + np.log(data["exposure"])
    ll = log_expit(-p["zero"]) + nb_logpmf(y, np.exp(eta), np.exp(p["log_size"]))
    none = y == 0
    ll[none] = np.logaddexp(ll[none], np.log(expit(p["zero"])))

    prior = -0.5 * np.inner(p["z"], p["z"]) - np.sum(p["beta"][1:] ** 2) / 8
    prior += p["log_tau"] - np.log1p(np.exp(2 * p["log_tau"]))
    return ll.sum() + prior


def arguments():
    rng = np.random.default_rng(23)
    data = {
        "X": rng.normal([45, 9, 1.6], [12, 4, 0.4], (800, 3)),
        "claims": rng.negative_binomial(2, 0.55, 800) * (rng.random(800) > 0.2),
        "region": rng.choice(["north", "coast", "hills", "city"], 800),
        "exposure": rng.uniform(0.3, 1, 800),
    }
    return rng.normal(0, 0.5, 11), data


MODEL, WRT = log_posterior, (0,)
