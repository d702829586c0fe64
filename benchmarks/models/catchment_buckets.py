"""Kling-Gupta calibration score of a three-bucket daily rainfall-runoff model."""

import numpy as np

DEFAULTS = {"capacity": 150.0, "shape": 2.0, "percolation": 1.5, "k_fast": 0.3, "k_slow": 0.03, "wilting": 0.7}
WARMUP = 15


def simulate(p, rain, pet):
    store = dict(soil=0.5 * p["capacity"], fast=0.0, slow=20.0)
    flow = []
    for P, E in zip(rain, pet):
        wetness = min(store["soil"] / p["capacity"], 1.0)
        recharge = P * wetness ** p["shape"] if P > 0 else 0.0
        store["soil"] += P - recharge
        store["soil"] -= min(store["soil"], E * min(1.0, wetness / p["wilting"]))
        store["fast"] += recharge
        down = min(p["percolation"], store["fast"])
        store["fast"] -= down
        store["slow"] += down
        q = 0.0
        for name in ("fast", "slow"):
            out = p["k_" + name] * store[name]
            store[name] -= out
            q += out
        flow.append(q)
    return np.convolve(flow, [0.2, 0.5, 0.3])[: len(flow)]


def kge_loss(params, rain, pet, gauged):
    unknown = set(params) - set(DEFAULTS)
    if unknown:
        raise KeyError(f"unknown parameters: {sorted(unknown)}")
    sim = simulate({**DEFAULTS, **params}, rain, pet)[WARMUP:]
    obs = gauged[WARMUP:]
    ok = ~np.isnan(obs)
    sim, obs = sim[ok], obs[ok]
    r = np.corrcoef(sim, obs)[0, 1]
    return np.sqrt((r - 1) ** 2 + (sim.std() / obs.std() - 1) ** 2 + (sim.mean() / obs.mean() - 1) ** 2)


def arguments():
    rng = np.random.default_rng(17)
    rain = rng.gamma(1.2, 9, 1200) * (rng.random(1200) < 0.4)
    gauged = 0.6 + np.convolve(rain, 0.12 * 0.7 ** np.arange(10))[:1200]
    gauged[[40, 41, 77]] = np.nan
    params = {"capacity": 170.0, "shape": 2.3, "percolation": 1.1, "k_fast": 0.26, "wilting": 0.8}
    return params, rain, 2.5 + np.sin(np.arange(1200) / 58), gauged


MODEL, WRT = kge_loss, (0,)
