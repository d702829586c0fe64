"""Price of an American option on a Cox-Ross-Rubinstein binomial lattice."""

import enum
import math

import numpy as np


class Right(enum.Enum):
    CALL = 1
    PUT = -1


def lattice_price(spot, strike, rate, vol, expiry, right=Right.PUT, dividend=0.0, steps=600):
    if vol <= 0 or expiry <= 0:
        raise ValueError("vol and expiry must be positive")
    dt = expiry / steps
    up = math.exp(vol * math.sqrt(dt))
    p = (math.exp((rate - dividend) * dt) - 1 / up) / (up - 1 / up)
    assert 0 < p < 1, "the lattice admits arbitrage"
    discount = math.exp(-rate * dt)

    prices = spot * up ** np.arange(-steps, steps + 1, 2)
    values = np.maximum(right.value * (prices - strike), 0)
    for n in reversed(range(1, steps + 1)):
        values[:n] = discount * (p * values[1 : n + 1] + (1 - p) * values[:n])
        prices = prices[:-1] * up
        np.maximum(values[:n], right.value * (prices - strike), out=values[:n])
    return values[0]


def arguments():
    return 100.0, 104.0, 0.045, 0.27, 0.75


MODEL, WRT = lattice_price, (0, 1, 2, 3, 4)
