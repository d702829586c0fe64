"""Steady groundwater heads by over-relaxed Gauss-Seidel sweeps, compared with borehole readings."""

import numba
import numpy as np


@numba.njit
def sweep(head, trans, source, omega):
    ny, nx = head.shape
    change = 0.0
    for j in range(1, ny - 1):
        for i in range(1, nx - 1):
            tw = 0.5 * (trans[j, i] + trans[j, i - 1])
            te = 0.5 * (trans[j, i] + trans[j, i + 1])
            ts = 0.5 * (trans[j, i] + trans[j - 1, i])
            tn = 0.5 * (trans[j, i] + trans[j + 1, i])
            new = tw * head[j, i - 1] + te * head[j, i + 1] + ts * head[j - 1, i] + tn * head[j + 1, i]
            delta = (new + source[j, i]) / (tw + te + ts + tn) - head[j, i]
            head[j, i] += omega * delta
            change = max(change, abs(delta))
    return change


def borehole_misfit(logt, recharge, wells, boreholes):
    trans = 10.0**logt
    source = np.full(logt.shape, recharge)
    for j, i, rate in wells:
        source[j, i] -= rate
    head = np.zeros(logt.shape)
    head[:] = np.linspace(12.0, 9.0, logt.shape[1])
    nsweep = 0
    while sweep(head, trans, source, 1.45) > 1e-12:
        nsweep += 1
        if nsweep > 5000:
            raise RuntimeError("heads did not converge")
    return sum((head[cell] - level) ** 2 for cell, level in boreholes.items())


def arguments():
    logt = 1.5 + 0.25 * np.random.default_rng(8).standard_normal((26, 28))
    return logt, 1.2, [(3, 3, 40.0), (5, 6, 25.0)], {(2, 2): 11.0, (4, 5): 9.6, (6, 7): 9.5}


MODEL, WRT = borehole_misfit, (0, 1, 2)
