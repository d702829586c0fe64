"""Run untyped SSA on what is known, and leave typed operations for the rest."""

import functools
import inspect
import operator
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import NONE, UNDEFINED, Const, Form, Op, Operand, Region, Value
from ssagrad.ir.types import Array
from ssagrad.runtime.binding import MISSING, bind, class_attribute
from ssagrad.runtime.units import raises_on_float_errors
from ssagrad.specialize.columns import columns_in
from ssagrad.specialize.control import Raises, Unreachable
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.iteration import Iteration
from ssagrad.specialize.rows import is_growing
from ssagrad.specialize.static import (
    Closure,
    DictView,
    Generator,
    Items,
    Record,
    Static,
    Unknown,
    is_container,
    is_number,
    is_optional,
    is_tuple,
)

MOST_STEPS = 400_000


@dataclass
class Frame:
    values: dict[Operand, Static]
    is_own: bool  # the code is ssagrad's, not the user's
    consumer: Callable[[Static], None] | None = None  # what a `yield` runs

    def name_after(self, variable: Value, value: Static) -> None:
        """Give a temporary the name of the user's variable that holds it."""
        if isinstance(value, Value) and not value.name and not self.is_own:
            value.name = variable.name


class Interpreter(Iteration):
    def __init__(self, guards: Guards) -> None:
        super().__init__(guards)
        self.steps = 0
        self.catches = True  # whether the handler of the next `try` does anything

    def run(self, region: Region, args: Sequence[Static], frame: Frame) -> list[Static]:
        frame.values.update(zip(region.params, args))
        outer = self.loc
        for op in region.ops:
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise Untypable("the function is too large")
            self.loc = op.loc or outer
            try:
                results = self.step(op, [frame.values.get(arg, arg) for arg in op.args], frame)
            except Untypable as error:
                error.loc = error.loc or self.loc
                raise
            for target, value in zip(op.results, results):
                frame.values[target] = value
                frame.name_after(target, value)
        self.loc = outer
        return [frame.values.get(result, result) for result in region.results]

    def run_generator(self, generator: Generator, consumer: Callable[[Static], None]) -> None:
        self.run(generator.function.body, generator.args, Frame({}, generator.function.loc is None, consumer))

    def step(self, op: Op, args: list[Static], frame: Frame) -> list[Static]:
        names = [] if frame.is_own else [result.name for result in op.results]
        match op.prim:
            case Form.IF:
                arms = [functools.partial(self.run, region, [], frame) for region in op.regions]
                return self.branch(self.truth(args[0]), arms, names)
            case Form.WHILE:
                return self.while_loop(op, args, frame, names)
            case Form.FOR:
                body = functools.partial(self.trip_with_item, op, frame)
                return self.iterate(self.present(args[0]), args[1:], body, names, unroll=frame.is_own)
            case Form.RAISE if all(isinstance(arg, Const | Value) for arg in args):
                self.add(Form.RAISE, args)
                raise Unreachable
            case Form.TRY:
                return self.attempt(op, frame)
            case Form.YIELD if frame.consumer:
                frame.consumer(args[0])
                return [NONE]
            case Form():
                raise Untypable(f"`{op.prim.value}` is not specialised")
        if op.prim is operator.call:
            return [self.call(args[0], args[1:], op.keywords)]
        return [self.call(Const(op.prim), args)]

    def attempt(self, op: Op, frame: Frame) -> list[Static]:
        """The bet is that nothing is raised at run time. None is needed where a `with` only keeps NumPy quiet."""
        if self.catches:
            self.bet("an exception may be caught")
            if self.guards.ask(self.guards.known(raises_on_float_errors, ""), "{0}()"):
                raise Untypable("NumPy is asked to report errors")
        try:
            return self.run(op.regions[0], [], frame)
        except Raises as raised:
            if raised.region is not self.region:
                raise
            return self.run(op.regions[1], [Const(raised.error)], frame)

    def while_loop(self, op: Op, initial: list[Static], frame: Frame, names: list[str]) -> list[Static]:
        def body(_: Operand, carried: list[Static]) -> list[Static]:
            return self.trip(op, carried, frame)

        return self.allowing_growth(lambda: self.repeat(None, initial, body, names))

    def trip(self, op: Op, args: list[Static], frame: Frame) -> list[Static]:
        stop, *following = self.run(op.regions[0], args, frame)
        return [stop if stop is UNDEFINED else self.truth(stop), *following]

    def trip_with_item(self, op: Op, frame: Frame, item: Static, carried: list[Static]) -> list[Static]:
        frame.name_after(op.regions[0].params[0], item)
        return self.trip(op, [item, *carried], frame)

    def truth(self, value: Static) -> Operand:
        if isinstance(value, Const) and not isinstance(value.type, Array):
            return Const(bool(value.value))
        if is_number(value):
            return value
        if is_optional(value):
            return self.branch(value.items[0], [lambda: [self.truth(value.items[1])], lambda: [Const(False)]])[0]
        if is_growing(self, value) or isinstance(value, DictView) or columns_in(self, value):
            return self.call_on(len, value)
        if is_tuple(value) or is_container(value):
            return Const(bool(self.elements(value)))
        if isinstance(value, Value | Items | Unknown):
            raise Untypable("a test cannot be followed")
        if isinstance(value, Record):
            if any(class_attribute(value.cls, name) is not MISSING for name in ("__bool__", "__len__")):
                raise Untypable("an object is used as a test")
        return Const(True)

    def closure_of(self, function: Callable[..., Any]) -> Closure:
        """One of ssagrad's own functions, which never change."""

        def part(name: str) -> Static:
            value = getattr(function, name)
            if name == "__closure__":
                contents = [{"cell_contents": Const(cell.cell_contents)} for cell in value]
                return Items(tuple, tuple(self.new_record(types.CellType, each) for each in contents))
            if type(value) is dict:
                return self.new_record(dict, {key: Const(item) for key, item in value.items()})
            return Const(value)

        return Closure(function.__code__, function.__globals__, part)

    def bind(self, closure: Closure, args: Sequence[Static], names: tuple[str, ...]) -> list[Static]:
        code = closure.code
        is_simple = not code.co_kwonlyargcount and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        if is_simple and not names and len(args) == code.co_argcount:
            return list(args)
        defaults, named = closure.part("__defaults__"), closure.part("__kwdefaults__")
        function = types.SimpleNamespace(
            __code__=code,
            __defaults__=self.elements(defaults),
            __kwdefaults__=self.parts(named) if isinstance(named, Record) else None,
        )
        bound = bind(
            function,
            args,
            names,
            lambda _, value: value,
            lambda items: Items(tuple, tuple(items)),
            lambda parts: self.new_record(dict, parts),
        )
        if bound is None:
            raise Untypable(f"`{code.co_name}` does not take these arguments")
        return bound
