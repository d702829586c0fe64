"""The root finders of `scipy.optimize`."""

from typing import Any

import numpy as np
from scipy import optimize

from ssagrad.rules.registry import define
from ssagrad.rules.solvers.implicit import follow_root
from ssagrad.rules.solvers.results import as_arguments, unfollowed

REASON = "only the root has one, and only if it is real, simple and converged, and the function is differentiable."

newton, fsolve = unfollowed(optimize.newton, REASON), unfollowed(optimize.fsolve, REASON)
root, root_scalar = unfollowed(optimize.root, REASON), unfollowed(optimize.root_scalar, REASON)
fixed_point = unfollowed(optimize.fixed_point, REASON)


@define(optimize.OptimizeResult.__getattr__)
def field(self: Any, name: str) -> Any:
    if name not in self:
        raise AttributeError(name)
    return self[name]


def residual_of(function: Any, args: tuple, gives_slopes: bool = False) -> Any:
    return lambda x: function(x, *args)[0] if gives_slopes else function(x, *args)


def follow_first(residual: Any, result: Any) -> Any:
    """Follow a root that comes alone, or ahead of the solver's report."""
    if not isinstance(result, tuple):
        return follow_root(residual, result)
    x = follow_root(residual, result[0])
    if isinstance(result[1], optimize.RootResults):
        result[1]["root"] = x
    return tuple.__new__(type(result), (x, *result[1:]))


def bracketing(solver: Any) -> None:
    run = unfollowed(solver, REASON)

    @define(solver)
    def definition(f: Any, a: Any, b: Any, args: Any = (), *options: Any, **named: Any) -> Any:
        return follow_first(residual_of(f, as_arguments(args)), run(f, a, b, args, *options, **named))


for solver in (optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder, optimize.toms748):
    bracketing(solver)


@define(optimize.newton)
def by_newton(func: Any, x0: Any, fprime: Any = None, args: Any = (), *options: Any, **named: Any) -> Any:
    return follow_first(residual_of(func, args), newton(func, x0, fprime, args, *options, **named))


@define(optimize.fsolve)
def by_fsolve(func: Any, x0: Any, args: Any = (), *options: Any, **named: Any) -> Any:
    return follow_first(residual_of(func, as_arguments(args)), fsolve(func, x0, args, *options, **named))


@define(optimize.fixed_point)
def by_iteration(func: Any, x0: Any, args: Any = (), *options: Any, **named: Any) -> Any:
    return follow_root(lambda x: np.subtract(func(x, *args), x), fixed_point(func, x0, args, *options, **named))


def is_flag(slope: Any) -> bool:
    """Whether an option says that the function returns its own derivatives after its value."""
    return not callable(slope) and bool(slope)


@define(optimize.root)
def by_root(
    fun: Any, x0: Any, args: Any = (), method: str = "hybr", jac: Any = None, *options: Any, **named: Any
) -> Any:
    result = root(fun, x0, args, method, jac, *options, **named)
    if result["success"]:
        gives_slopes = is_flag(jac) and method.lower() in ("hybr", "lm")
        result["x"] = follow_root(residual_of(fun, as_arguments(args), gives_slopes), result["x"])
    return result


@define(optimize.root_scalar)
def by_root_scalar(
    f: Any,
    args: Any = (),
    method: Any = None,
    bracket: Any = None,
    fprime: Any = None,
    fprime2: Any = None,
    *options: Any,
    **named: Any,
) -> Any:
    result = root_scalar(f, args, method, bracket, fprime, fprime2, *options, **named)
    if result["converged"]:
        residual = residual_of(f, as_arguments(args), is_flag(fprime) or is_flag(fprime2))
        result["root"] = follow_root(residual, result["root"])
    return result
