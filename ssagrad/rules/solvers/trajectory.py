"""Differentiate the solution of an ODE by replaying Runge-Kutta steps that resolve its sensitivities too."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import DOP853, RK45, Radau, solve_ivp

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant, refuse
from ssagrad.rules.solvers.implicit import follow_root
from ssagrad.rules.solvers.probe import Probe, Sample, has_moving_jump, probes, sample
from ssagrad.rules.solvers.results import detached

# Radau IIA is collocation at these nodes: its matrix integrates each power of t exactly.
RADAU_NODES = np.array([0.4 - 0.1 * np.sqrt(6.0), 0.4 + 0.1 * np.sqrt(6.0), 1.0])
POWERS = np.arange(3)
RADAU_MATRIX = (RADAU_NODES[:, None] ** (POWERS + 1) / (POWERS + 1)) @ np.linalg.inv(RADAU_NODES[:, None] ** POWERS)


class Settings(NamedTuple):
    rtol: Any
    atol: Any
    max_step: float
    may_be_stiff: bool


class Step(NamedTuple):
    start: float
    length: float
    stages: np.ndarray | None  # the solved stages of an implicit step


class Planner:
    """Solves for the state together with its tangents, to learn which steps they need."""

    def __init__(self, found: Sequence[Probe], rates: Any, y0: np.ndarray, moves: bool, settings: Settings) -> None:
        self.found, self.rates = found, rates
        tangents = moves * np.random.default_rng(0).uniform(0.5, 1.5, (len(found), len(y0)))
        self.start = np.vstack([y0, tangents])
        self.options = {
            # SciPy's default tolerances leave errors of several per cent in a sensitivity.
            "rtol": np.clip(np.min(settings.rtol), 1e-13, 1e-6),
            "atol": np.broadcast_to(np.clip(settings.atol, 1e-20, 1e-9), self.start.shape).ravel(),
            "max_step": settings.max_step,
        }

    def evaluate(self, point: np.ndarray) -> Sample:
        return sample(self.found, self.rates, float(point[0].real), point[1:].reshape(self.start.shape))

    def extended_rates(self, t: float, state: np.ndarray) -> np.ndarray:
        return self.evaluate(np.append(t, state)).rows.ravel()

    def steps(self, method: Any, times: np.ndarray, budget: float) -> list[list[Step]] | None:
        """The steps from each time to the next; None if the solver fails or runs over `budget`."""
        state, length, spans = self.start.ravel(), 0.0, []
        self.points = [np.append(times[0], state)]
        for start, end in zip(times, times[1:]):
            spans.append(list[Step]())
            if start == end:
                continue
            first = min(length, abs(end - start)) or None
            solver = method(self.extended_rates, start, state, end, first_step=first, **self.options)
            while solver.status == "running":
                solver.step()
                if solver.status == "failed" or len(self.points) > budget:
                    return None
                t, h, stages = float(solver.t_old), float(solver.t - solver.t_old), None
                if method is Radau:
                    stages = solver.dense_output()(t + h * RADAU_NODES).T[:, : self.start.shape[1]].copy()
                spans[-1].append(Step(t, h, stages))
                self.points.append(np.append(solver.t, solver.y))
            state, length = solver.y, solver.h_abs
        return spans

    def meets_moving_jump(self) -> bool:
        return has_moving_jump(self.evaluate, self.points, [*map(self.evaluate, self.points)])

    def explicit_budget(self, times: np.ndarray) -> int:
        """An explicit method that takes more steps than this is held back by stiffness."""
        options = {**self.options, "atol": self.options["atol"][: self.start.shape[1]]}
        steps = solve_ivp(self.rates, times[[0, -1]], self.start[0], "LSODA", **options).t
        return 2 * (len(steps) + len(times)) + 100


def plan(found: Sequence[Probe], rates: Any, y0: Any, moves: bool, times: Any, settings: Settings) -> tuple | None:
    """An explicit method's tableau, each step's start and length, implicit steps' stages, and the count at each time.

    None if the sensitivities cannot be had.
    """
    planner = Planner(found, rates, y0, moves, settings)
    method = RK45 if planner.options["rtol"] > 1e-9 else DOP853
    with np.errstate(all="ignore"):
        if settings.may_be_stiff and not np.iscomplexobj(y0):
            spans = planner.steps(method, times, planner.explicit_budget(times)) or planner.steps(Radau, times, 1e5)
        else:
            spans = planner.steps(method, times, 1e6)
        if spans is None or any(probe.has_decided for probe in found) and planner.meets_moving_jump():
            return None
    steps = [step for span in spans for step in span]
    grid = np.reshape([step[:2] for step in steps], (-1, 2))
    stages = [step.stages for step in steps if step.stages is not None]
    return (method.A, method.B, method.C), grid, stages, np.cumsum([len(span) for span in spans])


constant(plan, pure=False)


def explicit_step(rates: Any, tableau: tuple, t: Any, y: Any, h: Any) -> Any:
    a, b, c = tableau
    slopes = np.zeros((len(b), len(y)), y.dtype)
    for i in range(len(b)):
        slopes[i] = rates(t + c[i] * h, y + h * (a[i, :i] @ slopes[:i]))
    return y + h * (b @ slopes)


def radau_stages(stages: Any, *inputs: Any) -> Any:
    return stages.copy()


refuse("the right-hand side of this ODE cannot be differentiated along the solution.", radau_stages)


def implicit_step(rates: Any, y: Any, step: Step) -> Any:
    def residual(stages: Any) -> Any:
        slopes = np.array([rates(step.start + RADAU_NODES[i] * step.length, stages[i].copy()) for i in range(3)])
        return stages - y - (step.length * RADAU_MATRIX) @ slopes

    return follow_root(residual, radau_stages(step.stages, y, rates), np.inf)[2]


def follow_trajectory(rates: Any, y0: Any, times: Any, states: Any, settings: Settings) -> Any:
    """`states`, a row for each of `times[1:]`, with their derivatives; or as they came if those are unsure."""
    found, fixed, shifts = probes((rates, y0, times)), detached(times), bool(probes(times))
    planned = plan(found, rates, y0, shifts or bool(probes(y0)), fixed, settings) if found and len(states) else None
    if planned is None:
        return states
    tableau, grid, stages, counts = planned
    # A step of length zero, between a time and its constant copy, carries the derivatives in that time.
    path = np.empty((len(grid) + 1, len(y0)), y0.dtype)
    path[0] = explicit_step(rates, tableau, times[0], y0, fixed[0] - times[0]) if shifts else y0
    if stages:
        for k in range(len(grid)):
            path[k + 1] = implicit_step(rates, path[k].copy(), Step(grid[k, 0], grid[k, 1], stages[k]))
    else:
        for k in range(len(grid)):
            path[k + 1] = explicit_step(rates, tableau, grid[k, 0], path[k], grid[k, 1])
    rows = path[counts]
    if shifts:
        for k in range(len(rows)):
            rows[k] = explicit_step(rates, tableau, fixed[k + 1], rows[k], times[k + 1] - fixed[k + 1])
    return exact_value(rows, states)
