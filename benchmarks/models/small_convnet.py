"""Multiclass hinge loss of a two-stage convolutional network with max pooling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def conv_same(x, kernels, bias):
    r = kernels.shape[-1] // 2
    x = np.pad(x, [(0, 0), (0, 0), (r, r), (r, r)], mode="reflect")
    windows = sliding_window_view(x, kernels.shape[-2:], axis=(2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, kernels) + bias[None, :, None, None]


def conv_valid(x, kernels, bias):
    N, _, H, W = x.shape
    F, _, kh, kw = kernels.shape
    out = np.zeros((N, F, H - kh + 1, W - kw + 1))
    for i, j in np.ndindex(*out.shape[2:]):
        patch = x[..., i : i + kh, j : j + kw].reshape(N, -1)
        out[:, :, i, j] = patch @ kernels.reshape(F, -1).T + bias
    return out


def max_pool(x, size=2):
    N, C, H, W = x.shape
    return x.reshape(N, C, H // size, size, W // size, size).max(axis=(3, 5))


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


def hinge_loss(params, images, labels):
    (k1, b1), (k2, b2), (w, b) = params
    x = max_pool(elu(conv_same(images / 255.0 - 0.5, k1, b1)))
    x = elu(conv_valid(x, k2, b2))
    scores = x.transpose(0, 2, 3, 1).reshape(len(x), -1) @ w + b
    correct = np.take_along_axis(scores, labels[:, None], axis=1)
    margins = np.maximum(0, scores - correct + 1)
    margins[np.arange(len(x)), labels] = 0
    return margins.sum() / len(x)


def arguments():
    rng = np.random.default_rng(33)
    shapes = [((3, 1, 3, 3), 3), ((4, 3, 3, 3), 4), ((16, 5), 5)]
    params = [(rng.normal(0, 0.4, w), rng.normal(0, 0.1, b)) for w, b in shapes]
    return params, rng.integers(0, 256, (40, 1, 8, 8), dtype=np.uint8), np.array([0, 3, 1, 4] * 10)


MODEL, WRT = hinge_loss, (0,)
