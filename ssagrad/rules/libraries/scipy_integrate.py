"""`scipy.integrate`: sums over samples, adaptive quadrature and initial value problems."""

from typing import Any

import numpy as np
from scipy import integrate, special

from ssagrad.rules.numpy.matrices import as_floating, this_call
from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant, define
from ssagrad.rules.solvers.probe import repeated
from ssagrad.rules.solvers.quadrature import follow_integral
from ssagrad.rules.solvers.results import as_arguments, detached, unfollowed
from ssagrad.rules.solvers.trajectory import Settings, follow_trajectory
from ssagrad.runtime.primitives import bet_on


def along_last_axis(y: Any, x: Any, dx: Any, axis: int) -> tuple[Any, Any]:
    """The samples, and the widths between them or their one width."""
    y = np.moveaxis(np.asarray(y), axis, -1)
    if x is None:
        return y, dx
    x = np.asarray(x)
    x = x if x.ndim == 1 else np.moveaxis(x, axis, -1)
    if x.shape[-1] != y.shape[-1]:
        raise ValueError("x and y must have the same length along the axis")
    return y, np.diff(x)


def trapezoids(y: Any, widths: Any) -> Any:
    return widths * (y[..., 1:] + y[..., :-1]) / 2.0


@define(integrate.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return np.trapezoid(y, np.broadcast_to(x, np.shape(y)) if x is not None and np.ndim(x) > 1 else x, dx, axis)


@define(integrate.cumulative_trapezoid)
def cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None) -> Any:
    if initial is not None and initial != 0:
        raise ValueError("`initial` must be `None` or `0`.")
    if np.ndim(dx):
        return this_call(integrate.cumulative_trapezoid, y, x, dx, axis, initial)
    y, widths = along_last_axis(y, x, dx, axis)
    totals = np.cumsum(trapezoids(y, widths), -1)
    if initial is not None:
        totals = np.concatenate([np.zeros((*totals.shape[:-1], 1), totals.dtype), totals], -1)
    return np.moveaxis(totals, -1, axis)


sampled_simpson = unfollowed(integrate.simpson, "two of its points coincide, or `dx` is an array.")


@define(integrate.simpson)
def simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: int = -1) -> Any:
    samples, widths = along_last_axis(as_floating(y), x, dx, axis)
    if np.ndim(dx) or np.any(widths == 0) or x is not None and np.any(widths[..., 1:] == -1.0 * widths[..., :-1]):
        return sampled_simpson(y, x, dx=dx, axis=axis)
    count = samples.shape[-1]
    if count < 3:
        return np.sum(trapezoids(samples, widths), -1)
    widths = widths if x is None else np.asarray(widths, float)
    # Each pair of intervals shares one parabola, and an odd interval at the end takes that of the last three points.
    before, after = (dx, dx) if x is None else (widths[..., :-1:2], widths[..., 1::2])
    span = before + after
    ends = samples[..., :-2:2] * (2.0 - after / before) + samples[..., 2::2] * (2.0 - before / after)
    total = np.sum(span / 6.0 * (ends + samples[..., 1:-1:2] * (span / before * (span / after))), -1)
    if count % 2:
        return total
    before, after = (np.float64(dx),) * 2 if x is None else (widths[..., -2], widths[..., -1])
    return total + under_parabola(samples[..., -3], samples[..., -2], samples[..., -1], before, after)


def under_parabola(first: Any, middle: Any, last: Any, before: Any, after: Any) -> Any:
    """The area between the last two points. It is less than the chord's by the second divided difference's part."""
    bend = (last - middle) - (middle - first) * (after / before)
    return after * ((middle + last) * 0.5 - bend * (after / (before + after) / 6.0))


@define(integrate.fixed_quad)
def fixed_quad(func: Any, a: Any, b: Any, args: Any = (), n: int = 5) -> Any:
    if np.isinf(a) or np.isinf(b):
        raise ValueError("the limits of a Gauss rule must be finite")
    nodes, weights = special.roots_legendre(n)
    return (b - a) / 2.0 * np.sum(weights * func(a + (b - a) * (nodes + 1.0) / 2.0, *args), -1), None


adaptive_quad = unfollowed(
    integrate.quad,
    "only the integral has one, and only if that converges too. List in `points` any jump that moves with the inputs, "
    "and for a second derivative any kink.",
)


@define(integrate.quad)
def quad(
    func: Any,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: int = 0,
    epsabs: float = 1.49e-8,
    epsrel: float = 1.49e-8,
    limit: int = 50,
    points: Any = None,
) -> Any:
    result = adaptive_quad(func, a, b, args, full_output, epsabs, epsrel, limit, points)
    inner = [] if points is None else sorted([x for x in points if min(a, b) < x < max(a, b)], reverse=bool(b < a))
    value = follow_integral(lambda x: func(x, *as_arguments(args)), [a, *inner, b], result[0], result[1], epsrel)
    return (value, *result[1:])


ODE_REASON = (
    "only the states and times have one, and only if the solver succeeds, without `events`, on a right-hand side with "
    "no jump that moves with the inputs (for a second derivative, no such kink either). Solve each smooth piece apart."
)
adaptive_ivp, lsoda = unfollowed(integrate.solve_ivp, ODE_REASON), unfollowed(integrate.odeint, ODE_REASON)


def as_state(y: Any, dtype: Any) -> Any:
    """A flat copy, because a right-hand side may reuse the array that it returns."""
    return np.reshape(np.array(y, dtype), -1)


@define(integrate.solve_ivp)
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    events: Any = None,
    vectorized: bool = False,
    args: Any = None,
    **options: Any,
) -> Any:
    result = adaptive_ivp(fun, t_span, y0, method, t_eval, dense_output, events, vectorized, args, **options)
    if events is not None or result["status"] != 0 or not len(result["t"]):
        return result
    dtype, extra = result["y"].dtype, () if args is None else args

    @repeated
    def rates(t: Any, y: Any) -> Any:
        slope = as_state(fun(t, y[:, None] if vectorized else y, *extra), dtype)
        return slope if bet_on(len(slope) == len(y)) else np.broadcast_to(slope, y.shape)

    start, end = t_span
    if t_eval is None:  # the solver's own steps count as constants
        times = detached(result["t"])
        times[0], times[-1] = start, end
    else:
        times = as_state(t_eval, float)
    settings = Settings(
        options.get("rtol", 1e-3),
        options.get("atol", 1e-6),
        options.get("max_step", np.inf),
        None if method in ("RK23", "RK45", "DOP853") else result["nfev"],
    )
    result["y"] = follow_trajectory(rates, as_state(y0, dtype), start, times, result["y"].T, settings).T
    result["t"] = exact_value(times, result["t"])
    return result


def lsoda_settings(report: dict, options: dict) -> Settings | None:
    """None if the solver failed."""
    if not report["message"].startswith(("Integration successful", "Nothing was done")):
        return None
    rtol, atol = (1.49012e-8 if options.get(name) is None else options[name] for name in ("rtol", "atol"))
    return Settings(rtol, atol, options.get("hmax") or np.inf, np.max(report["nfe"], initial=0))


constant(lsoda_settings, pure=False)


@define(integrate.odeint)
def odeint(func: Any, y0: Any, t: Any, args: tuple = (), Dfun: Any = None, **options: Any) -> Any:
    states, report = lsoda(func, y0, t, args, Dfun, **{**options, "full_output": True})
    time_first = options.get("tfirst", False)

    @repeated
    def rates(time: Any, y: Any) -> Any:
        return as_state(func(time, y, *args) if time_first else func(y, time, *args), float)

    if (settings := lsoda_settings(report, options)) is not None:
        times = as_state(t, float)
        states = follow_trajectory(rates, as_state(y0, float), times[0], times, states, settings)
    return (states, report) if options.get("full_output") else states
