"""Implicit Radau steps, for stiff problems: choosing them under probes, and taking them again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.integrate import Radau

from ssagrad.rules.registry import refuse
from ssagrad.rules.solvers.explicit import Control
from ssagrad.rules.solvers.implicit import follow_root
from ssagrad.rules.solvers.probe import Probe, sample

MOST_STEPS = 100_000
# Radau IIA is collocation at these nodes: its matrix integrates each power of t exactly.
NODES = np.array([0.4 - 0.1 * np.sqrt(6.0), 0.4 + 0.1 * np.sqrt(6.0), 1.0])
POWERS = np.arange(3)
MATRIX = (NODES[:, None] ** (POWERS + 1) / (POWERS + 1)) @ np.linalg.inv(NODES[:, None] ** POWERS)


def implicit_grid(
    found: Sequence[Probe], rates: Any, start: np.ndarray, stops: np.ndarray, control: Control
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The times of steps that include `stops`, and each step's solved stages. They end early on a failure.

    `start` has the state, and then its tangent under each probe, as rows.
    """

    def extended_rates(t: float, state: np.ndarray) -> np.ndarray:
        return sample(found, rates, float(t), state.reshape(start.shape)).rows.ravel()

    options = {"rtol": control.rtol, "atol": np.tile(control.atol, len(start)), "max_step": control.max_step}
    state, length, grid, stages = start.ravel(), 0.0, [stops[0]], list[np.ndarray]()
    for stop in stops:
        if stop == grid[-1]:
            continue
        first = min(length, abs(stop - grid[-1])) or None
        solver = Radau(extended_rates, grid[-1], state, stop, first_step=first, **options)
        while solver.status == "running":
            solver.step()
            if solver.status == "failed" or len(grid) > MOST_STEPS:
                return np.array(grid), stages
            nodes = grid[-1] + (solver.t - grid[-1]) * NODES
            stages.append(solver.dense_output()(nodes).T[:, : start.shape[1]].copy())
            grid.append(solver.t)
        state, length = solver.y, solver.h_abs
    return np.array(grid), stages


def radau_stages(stages: Any, *inputs: Any) -> Any:
    return stages.copy()


refuse("the right-hand side of this ODE cannot be differentiated along the solution.", radau_stages)


def implicit_step(rates: Any, t: Any, y: Any, h: Any, solved: np.ndarray) -> Any:
    def residual(stages: Any) -> Any:
        slopes = np.array([rates(t + NODES[i] * h, stages[i].copy()) for i in range(3)])
        return stages - y - (h * MATRIX) @ slopes

    return follow_root(residual, radau_stages(solved, y, rates), np.inf)[2]


def implicit_path(rates: Any, stages: list[np.ndarray], y: Any, grid: np.ndarray) -> Any:
    path = np.empty((len(grid), len(y)), y.dtype)
    path[0] = y
    for k in range(len(stages)):
        path[k + 1] = implicit_step(rates, grid[k], path[k].copy(), grid[k + 1] - grid[k], stages[k])
    return path
