"""Psychometrics: marginal likelihood of a graded response model, by Gauss-Hermite quadrature."""

import numpy as np
from scipy.special import expit, logsumexp


def category_probabilities(slope, thresholds, ability):
    at_least = expit(slope * (ability[:, np.newaxis] - thresholds))
    padded = np.pad(at_least, ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0)))
    return -np.diff(padded, axis=1)


def negative_log_likelihood(items, answers, points=15):
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    weights = weights / weights.sum()
    patterns, counts = np.unique(answers, axis=0, return_counts=True)
    log_joint = np.tile(np.log(weights), (len(patterns), 1))
    for item, column in zip(items, patterns.T):
        thresholds = np.cumsum(np.concatenate([[item["first"]], np.exp(item["log_gaps"])]))
        table = category_probabilities(item["slope"], thresholds, nodes)
        answered = column >= 0
        log_joint[answered] += np.log(table[:, column[answered]].T.clip(min=1e-300))
    prior = sum(np.log(item["slope"]) ** 2 for item in items) / 2
    return prior - counts @ logsumexp(log_joint, axis=1)


def cases():
    def args():
        rng = np.random.default_rng(1)
        items = [{"slope": 0.8 + 0.2 * k, "first": -1.0 + 0.1 * k, "log_gaps": rng.normal(0, 0.2, 2)} for k in range(4)]
        return items, rng.integers(-1, 4, size=(60, 4))

    yield {"fn": negative_log_likelihood, "args": args}
