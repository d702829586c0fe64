"""Voltage error of an equivalent-circuit lithium cell with self-heating, discharged until its cut-off."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

SOC_GRID = np.array([0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0])


@dataclass
class RCPair:
    resistance: float
    tau: float
    voltage: float = 0.0

    def advance(self, current: float, dt: float) -> None:
        decay = math.exp(-dt / self.tau)
        self.voltage = decay * self.voltage + (1 - decay) * self.resistance * current


@dataclass
class Cell:
    capacity_ah: float
    r_ref: float
    ocv_table: np.ndarray
    pairs: list[RCPair]
    soc: float = 0.97
    kelvin: float = 296.0

    def __post_init__(self) -> None:
        if not 0.0 <= self.soc <= 1.0:
            raise ValueError("state of charge must lie in [0, 1]")

    @property
    def r0(self) -> float:
        return self.r_ref * math.exp(2400.0 * (1 / self.kelvin - 1 / 298.15))

    def step(self, current: float, dt: float) -> float:
        for pair in self.pairs:
            pair.advance(current, dt)
        self.soc -= current * dt / (3600 * self.capacity_ah)
        drop = current * self.r0 + sum(pair.voltage for pair in self.pairs)
        self.kelvin += dt * (current * drop - 0.08 * (self.kelvin - 296.0)) / 45.0
        return float(np.interp(self.soc, SOC_GRID, self.ocv_table)) - drop


def rms_millivolts(cell: Cell, currents: np.ndarray, measured: np.ndarray, dt: float = 3.0) -> float:
    errors: list[float] = []
    for k, current in enumerate(currents):
        if (v := cell.step(current, dt)) < 3.2:
            break
        errors.append(v - measured[k])
    return 1000 * math.sqrt(math.fsum(e * e for e in errors) / len(errors))


def arguments():
    ocv = np.array([3.0, 3.42, 3.58, 3.72, 3.94, 4.07, 4.19])
    cell = Cell(2.6, 0.031, ocv, [RCPair(0.012, 25.0), RCPair(0.02, 400.0)])
    currents = np.where(np.arange(1200) % 10 < 7, 4.1, 0.3)
    return cell, currents, np.linspace(4.1, 3.35, 1200) - 0.04 * currents


MODEL, WRT = rms_millivolts, (0,)
