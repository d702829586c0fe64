"""Differentiate an integral by a Gauss rule whose panels resolve both the integrand and its derivative."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.integrate import quad_vec
from scipy.special import roots_legendre

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant, repeated
from ssagrad.rules.solvers.probe import Probe, Sample, has_moving_jump, probes, sample

NODES, WEIGHTS = roots_legendre(15)


def substitute(a: Any, b: Any, u: float, are_infinite: tuple[bool, bool]) -> tuple[Any, Any]:
    """A point between `a` and `b` for `u` in (0, 1), and its rate of change.

    The points move with the limits, and crowd towards them, which smooths out an inverse square root there.
    """
    near, far, rate = u * u * (3.0 - 2.0 * u), (1.0 - u) ** 2 * (1.0 + 2.0 * u), 6.0 * u * (1.0 - u)
    if all(are_infinite):
        return near / far - far / near, rate / (far * far) + rate / (near * near)
    if are_infinite[1]:
        return a + near / far, rate / (far * far)
    if are_infinite[0]:
        return b - far / near, rate / (near * near)
    return a + (b - a) * near if u < 0.5 else b - (b - a) * far, (b - a) * rate


def gauss_rule(found: Sequence[Probe], integrand: Any, tolerance: float) -> tuple[np.ndarray, float, float] | None:
    """Nodes in (0, 1) with their weights, the integral and that of its magnitude. None if there is no good rule."""
    samples: dict[float, Sample] = {}
    failed = set()

    def evaluate(u: float) -> Sample:
        if u not in samples:
            try:
                samples[u] = sample(found, integrand, float(u))
            except ArithmeticError:
                samples[u] = Sample(np.full(len(found) + 1, np.nan), [])
            if not np.isfinite(samples[u].rows[0]):  # far out in a tail; the caller checks that nothing is lost
                samples[u] = Sample(np.zeros(len(found) + 1), [])
                failed.add(u)
        return samples[u]

    with np.errstate(all="ignore"):
        sizes = np.mean([np.abs(evaluate(u).rows) for u in 0.5 + 0.5 * NODES], axis=0)
        sizes = np.maximum(sizes, 1e-6 * np.max(sizes) or 1.0)
        info = quad_vec(
            lambda u: evaluate(u).rows / sizes, 0.0, 1.0, tolerance, tolerance, "max", limit=400, full_output=True
        )[2]
        points = sorted(samples.keys() - failed)
        if info.status not in (0, 2) or not points or has_moving_jump(evaluate, points, [samples[u] for u in points]):
            return None
        rule = [
            (float(0.5 * (low + high + (high - low) * node)), float(0.5 * (high - low) * weight))
            for low, high in info.intervals
            for node, weight in zip(NODES, WEIGHTS)
        ]
        terms = [weight * evaluate(u).rows[0] for u, weight in rule]
    return (
        np.reshape([pair for pair in rule if pair[0] not in failed], (-1, 2)),
        math.fsum(terms),
        math.fsum(map(abs, terms)),
    )


constant(gauss_rule, pure=False)


def transformed(function: Any, a: Any, b: Any) -> Any:
    are_infinite = math.isinf(a), math.isinf(b)

    @repeated
    def integrand(u: float) -> Any:
        x, rate = substitute(a, b, u, are_infinite)
        return float(function(float(x))) * rate

    return integrand


def follow_integral(function: Any, edges: list, value: float, error: float, tolerance: float) -> Any:
    """`value`, the integral over the spans between `edges`, with its derivatives; or as it came if they are unsure."""
    total, expected, size = 0.0, 0.0, 0.0
    for a, b in zip(edges, edges[1:]):
        is_reversed = b < a and (math.isinf(a) or math.isinf(b))
        integrand, sign = (transformed(function, b, a), -1.0) if is_reversed else (transformed(function, a, b), 1.0)
        found = probes((function, edges))
        plan = gauss_rule(found, integrand, min(max(tolerance, 1e-12), 1e-6)) if found else None
        if plan is None:
            return value
        for u, weight in plan[0]:
            total += sign * weight * integrand(u)
        expected, size = expected + sign * plan[1], size + plan[2]
    return exact_value(total, value) if abs(expected - value) <= 10.0 * error + 1e-4 * size else value
