"""Differentiate the solution of an ODE by replaying Runge-Kutta steps that resolve its sensitivities too."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import DOP853, RK45

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant
from ssagrad.rules.solvers.collocation import implicit_grid, implicit_path
from ssagrad.rules.solvers.explicit import Tableau, control_of, explicit_path, explicit_step, march, tableau_of
from ssagrad.rules.solvers.probe import Probe, Sample, has_moving_jump, probes, sample

MOST_STEPS = 1_000_000


class Settings(NamedTuple):
    rtol: Any
    atol: Any
    max_step: float
    evaluations: int | None  # how many the caller's solver took, if it can handle stiff problems


class Plan(NamedTuple):
    tableau: Tableau
    grid: np.ndarray
    stages: list[np.ndarray]  # of each step, if they are implicit
    places: np.ndarray  # of the wanted times in the grid


def meets_moving_jump(found: Sequence[Probe], rates: Any, y0: np.ndarray, plan: Plan) -> bool:
    tangents = np.random.default_rng(0).uniform(0.5, 1.5, (len(found), len(y0)))

    def evaluate(point: np.ndarray) -> Sample:
        return sample(found, rates, float(point[0].real), np.vstack([point[1:], tangents]))

    evaluate(np.append(plan.grid[0], y0))
    if not any(probe.may_decide for probe in found):
        return False
    path = (
        [y0, *(each[2] for each in plan.stages)] if plan.stages else explicit_path(rates, plan.tableau, y0, plan.grid)
    )
    points = list(np.column_stack([plan.grid, path]))
    return has_moving_jump(evaluate, points, list(map(evaluate, points)))


def make_plan(
    found: Sequence[Probe], rates: Any, y0: Any, moves: bool, t0: Any, wanted: np.ndarray, settings: Settings
) -> Plan | None:
    """None if the sensitivities cannot be had. The start `moves` if it has a derivative."""
    times, y0 = np.append(float(t0), wanted), y0.copy()  # which no probe finds a shadow for
    # SciPy's default tolerances leave errors of several per cent in a sensitivity.
    rtol = float(np.clip(np.min(settings.rtol), 1e-13, 1e-6))
    atol = np.full(len(y0), np.clip(settings.atol, 1e-20, 1e-9))
    method = RK45 if rtol > 1e-9 else DOP853
    control = control_of(method, rtol, atol, float(settings.max_step))
    start = np.vstack([y0, moves * np.random.default_rng(0).uniform(0.5, 1.5, (len(found), len(y0)))])
    # An explicit method that takes many more steps than the caller's solver is held back by stiffness.
    is_stiff = settings.evaluations is not None and not np.iscomplexobj(y0)
    budget = len(times) + (5 * int(settings.evaluations or 0) + 500 if is_stiff else MOST_STEPS)
    grid, stages = times, list[np.ndarray]()
    with np.errstate(all="ignore"):
        first = min(method(rates, times[0], y0, times[-1], control.max_step, rtol, atol).h_abs, control.max_step)
        for probe, tangent in zip(found, start[1:]):
            given = (rates, None, control, None, y0, tangent.copy(), grid, None, float(first), None, budget, None)
            grid = probe.vary(march, *given)[0][0]
            if grid[-1] != times[-1]:
                break
        if grid[-1] != times[-1] and is_stiff:
            grid, stages = implicit_grid(found, rates, start, times, control)
        direction = np.sign(times[-1] - times[0])
        plan = Plan(tableau_of(method), grid, stages, np.searchsorted(direction * grid, direction * wanted))
        return None if grid[-1] != times[-1] or meets_moving_jump(found, rates, y0, plan) else plan


constant(make_plan, pure=False)


def follow_trajectory(rates: Any, y0: Any, t0: Any, times: Any, states: Any, settings: Settings) -> Any:
    """`states`, a row for each of `times`, with their derivatives; or as they came if those are unsure."""
    found, shifts = probes((rates, y0, t0, times)), bool(probes((t0, times)))
    plan = make_plan(found, rates, y0, shifts or bool(probes(y0)), t0, times, settings) if found else None
    if plan is None:
        return states
    tableau, grid, stages, places = plan
    # A step of length zero, between a time and its constant copy, carries the derivatives in that time.
    y0 = explicit_step(rates, tableau, t0, y0, grid[0] - t0) if shifts else y0
    rows = (implicit_path(rates, stages, y0, grid) if stages else explicit_path(rates, tableau, y0, grid))[places]
    if shifts:
        for k in range(len(rows)):
            rows[k] = explicit_step(rates, tableau, grid[places[k]], rows[k], times[k] - grid[places[k]])
    return exact_value(rows, states)
