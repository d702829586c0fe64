"""Time calls against one another, and print the tables."""

import argparse
import gc
import math
import statistics
import timeit

import numpy as np

ROUNDS, ROUND_SECONDS = 5, 0.03


def parser_for(description, backend="native"):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--backend", choices=("auto", "python", "native"), default=backend)
    return parser


def first_call(call):
    """The result of one call, and its seconds."""
    start = timeit.default_timer()
    return call(), timeit.default_timer() - start


def best_seconds(*calls):
    """Seconds for each call in its best round. The calls take turns, so that a busy spell slows them all."""
    timers = [timeit.Timer(call, "gc.enable()", globals={"gc": gc}) for call in calls]
    counts = [math.ceil(ROUND_SECONDS / min(timer.repeat(2, 1))) for timer in timers]
    return np.min([[timer.timeit(count) / count for timer, count in zip(timers, counts)] for _ in range(ROUNDS)], 0)


def flat(value):
    return np.concatenate([flat(part) for part in value]) if isinstance(value, tuple | list) else np.ravel(value)


def require_agreement(got, want):
    """A wrong answer is not worth timing. The parts of a tuple can differ in scale, so each is judged alone."""
    for part, wanted in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        np.testing.assert_allclose(flat(part), flat(wanted), rtol=1e-6, atol=1e-9 * np.abs(flat(wanted)).max())


def cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else value


class Table:
    """Prints each row as it comes."""

    def __init__(self, title, *columns):
        self.columns, self.rows = columns, []
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}", flush=True)

    def add(self, *values):
        self.rows.append(dict(zip(self.columns, values, strict=True)))
        print(f"| {' | '.join(map(cell, values))} |", flush=True)

    def summarise(self, column):
        values = [row[column] for row in self.rows]
        mean, low, high = (cell(float(each(values))) for each in (statistics.geometric_mean, min, max))
        print(f"\n{column}: geometric mean {mean}, from {low} to {high}.")
