"""The public functions."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

from ssagrad.derived import (
    Gradient,
    HessianProduct,
    Jacobian,
    Tangent,
    forget_compiled_code,
    found_by_name,
    untyped_program,
)
from ssagrad.program import program_for
from ssagrad.rules.registry import RULED_CODE, declare, define, load_rules
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt
from ssagrad.runtime.headroom import Headroom

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Backend = Literal["auto", "python", "native"]


def grad(
    f: Callable[P, Any], wrt: Wrt = 0, *, backend: Backend = "auto", has_aux: bool = False, debug: bool = False
) -> Callable[P, Any]:
    """The gradient of `f`, which returns a real scalar, as a function with the same parameters.

    `wrt` is a position, a parameter's name, or a tuple of them, which gives a tuple of gradients. With `has_aux`, `f`
    returns `(value, aux)` and the result is `(gradient, aux)`. `debug` raises `FloatingPointError` at the first
    partial derivative that is NaN or infinite and matters.
    """
    return Gradient(f, wrt, False, has_aux, debug, backend)


def value_and_grad(
    f: Callable[P, Any], wrt: Wrt = 0, *, backend: Backend = "auto", has_aux: bool = False, debug: bool = False
) -> Callable[P, Any]:
    """Like `grad`, but the function gives `(value, gradient)`, or `((value, aux), gradient)`."""
    return Gradient(f, wrt, True, has_aux, debug, backend)


def gradient(f: Callable[..., Any], /, *args: Any, backend: Backend = "auto") -> tuple:
    """The gradient of `f` at `args`, with one entry for each argument."""
    return grad(f, tuple(range(len(args))), backend=backend)(*args)


def pullback(f: Callable[..., R], /, *args: Any, backend: Backend = "auto") -> tuple[R, Callable[[Any], tuple]]:
    """`f(*args)`, and a function from a cotangent of that to one cotangent for each argument. It can be reused."""
    with Headroom():
        y, back = drivers.vjp(program_for(backend), f, args, (), range(len(args)), reusable=True)

    def back_with_room(dy: Any) -> tuple:
        with Headroom():
            return back(dy)

    return y, back_with_room


@define(pullback, lazy=True)
def pullback_inside_a_derivative(f: Any, /, *args: Any, backend: str = "auto") -> Any:
    return drivers.vjp(untyped_program(), f, args, (), range(len(args)), reusable=True)


def jvp(
    f: Callable[..., R], args: Sequence[Any], tangents: Sequence[Any], *, backend: Backend = "auto"
) -> tuple[R, Any]:
    """`f(*args)` and its derivative along `tangents`. None, at any depth of a tangent, means constant."""
    return Tangent(f, backend)(args, tangents)


def jacobian(
    f: Callable[P, Any],
    wrt: Wrt = 0,
    *,
    mode: Literal["auto", "forward", "reverse"] = "auto",
    backend: Backend = "auto",
) -> Callable[P, Any]:
    """The Jacobian of `f`, of shape `y.shape + x.shape`. For nested values, the result's structure is the outer one."""
    if mode not in ("auto", "forward", "reverse"):
        raise ValueError(f"mode must be 'auto', 'forward' or 'reverse', not {mode!r}")
    return Jacobian(f, wrt, mode, backend)


def hessian(f: Callable[P, Any], wrt: Wrt = 0, *, backend: Backend = "auto") -> Callable[P, Any]:
    """The matrix of second derivatives of `f`, which returns a real scalar."""
    return Jacobian(grad(f, wrt, backend=backend), wrt, "hessian", backend)


def hvp(f: Callable[..., Any], *, backend: Backend = "auto") -> Callable[..., Any]:
    """`h(x, v, *rest)`: the Hessian of `f(x, *rest)` times `v`, in the form of SciPy's `hessp`."""
    return HessianProduct(grad(f, backend=backend), backend)


def rrule(callee: Callable[..., Any]) -> Callable[[F], F]:
    """Decorate a rule for `callee`: a function of its arguments that returns `(result, pullback)`.

    The pullback maps a cotangent of the result to a tuple with one cotangent for each argument.
    """
    target = callee.function if isinstance(callee, Differentiable) else callee
    if not callable(target):
        raise TypeError(f"a rule is given for something callable, not for a {type(target).__name__}")

    def register(rule: F) -> F:
        load_rules()
        declare((target,), custom=rule)
        RULED_CODE.add(id(getattr(target, "__code__", None)))
        forget_compiled_code()
        return rule

    return register


class Differentiable(Generic[P, R]):
    """What `differentiate` makes: the plain function, with its derivatives as attributes."""

    def __init__(self, function: Callable[P, R], wrt: Wrt, backend: Backend) -> None:
        self.function, self.wrt, self.backend = function, wrt, backend
        self.grad = grad(function, wrt, backend=backend)
        self.value_and_grad = value_and_grad(function, wrt, backend=backend)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> "Differentiable[..., R]":
        """As a method, its positions count from the parameter after `self`."""
        if instance is None:
            return self
        return Differentiable(types.MethodType(self.function, instance), self.wrt, self.backend)

    def __getattr__(self, name: str) -> Any:
        if name not in ("__name__", "__qualname__", "__wrapped__"):
            raise AttributeError(f"a differentiable function has no attribute {name!r}")
        return self.function if name == "__wrapped__" else getattr(self.function, name)

    def __reduce__(self) -> Any:
        if found_by_name(self) is self:
            return self.__qualname__
        return Differentiable, (self.function, self.wrt, self.backend)

    def __repr__(self) -> str:
        return f"<differentiable {self.function!r}>"


@overload
def differentiate(f: Callable[P, R], /, *, wrt: Wrt = 0, backend: Backend = "auto") -> Differentiable[P, R]: ...
@overload
def differentiate(*, wrt: Wrt = 0, backend: Backend = "auto") -> Callable[[Callable[P, R]], Differentiable[P, R]]: ...
def differentiate(f: Any = None, /, *, wrt: Wrt = 0, backend: Backend = "auto") -> Any:
    """Give a function the attributes `grad` and `value_and_grad`. Calling it still runs the plain function."""
    if f is None:
        return functools.partial(differentiate, wrt=wrt, backend=backend)
    result = Differentiable(f, wrt, backend)
    result.__doc__, result.__module__ = f.__doc__, f.__module__
    return result
