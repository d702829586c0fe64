"""Gradient time at n and 10n items. A ratio near 10 is linear, and one near 100 is quadratic."""

import functools

import numpy as np

import ssagrad
from benchmarks.timing import Table, best_seconds, parser_for
from benchmarks.workloads import ARRAYS, LOOPS


def build_list(x):
    items = [0.0]
    for value in x:
        items.append(0.5 * items[-1] + value)
    return sum(items)


def build_comprehension(x):
    return np.sum(np.array([value * value for value in x]))


def read_one_by_one(x):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * x[i]
    return total


CASES = {
    "append to a list": (build_list, np.array),
    "list comprehension": (build_comprehension, np.array),
    "read an array": (read_one_by_one, np.array),
    "read a list": (read_one_by_one, np.ndarray.tolist),
}
# The power of a workload's size that its work grows with, where that is not 1.
POWERS = {"heat": 2, "seidel": 2, "lennard_jones": 2, "soft_dtw": 2, "gaussian_process": 3}


def time_workloads():
    table = Table("Linearity, native backend", "workload", "large size", "ten times the work", "ratio")
    for workload, (make_args, _, size) in {**LOOPS, **ARRAYS}.items():
        name, slope = workload.__name__, ssagrad.grad(workload, backend="native")
        larger = size + 3 if name == "binary_tree" else round(size * 10 ** (1 / POWERS.get(name, 1)))
        short, long = best_seconds(*(functools.partial(slope, *make_args(each)) for each in (size, larger)))
        table.add(name, size, larger, long / short)


def main():
    parser = parser_for(__doc__, backend="python")
    parser.add_argument("-n", type=int, default=5000)
    options = parser.parse_args()
    table = Table(f"Linearity, {options.backend} backend", "program", "n", "ms at n", "ms at 10n", "ratio")
    for title, (function, convert) in CASES.items():
        slope = ssagrad.grad(function, backend=options.backend)
        inputs = [convert(np.linspace(0.0, 1.0, n)) for n in (options.n, 10 * options.n)]
        short, long = 1e3 * best_seconds(*(functools.partial(slope, x) for x in inputs))
        table.add(title, options.n, short, long, long / short)
    time_workloads()


if __name__ == "__main__":
    main()
