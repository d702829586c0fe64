"""The cost of writing `rk4_fit` with closures or with objects, against plain functions."""

import functools
from dataclasses import dataclass

import numpy as np

import ssagrad
from benchmarks.timing import Table, best_seconds, parser_for, require_agreement
from benchmarks.workloads import LOOPS, predator_prey, rk4_fit


def rk4_stepper(slope, dt):
    def step(state):
        k1 = slope(state)
        k2 = slope(state + 0.5 * dt * k1)
        k3 = slope(state + 0.5 * dt * k2)
        k4 = slope(state + dt * k3)
        return state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    return step


def with_closures(rates, observed):
    step = rk4_stepper(lambda state: predator_prey(state, rates), 0.01)
    state, loss = np.array([1.0, 0.5]), 0.0

    def advance(target):
        nonlocal state, loss
        state = step(state)
        loss += np.sum((state - target) ** 2)

    for target in observed:
        advance(target)
    return loss


@dataclass
class Ecosystem:
    growth: float
    predation: float
    feeding: float
    death: float

    def slope(self, state):
        prey, predators = state
        return np.array(
            [
                self.growth * prey - self.predation * prey * predators,
                self.feeding * prey * predators - self.death * predators,
            ]
        )


class Fit:
    def __init__(self, model, dt):
        self.model, self.dt, self.state, self.loss = model, dt, np.array([1.0, 0.5]), 0.0

    def advance(self, target):
        self.state = rk4_stepper(self.model.slope, self.dt)(self.state)
        self.loss += np.sum((self.state - target) ** 2)


def with_objects(rates, observed):
    fit = Fit(Ecosystem(*rates), 0.01)
    for target in observed:
        fit.advance(target)
    return fit.loss


def main():
    backend = parser_for(__doc__).parse_args().backend
    versions, (make_args, *sizes) = (rk4_fit, with_closures, with_objects), LOOPS[rk4_fit]
    table = Table(f"Abstractions, {backend} backend", "version", "steps", "µs", "against plain functions")
    for size in sizes:
        calls = [functools.partial(ssagrad.value_and_grad(f, backend=backend), *make_args(size)) for f in versions]
        for call in calls[1:]:
            require_agreement(call(), calls[0]())
        times = best_seconds(*calls)
        for version, seconds in zip(versions, times):
            table.add(version.__name__, size, 1e6 * seconds, seconds / times[0])


if __name__ == "__main__":
    main()
