"""Penalised likelihood of a population pharmacokinetic model with repeated oral doses and censored assays."""

from collections import namedtuple
from math import erf, exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

Dose = namedtuple("Dose", "time amount")
LLOQ = 0.4  # assay limit, mg/L


class Kinetics(NamedTuple):
    ka: float
    clearance: float
    volume: float
    lag: float

    def concentration(self, t, doses):
        ke = self.clearance / self.volume
        scale = self.ka / (self.volume * (self.ka - ke))
        ages = ((t - d.time - self.lag, d.amount) for d in doses)
        return sum(amount * scale * (exp(-ke * age) - exp(-self.ka * age)) for age, amount in ages if age > 0)


def individual(typical, eta, weight):
    size = weight / 70
    return typical._replace(
        clearance=typical.clearance * size**0.75 * exp(eta[0]), volume=typical.volume * size * exp(eta[1])
    )


def objective(typical, etas, error_model, patients):
    additive, proportional = error_model
    total = 0
    for eta, patient in zip(etas, patients, strict=True):
        pk = individual(typical, eta, patient.get("weight", 70))
        for t, observed in patient["samples"]:
            c = pk.concentration(t, patient["doses"])
            sd = sqrt(additive**2 + (proportional * c) ** 2)
            if observed is None:
                total -= 2 * log(0.5 * (1 + erf((LLOQ - c) / (sd * sqrt(2)))))
            else:
                total += log(2 * pi * sd**2) + ((observed - c) / sd) ** 2
    return total + (etas**2 / [0.09, 0.04]).sum()


def arguments():
    twice = [Dose(0, 200), Dose(12, 200)]
    patients = [
        {"weight": 58, "doses": twice, "samples": [(1, 3.1), (4, 4.6), (13, 4.9), (24, 2.2), (48, None)]},
        {"doses": twice[:1], "samples": [(0.25, None), (2, 4.0), (8, 2.1), (30, None)]},
        {"weight": 91, "doses": twice + [Dose(24, 100)], "samples": [(3, 3.0), (14, 4.4), (26, 3.1)]},
    ]
    return (
        Kinetics(1.1, 4.2, 41.0, 0.35),
        np.random.default_rng(4).normal(0, 0.15, (30, 2)),
        (0.15, 0.12),
        patients * 10,
    )


MODEL, WRT = objective, (0, 1, 2)
