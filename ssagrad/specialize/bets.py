"""Library calls, `try` and `with`, which are typed on a bet: see `Control.bet`."""

from typing import Any

import numpy as np

from ssagrad.analysis.inference import Untypable, infer
from ssagrad.ir.nodes import NONE, TRUE, Const
from ssagrad.ir.types import Numeric, Tuple, Type
from ssagrad.rules.numpy.options import plain
from ssagrad.runtime import intrinsics, primitives
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.static import Static

NEVER = Const(0)


@handles(primitives.bet_on)
def bet_on(spec: Specialiser, _: Any, condition: Static) -> Static:
    if isinstance(condition, Const):
        return condition
    spec.bet("the length of an array decides the form of a result", condition)
    return TRUE


def outline_of(type_: Type) -> tuple:
    if isinstance(type_, Tuple):
        return tuple(map(outline_of, type_.items))
    if not isinstance(type_, Numeric):
        raise Untypable("a library's function gives something other than numbers")
    return type_.dtype, type_.ndim


@handles(plain)
def plain_call(spec: Specialiser, _: Any, function: Static, /, *args: Static, **options: Static) -> Static:
    """The type of a library's result can depend on the values, as that of eigenvalues does."""
    spec.bet("a library's function is run as it is")
    given = [spec.operand(arg) for arg in (function, *args, *options.values())]
    type_ = infer(plain, given, tuple(options))
    return spec.taken_apart(
        spec.emit(primitives.typed_call, outline_of(type_), *given, type=type_, keywords=(*options,))
    )


@handles(intrinsics.may_swallow)
def may_swallow(spec: Specialiser, _: Any, manager: Static) -> Static:
    return Const(1) if getattr(manager, "cls", None) is not Quiet else NEVER


@handles(intrinsics.expect_errors)
def expect_errors(spec: Specialiser, _: Any, change: Const, error: Static = NONE) -> Static:
    """It comes just before each `try`."""
    spec.catches = change is not NEVER
    return NONE


class Quiet:
    """Stands for `np.errstate`. NumPy stays quiet to the end of the typed code."""

    def __enter__(self) -> None:
        primitives.silence()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        pass


@handles(np.errstate)
def error_state(spec: Specialiser, _: Any, /, **settings: Static) -> Static:
    if any(spec.constant(each) != "ignore" for each in settings.values()):
        raise Untypable("NumPy is asked to report errors")
    return spec.new_record(Quiet, {})


@handles(primitives.silence)
def silence(spec: Specialiser, _: Any) -> Static:
    spec.add(primitives.silence, [])
    return NONE
