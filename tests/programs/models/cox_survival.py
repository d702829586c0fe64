"""Survival analysis: the stratified Cox partial likelihood, with Efron's correction for ties."""

from collections import defaultdict

import numpy as np


def stratum_log_likelihood(scores, times, died):
    order = np.argsort(-times, kind="stable")
    scores, times, died = scores[order], times[order], died[order]
    hazard = np.exp(scores - scores.max())
    at_risk = np.cumsum(hazard)
    total = 0.0
    for t in np.unique(times[died]):
        tied = np.flatnonzero((times == t) & died)
        last = np.searchsorted(-times, -t, side="right") - 1
        fractions = np.arange(tied.size) / tied.size
        total += np.log(hazard[tied]).sum() - np.log(at_risk[last] - fractions * hazard[tied].sum()).sum()
    return total


def penalised_loss(beta, covariates, times, died, hospitals, ridge=0.1):
    standardised = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    scores = standardised.dot(beta)
    strata = defaultdict(list)
    for patient, hospital in enumerate(hospitals):
        strata[hospital].append(patient)
    fit = sum(stratum_log_likelihood(scores[rows], times[rows], died[rows]) for rows in strata.values())
    return -fit / np.count_nonzero(died) + ridge * np.linalg.norm(beta) ** 2


def cases():
    def args():
        rng = np.random.default_rng(2)
        patients = rng.normal(size=(40, 3)), rng.integers(1, 9, 40), rng.random(40) < 0.7
        return np.array([0.4, -0.3, 0.1]), *patients, ["north", "south"] * 20

    yield {"fn": penalised_loss, "args": args, "wrt": (0, 1)}
