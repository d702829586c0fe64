"""Bits per character of a single-layer LSTM language model with single-precision weights."""

import numpy as np

TEXT = "the tide turns at ten and the nets set"
VOCAB = sorted(set(TEXT))
CHAR_TO_ID = {ch: i for i, ch in enumerate(VOCAB)}

sigmoid = lambda x: 1.0 / (1.0 + np.exp(-x))


def lstm_cell(weights, x, h, c):
    i, f, o, g = np.split(np.dot(weights["W"], np.r_[x, h]) + weights["b"], 4)
    c = sigmoid(f + 1.0) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def bits_per_char(model, text):
    ids = [CHAR_TO_ID[ch] for ch in text.lower() if ch in CHAR_TO_ID]
    hidden = model["out"]["W"].shape[1]
    hs, cs = {-1: np.zeros(hidden)}, {-1: np.zeros(hidden)}
    loss = 0
    for t, (current, following) in enumerate(zip(ids, ids[1:])):
        hs[t], cs[t] = lstm_cell(model["cell"], model["embed"][current], hs[t - 1], cs[t - 1])
        scores = model["out"]["W"] @ hs[t] + model["out"]["b"]
        p = np.exp(scores - np.max(scores))
        loss += -np.log2(p[following] / np.sum(p))
    return loss / (len(ids) - 1)


def arguments():
    rng = np.random.default_rng(9)
    init = lambda *shape: (0.4 * rng.standard_normal(shape)).astype(np.float32)
    V, D, H = len(VOCAB), 4, 6
    model = {
        "embed": init(V, D),
        "cell": {"W": init(4 * H, D + H), "b": init(4 * H)},
        "out": {"W": init(V, H), "b": init(V)},
    }
    return model, TEXT * 10


MODEL, WRT = bits_per_char, (0,)
