"""Broadcasting, unusual shapes and layouts, and types other than float64."""

import numpy as np


def size_one_axes(column, row, single):
    return np.sum(np.sin(column * row + single) * np.broadcast_to(row, (2, 3, 3)))


def einsum_stretches_size_one_axis(a, b):
    return np.einsum("ij,ij->", a * a, b) + np.einsum("ij->j", a)[1] ** 2


def zero_dimensional_array(s):
    alias = t = s.copy()
    t *= s
    return np.sum(alias * np.arange(3.0)) + s[()] ** 3


def empty_arrays(x, nothing):
    joined = np.concatenate([nothing, x, x[4:]])
    return np.sum(joined**2) * np.prod(nothing) + np.sum(np.diff(x[:1])) + np.sum(np.cumprod(x[x > 99.0]))


def float32_meets_float64(narrow, wide):
    return np.sum(np.tanh(narrow * 0.5) * wide) + narrow[0] * narrow[1]


def real_input_complex_inside(x):
    z = np.exp(1j * x) * (x + 2j)
    return np.sum(z.imag * np.abs(z + 1.0)) + (z[0] * np.conj(z[1])).real


def complex_and_real_inputs(z, r):
    return np.sum(np.exp(z * r).imag) + np.abs(np.vdot(z, z[::-1] ** 2))


def fortran_order(m):
    flat = m.reshape(-1, order="F") * m.flatten(order="K") * m.reshape(-1)
    return np.sum(flat * np.arange(1.0, 7.0))


def negative_strides(x):
    total = 0.0
    for i in range(len(x)):
        total += (i + 1) * x[i] * x[::-1][i - 1]
    return total


def read_only_input(x):
    total = 0.0
    for i in range(3):
        total += np.sum(x[i] ** 2) * x[0, i]
    return total


def lists_passed_to_numpy(values):
    m = np.array([values[:2], [1, values[0] * values[2]]])
    return np.sum(np.exp(values)) + np.dot(values, [1, 2, values[1]]) + np.trace(m @ m)


def keepdims_and_negative_axes(cube):
    centred = cube - cube.mean(axis=(0, -1), keepdims=True)
    return np.sum(np.max(centred, axis=-2) * np.sum(cube**2, axis=-1) * np.cumsum(cube, -3)[1])


def integer_scalar(n):
    return n * n * n + n / 4


def integer_array(counts):
    total = 0
    for c in counts:
        total += c * c
    return total / 4


def vector():
    return (np.array([0.7, -1.3, 1.9, 0.4]),)


def grid(*shape):
    return np.sin(1.0 + 1.7 * np.arange(np.prod(shape))).reshape(shape)


def cases():
    yield {"fn": size_one_axes, "args": lambda: (grid(3, 1), grid(3), grid(1, 1, 1)), "wrt": (0, 1, 2)}
    yield {"fn": einsum_stretches_size_one_axis, "args": lambda: (grid(2, 3), grid(2, 1)), "wrt": (0, 1)}
    yield {"fn": zero_dimensional_array, "args": lambda: (np.array(1.3),)}
    yield {"fn": empty_arrays, "args": lambda: (*vector(), np.zeros(0)), "wrt": (0, 1)}
    yield {
        "fn": float32_meets_float64,
        "args": lambda: (grid(3).astype(np.float32), grid(2, 3)),
        "wrt": (0, 1),
        "rtol": 1e-4,
    }
    yield {"fn": real_input_complex_inside, "args": vector}
    yield {"fn": complex_and_real_inputs, "args": lambda: (np.array([0.3 + 0.8j, -1.1 + 0.2j]), 0.7), "wrt": (0, 1)}
    yield {"fn": fortran_order, "args": lambda: (np.asfortranarray(grid(2, 3)),)}
    yield {"fn": negative_strides, "args": lambda: (grid(9)[::-2],)}
    yield {"fn": read_only_input, "args": lambda: (np.broadcast_to(grid(3), (3, 3)),)}
    yield {"fn": lists_passed_to_numpy, "args": lambda: ([0.7, -1.3, 0.4],)}
    yield {"fn": keepdims_and_negative_axes, "args": lambda: (grid(3, 3, 3),)}
    yield {"fn": integer_scalar, "args": lambda: (3,), "expect": (27.25,)}
    yield {"fn": integer_array, "args": lambda: (np.array([1, -2, 5]),), "expect": (np.array([0.5, -1.0, 2.5]),)}
