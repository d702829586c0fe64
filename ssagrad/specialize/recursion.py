"""Inline each call, unless it is met again inside itself: then it becomes a typed function of its own."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ssagrad.analysis.inference import Untypable, constant_key
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir import types as ir_types
from ssagrad.ir.nodes import UNDEFINED, Const, Function, Region, Value
from ssagrad.ir.types import Array
from ssagrad.runtime.origins import is_own_module
from ssagrad.specialize.control import Unreachable
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.interpreter import Frame, Interpreter
from ssagrad.specialize.join import Join
from ssagrad.specialize.static import (
    UNKNOWN,
    Closure,
    Generator,
    Items,
    Static,
    as_items,
    is_number,
)

MOST_NESTED_CALLS = 60


@dataclass(eq=False)
class Recursion(Exception):
    """A call met again inside itself. Raised, it turns the outer call into a function of its own."""

    key: Any
    function: Function
    types: list[Any] = field(default_factory=list)
    results: list[Static] = field(default_factory=list)  # what it has been seen to return
    settled: bool = True


class Inliner(Interpreter):
    def __init__(self, guards: Guards) -> None:
        super().__init__(guards)
        self.calls: dict[Any, Recursion | None] = {}  # those in progress, by their forms

    @property
    def is_outermost(self) -> bool:
        """Whether only ssagrad's own functions have been entered, from a call that the user made."""
        return not self.guards.sweep and not any(isinstance(key, tuple) for key in self.calls)

    def inline(self, closure: Closure, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        return self.enter([closure, *self.bind(closure, args, names)])

    def enter(self, bound: list[Static]) -> Static:
        """Run a function, given itself and then a value for each of its parameters."""
        closure = bound[0]
        try:
            function = lower(closure.code, closure.namespace)
        except NoSource as error:
            raise Untypable(error.problem) from None
        if closure.code.co_flags & inspect.CO_GENERATOR:
            return Generator(function, bound, self.region)
        is_own = is_own_module(closure.namespace.get("__name__"))
        key = object() if is_own else (closure.code, *map(self.form, bound))
        if key in self.calls:
            if (known := self.calls[key]) is None:
                raise Recursion(key, Function(function.name, Region(), function.loc))
            return self.invoke(known, bound)
        if len(self.calls) > MOST_NESTED_CALLS:
            raise Untypable("calls are nested too deeply")
        restore, self.calls[key] = self.restore_point(), None
        try:
            return self.run(function.body, bound, Frame({}, is_own))[0]
        except Recursion as recursion:
            if recursion.key != key:
                raise
            restore()
            self.calls[key] = recursion
            return self.recurse(recursion, function, bound)
        finally:
            del self.calls[key]

    def form(self, value: Static) -> Any:
        """What a recursive call must have in common with the outer one: all but its numbers."""
        value = as_items(value)
        if isinstance(value, Items):
            return value.cls, *map(self.form, value.items)
        if is_number(value):
            return value.type if isinstance(value.type, Array) else None
        return constant_key(value.value) if isinstance(value, Const) else value

    def recurse(self, recursion: Recursion, source: Function, args: list[Static]) -> Static:
        """Specialise a function again until its parameters' and results' types hold for its own calls too."""
        recursion.types = [leaf.type for leaf in numbers_in(args)]
        heap = self.heap
        while True:
            recursion.settled = True
            params = [Value("", type_) for type_ in recursion.types]
            fresh = iter(params)
            own = [with_numbers(arg, fresh) for arg in args]
            for param, value in zip(source.body.params, own):
                for leaf in numbers_in([value]):
                    leaf.name = param.name
            self.heap = dict(heap)
            with self.inside(Region(params)) as body:
                try:
                    result = self.run(source.body, own, Frame({}, False))[0]
                except Unreachable:
                    raise Untypable("a recursion has no end") from None
            if self.changed_since(heap):
                raise Untypable("a recursive function changes an object")
            before = self.result_join(recursion).outline if recursion.results else None
            recursion.results.append(result)
            if recursion.settled and self.result_join(recursion).outline == before:
                break
        with self.inside(body):
            body.results = self.result_join(recursion).given_by(-1)
        recursion.function.body, self.heap = body, heap
        return self.invoke(recursion, args)

    def result_join(self, recursion: Recursion) -> Join:
        join = Join(self, [([result], {}) for result in (UNDEFINED, *recursion.results)])
        if UNKNOWN in join.outline or join.copies:
            raise Untypable("a recursive function returns values of several forms")
        return join

    def invoke(self, recursion: Recursion, args: list[Static]) -> Static:
        leaves = numbers_in(args)
        widened = [ir_types.join(type_, leaf.type) for type_, leaf in zip(recursion.types, leaves)]
        recursion.settled &= widened == recursion.types
        recursion.types = widened
        if not recursion.results:
            raise Unreachable
        join = self.result_join(recursion)
        self.add(recursion.function, leaves, join.phis)
        return join.values[0]


def numbers_in(values: Sequence[Static]) -> list[Any]:
    """The numbers and arrays in nested tuples."""
    found = []
    for part in map(as_items, values):
        if isinstance(part, Items):
            found += numbers_in(part.items)
        elif is_number(part):
            found.append(part)
    return found


def with_numbers(value: Static, numbers: Iterator[Value]) -> Static:
    value = as_items(value)
    if isinstance(value, Items):
        return Items(value.cls, tuple(with_numbers(item, numbers) for item in value.items))
    return next(numbers) if is_number(value) else value
