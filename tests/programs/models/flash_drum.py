"""Chemical engineering: the margin of two flash drums in series, with Wilson activity coefficients."""

import numpy as np
from scipy.optimize import brentq

ANTOINE = {
    "acetone": (4.42448, 1312.253, -32.445),
    "methanol": (5.20409, 1581.341, -33.5),
    "water": (4.6543, 1435.264, -64.848),
}


class Mixture:
    def __init__(self, interactions):
        self.interactions = np.where(np.eye(3, dtype=bool), 1.0, interactions)

    def activity(self, x):
        mixed = self.interactions @ x
        return np.exp(1 - np.log(mixed) - (x / mixed) @ self.interactions)

    def flash(self, feed, temperature, pressure):
        saturation = np.array([10 ** (a - b / (temperature + c)) for a, b, c in ANTOINE.values()])
        z = x = feed / np.sum(feed)
        for _ in range(8):
            k = self.activity(x) * saturation / pressure
            poles = 1 / (1 - k.max()), 1 / (1 - k.min())
            split = brentq(lambda v: np.sum(z * (k - 1) / (1 + v * (k - 1))), poles[0] + 1e-9, poles[1] - 1e-9)
            x = z / (1 + split * (k - 1))
        vapour = feed.sum() * split * k * x
        return vapour, feed - vapour


def margin(temperatures, feed, interactions):
    mixture, streams, liquid = Mixture(interactions), [], feed
    for temperature in temperatures:
        vapour, liquid = mixture.flash(liquid, temperature, pressure=1.013)
        streams.append(vapour)
    product = dict(zip(ANTOINE, np.sum(streams, axis=0)))
    return 3.0 * product["acetone"] + product["methanol"] - 0.5 * product["water"] - 0.01 * max(temperatures)


def cases():
    def args():
        interactions = np.array([[1.0, 0.65, 0.16], [0.77, 1.0, 0.43], [0.40, 0.94, 1.0]])
        return [343.0, 351.0], np.array([2.0, 3.0, 5.0]), interactions

    yield {"fn": margin, "args": args, "wrt": (0, 1, 2), "step": 1e-5}
