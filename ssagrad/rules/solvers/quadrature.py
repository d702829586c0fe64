"""Differentiate an integral by a Gauss rule whose panels resolve both the integrand and its derivative."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant
from ssagrad.rules.solvers.probe import Probe, has_moving_jump, probes, repeated, sample

NODES, WEIGHTS = legendre.leggauss(21)
COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, len(NODES) - 1)).T  # of the polynomial through a panel's values
ENDS = COEFFICIENTS @ legendre.legvander(np.array([-1.0, 1.0]), len(NODES) - 1).T
FEW_PANELS, MOST_PANELS = 4, 400


class GaussRule(NamedTuple):
    nodes: np.ndarray  # in (0, 1)
    weights: np.ndarray
    integral: float
    magnitude: float  # the integral of the absolute value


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


def transformed(function: Any, a: Any, b: Any, crowds: bool) -> Any:
    are_infinite = math.isinf(a), math.isinf(b)

    @repeated
    def integrand(u: float) -> Any:
        x, rate = substitute(a, b, u, are_infinite) if crowds else (a + (b - a) * u, b - a)
        return float(function(float(x))) * rate

    return integrand


@repeated
def tabulate(integrand: Any, points: np.ndarray) -> Any:
    values = np.empty(len(points))
    for k in range(len(points)):
        try:
            values[k] = integrand(points[k])
        except ArithmeticError:
            values[k] = np.nan
    return values


def nodes_of(panels: np.ndarray) -> np.ndarray:
    """Each panel is its middle and half its width."""
    return panels[:, :1] + panels[:, 1:] * NODES


def samples_on(found: Sequence[Probe], integrand: Any, panels: np.ndarray) -> np.ndarray:
    """The values and then their tangents under each probe, by panel and node."""
    points, tangents = nodes_of(panels).ravel(), []
    for probe in found:
        values, tangent = probe.vary(tabulate, integrand, None, points, None)
        tangents.append(probe.finite(values, tangent))
    return np.reshape([values, *tangents], (-1, len(panels), len(NODES)))


def errors_of(panels: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Each panel's error, as a share of the whole integral's magnitude, in whichever row that is greatest."""
    halves, coefficients, ends = panels[:, 1], samples @ COEFFICIENTS, samples @ ENDS
    spread, tail = np.abs(samples - coefficients[..., :1]) @ WEIGHTS, np.sum(np.abs(coefficients[..., -2:]), -1)
    # The rule is exact to twice the polynomial's degree. QUADPACK allows for that with the same factor and power.
    errors = spread * np.fmin(1.0, (200.0 * tail / spread) ** 1.5)
    # A jump may hide between a panel's last node and the next one's first.
    hidden = (1.0 - NODES[-1]) * np.abs(ends[:, 1:, 0] - ends[:, :-1, 1])
    errors[:, 1:] += hidden
    errors[:, :-1] += hidden
    magnitudes = np.abs(samples) @ WEIGHTS @ halves
    return halves * np.max(errors / np.maximum(magnitudes, 1e-6 * np.max(magnitudes) or 1.0)[:, None], 0)


def is_thrown_by_decisions(found: Sequence[Probe], integrand: Any, points: list[float], crowds: bool) -> bool:
    """Points that do not crowd leave gaps at the limits, so they will do only if every test always goes one way."""
    evaluate = partial(sample, found, integrand)
    first = evaluate(points[0])
    if not any(probe.may_decide for probe in found):
        return False
    if crowds:
        return has_moving_jump(evaluate, points, list(map(evaluate, points)))
    return any(evaluate(u).decisions != first.decisions for u in (1e-5, *points[1:], 1 - 1e-5))


def gauss_rule(found: Sequence[Probe], integrand: Any, tolerance: float, crowds: bool) -> GaussRule | None:
    """None if there is no good rule. Points that do not crowd towards the limits are only for easy integrands."""
    panels = np.array([[0.5, 0.5]])
    with np.errstate(all="ignore"):
        samples = samples_on(found, integrand, panels)
        while True:
            are_good = np.isfinite(samples[0])  # the others are far out in a tail; the caller checks that none matters
            errors = errors_of(panels, np.where(are_good, samples, 0.0))
            if np.sum(errors) <= tolerance:
                break
            splits = errors >= min(tolerance / len(panels), np.max(errors))
            middles, quarters = panels[splits, 0], 0.5 * panels[splits, 1]
            halves = np.column_stack([np.append(middles - quarters, middles + quarters), np.tile(quarters, 2)])
            panels = np.concatenate([panels[~splits], halves])
            if len(panels) > (MOST_PANELS if crowds else FEW_PANELS) or not len(halves):
                return None
            order = np.argsort(panels[:, 0])
            samples = np.concatenate([samples[:, ~splits], samples_on(found, integrand, halves)], 1)[:, order]
            panels = panels[order]
        nodes, weights = nodes_of(panels)[are_good], (panels[:, 1:] * WEIGHTS)[are_good]
        if not len(nodes) or not crowds and not np.all(are_good):
            return None
        if is_thrown_by_decisions(found, integrand, nodes.tolist(), crowds):
            return None
    terms = weights * samples[0][are_good]
    return GaussRule(nodes, weights, math.fsum(terms), math.fsum(np.abs(terms)))


def agrees(value: float, error: float, expected: float, magnitude: float) -> bool:
    return abs(expected - value) <= 10.0 * error + 1e-4 * magnitude


constant(gauss_rule, agrees, pure=False)


def follow_integral(function: Any, edges: list, value: float, error: float, tolerance: float) -> Any:
    """`value`, the integral over the spans between `edges`, with its derivatives; or as it came if they are unsure."""
    total, expected, size, tolerance = 0.0, 0.0, 0.0, min(max(tolerance, 1e-12), 1e-6) / 4
    found = probes((function, edges))
    for a, b in zip(edges, edges[1:]):
        is_infinite = math.isinf(a) or math.isinf(b)
        a, b, sign = (b, a, -1.0) if is_infinite and b < a else (a, b, 1.0)
        for crowds in [True] if is_infinite else [False, True]:
            integrand = transformed(function, a, b, crowds)
            if (rule := gauss_rule(found, integrand, tolerance, crowds) if found else None) is not None:
                break
        else:
            return value
        total += sign * weighted_sum(integrand, rule.nodes, rule.weights)
        expected, size = expected + sign * rule.integral, size + rule.magnitude
    return exact_value(total, value) if agrees(value, error, expected, size) else value


def weighted_sum(integrand: Any, nodes: np.ndarray, weights: np.ndarray) -> Any:
    total = 0.0
    for k in range(len(nodes)):
        total += weights[k] * integrand(nodes[k])
    return total
