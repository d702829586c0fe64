"""Training loss of a layered classifier with batch normalisation and dropout."""

import numpy as np


class Dense:
    def __init__(self, n_in, n_out, rng):
        self.W = rng.normal(scale=np.sqrt(2 / n_in), size=(n_in, n_out))
        self.b = rng.normal(scale=0.1, size=n_out)

    def forward(self, x, **_):
        return x @ self.W + self.b


class BatchNorm:
    def __init__(self, width):
        self.gain, self.shift = np.ones(width), np.full(width, 0.1)
        self.running_mean = np.zeros(width)

    def forward(self, x, training=False, **_):
        mean = x.mean(axis=0) if training else self.running_mean
        if training:
            self.running_mean = 0.9 * self.running_mean + 0.1 * mean
        return self.gain * (x - mean) / np.sqrt(x.var(axis=0) + 1e-5) + self.shift


class ReluDropout:
    keep = 0.8

    def forward(self, x, training=False, rng=None):
        x = x.copy()
        x[x < 0] = 0
        if training:
            x *= (rng.random(x.shape) < self.keep) / self.keep
        return x


class Network:
    def __init__(self, *layers):
        self.layers = list(layers)

    def __iter__(self):
        return iter(self.layers)

    def __call__(self, x, **options):
        for layer in self:
            x = layer.forward(x, **options)
        return x


def cross_entropy(net, x, labels, seed=0, weight_decay=1e-3):
    logits = net(x, training=True, rng=np.random.default_rng(seed))
    logits -= logits.max(axis=1, keepdims=True)
    probs = np.exp(logits)
    probs /= probs.sum(axis=1, keepdims=True)
    penalty = sum((layer.W**2).sum() for layer in net if hasattr(layer, "W"))
    return -np.log(probs[range(len(labels)), labels]).mean() + weight_decay * penalty


def arguments():
    rng = np.random.default_rng(40)
    net = Network(Dense(5, 12, rng), BatchNorm(12), ReluDropout(), Dense(12, 8, rng), ReluDropout(), Dense(8, 3, rng))
    return net, rng.standard_normal((160, 5)), rng.integers(3, size=160)


MODEL, WRT = cross_entropy, (0,)
