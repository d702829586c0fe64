"""The functions that `grad` and its kin return."""

from typing import Any

from ssagrad.program import program_for
from ssagrad.rules.registry import constant, define
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt, locate_wrt
from ssagrad.runtime.forward import Forward
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.reverse import Reverse


class Gradient:
    def __init__(self, function: Any, wrt: Wrt, with_value: bool, has_aux: bool, backend: str) -> None:
        self.function, self.wrt, self.with_value, self.has_aux, self.backend = (
            function,
            wrt,
            with_value,
            has_aux,
            backend,
        )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with Headroom():
            return self.general(*args, **kwargs)

    def general(self, /, *args: Any, **kwargs: Any) -> Any:
        positions, names, defaults = locate_wrt(self.function, self.wrt, len(args), tuple(kwargs))
        sweep = Reverse(program_for(self.backend))
        y, gradients = drivers.value_and_gradients(
            sweep, self.function, (*args, *kwargs.values(), *defaults), (*kwargs, *names), positions, self.has_aux
        )
        result = gradients if isinstance(self.wrt, tuple) else gradients[0]
        return (y, result) if self.with_value else (result, y[1]) if self.has_aux else result


define(Gradient.__call__, lazy=True)(Gradient.general)
constant(locate_wrt, program_for)


def grad(f, wrt=0, *, backend="auto", has_aux=False):
    return Gradient(f, wrt, False, has_aux, backend)


def value_and_grad(f, wrt=0, *, backend="auto", has_aux=False):
    return Gradient(f, wrt, True, has_aux, backend)


def jvp(f, args, tangents, *, backend="auto"):
    with Headroom(2):
        return drivers.value_and_tangent(Forward(program_for(backend)), f, args, tangents)


def pullback(f, *args, backend="auto"):
    with Headroom():
        return drivers.vjp(Reverse(program_for("auto"), reusable=True), f, args, (), range(len(args)))


def gradient(f, *args):
    return grad(f, tuple(range(len(args))))(*args)


constant(Headroom.__enter__, Headroom.__exit__, pure=False)
