"""Aerodynamics: lift and moment of a cambered plate with a flap, by the lumped-vortex method."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import lu_factor, lu_solve


def rotation(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array(((c, s), (-s, c)))


def camber_line(heights, flap, panels):
    x = (1 - np.cos(np.linspace(0, np.pi, panels + 1))) / 2
    spline = CubicSpline(np.linspace(0, 1, len(heights) + 2), np.hstack([0, heights, 0]))
    points = np.column_stack((x, spline(x)))
    hinge = np.argmax(x > 0.75)
    points[hinge:] = (points[hinge:] - points[hinge]) @ rotation(flap).T + points[hinge]
    return points


def design_cost(heights, flap, angles=(0.0, 4.0), panels=16):
    points = camber_line(heights, flap, panels)
    edges = np.diff(points, axis=0)
    normals = np.fliplr(edges) * [-1, 1] / np.hypot(*edges.T)[:, None]
    vortices, probes = points[:-1] + 0.25 * edges, points[:-1] + 0.75 * edges
    dx, dz = np.moveaxis(probes[:, None] - vortices, -1, 0)
    induced = np.dstack([dz, -dx]) / (2 * np.pi * (dx**2 + dz**2))[..., None]
    factors = lu_factor((induced * normals[:, None]).sum(-1))
    cost = 0
    for angle in angles:
        strengths = lu_solve(factors, -normals @ rotation(angle)[0])
        lift, moment = 2 * strengths.sum(), -2 * np.inner(strengths, vortices[:, 0] - 0.25)
        cost += (lift - 0.9) ** 2 + 5 * moment**2
    return cost + 0.1 * np.ptp(np.arctan2(edges[:, 1], edges[:, 0]))


def cases():
    yield {"fn": design_cost, "args": lambda: (np.array([0.03, 0.045, 0.025]), 6.0), "wrt": (0, 1)}
