"""Run untyped SSA on what is known, and leave typed operations for the rest."""

import inspect
import operator
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import number
from ssagrad.analysis.inference import Untypable, constant_key
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir import types as ir_types
from ssagrad.ir.nodes import FALSE, NONE, UNDEFINED, Const, Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import Array
from ssagrad.runtime import intrinsics
from ssagrad.runtime.binding import MISSING, bind, class_attribute
from ssagrad.runtime.origins import is_own_module
from ssagrad.specialize.control import Control, Join, Unreachable, as_items
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.rows import all_rows, is_growing
from ssagrad.specialize.static import (
    MOST_ITEMS,
    UNKNOWN,
    Closure,
    DictView,
    Generator,
    Indexed,
    Items,
    Record,
    Static,
    Unknown,
    is_number,
)

FLOAT64 = ir_types.type_of(np.float64(0))
MOST_STEPS = 400_000
MOST_NESTED_CALLS = 60
MOST_UNROLLED = 16  # trips of a user's loop that cannot be typed as a loop


@dataclass
class Frame:
    values: dict[Operand, Static]
    is_own: bool
    consumer: Callable[[Static], None] | None = None  # what a `yield` runs


@dataclass(eq=False)
class Recursion(Exception):
    """A call met again inside itself. Raised, it turns the outer call into a function of its own."""

    key: Any
    function: Function | None = None
    types: list[Any] = field(default_factory=list)
    results: list[Static] = field(default_factory=list)  # what it has been seen to return
    settled: bool = True


class Interpreter(Control):
    def __init__(self, guards: Guards) -> None:
        super().__init__(guards)
        self.steps = 0
        self.variables: dict[Value, Value] = {}  # the inputs of derivatives taken inside, and what each stands for
        self.may_decline = False  # the code may raise where the user's would not, and must then be run again untyped
        self.calls: dict[Any, Recursion | None] = {}

    def call(self, callee: Static, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        raise NotImplementedError

    def call_on(self, function: Any, *args: Any) -> Static:
        return self.call(Const(function), args)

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
                if isinstance(value, Value) and not value.name and not frame.is_own:
                    value.name = target.name
        self.loc = outer
        return [frame.values.get(result, result) for result in region.results]

    def step(self, op: Op, args: list[Static], frame: Frame) -> list[Static]:
        names = [] if frame.is_own else [result.name for result in op.results]
        match op.prim:
            case Form.IF:
                return self.branch(self.truth(args[0]), [lambda r=r: self.run(r, [], frame) for r in op.regions], names)  # type: ignore[misc]
            case Form.WHILE:
                return self.allowing_growth(
                    lambda: self.repeat(None, args, lambda _, carried: self.trip(op, carried, frame), names)
                )
            case Form.FOR:
                return self.iterate(
                    args[0], args[1:], lambda item, carried: self.trip(op, [item, *carried], frame), names, frame.is_own
                )
            case Form.RAISE if all(isinstance(arg, Const | Value) for arg in args):
                self.add(Form.RAISE, args)
                raise Unreachable
            case Form.YIELD if frame.consumer:
                frame.consumer(args[0])
                return [NONE]
            case Form():
                raise Untypable(f"`{op.prim.value}` is not specialised")
        return [
            self.call(args[0], args[1:], op.keywords) if op.prim is operator.call else self.call(Const(op.prim), args)
        ]

    def trip(self, op: Op, args: list[Static], frame: Frame) -> list[Static]:
        item = op.regions[0].params[0] if op.prim is Form.FOR else None
        if item and isinstance(args[0], Value) and not args[0].name and not frame.is_own:
            args[0].name = item.name
        stop, *following = self.run(op.regions[0], args, frame)
        return [stop if stop is UNDEFINED else self.truth(stop), *following]

    def truth(self, value: Static) -> Operand:
        if isinstance(value, Const) and not isinstance(value.type, Array):
            return Const(bool(value.value))
        if is_number(value):
            return value
        if is_growing(self, value) or isinstance(value, DictView):
            return self.call_on(len, value)
        if (
            isinstance(value, Items)
            and issubclass(value.cls, tuple)
            or isinstance(value, Record)
            and value.cls in (list, dict)
        ):
            return Const(bool(self.elements(value)))
        if isinstance(value, Value | Items | Unknown):
            raise Untypable("a test cannot be followed")
        if isinstance(value, Record) and any(
            class_attribute(value.cls, name) is not MISSING for name in ("__bool__", "__len__")
        ):
            raise Untypable("an object is used as a test")
        return Const(True)

    def elements(self, value: Static) -> list[Static] | None:
        """The items of a container whose length is known."""
        if isinstance(value, Const) and isinstance(value.value, str | range | frozenset | tuple):
            return [Const(item) for item in value.value] if len(value.value) <= MOST_ITEMS else None
        if isinstance(value, Items) and issubclass(value.cls, tuple):
            return list(value.items)
        if isinstance(value, DictView) or isinstance(value, Record) and value.cls in (list, dict):
            return [self.entry(value, key) for key in self.keys(getattr(value, "record", value))]
        if isinstance(value, Indexed) and number(value.length) in range(MOST_ITEMS + 1):
            items = [value.item(Const(position)) for position in range(number(self.consume(value).length))]
            return self.unchanged(value) or items
        return None

    def entry(self, container: Static, key: Any) -> Static:
        """What iterating over a list, a dict or a view of one gives at `key`."""
        if isinstance(container, Record):
            return Const(key) if container.cls is dict else self.load(container, key)
        pair = Const(key), container.kind == "keys" or self.load(container.record, key)
        return Items(tuple, pair) if container.kind == "items" else pair[container.kind == "values"]

    def unchanged(self, iterator: Indexed) -> None:
        if any(self.keys(record) != keys for record, keys in iterator.watched):
            raise Untypable("a container grows or shrinks while it is iterated")

    def consume(self, iterator: Any) -> Any:
        if iterator.region is not self.region:
            raise Untypable("an iterator may be used more than once")
        iterator.region = None
        return iterator

    def indexed(self, value: Static) -> Indexed:
        """An iterable as a length and a way to get each item."""
        if isinstance(value, Indexed):
            return self.consume(value)
        if is_growing(self, value):
            return all_rows(self, value)
        if is_number(value) and value.type.ndim:
            return Indexed(self.call_on(len, value), lambda position: self.unchecked(operator.getitem, value, position))
        value = as_items(value)
        if isinstance(value, Items) and value.cls is range:
            start, _, step = value.items
            length = (
                self.apply(len, self.apply(range, *value.items))
                if all(isinstance(i, Const) for i in value.items)
                else self.range_length(*value.items)
            )
            return Indexed(length, lambda k: self.unchecked(operator.add, start, self.unchecked(operator.mul, k, step)))
        items = self.elements(value)
        if items is None:
            raise Untypable("this kind of iteration is not specialised")
        record = getattr(value, "record", value)
        keys = self.keys(record) if isinstance(record, Record) else None

        def item(position: Operand) -> Static:
            if isinstance(position, Const):
                return items[position.value] if keys is None else self.entry(value, keys[position.value])
            return self.call_on(operator.getitem, Items(tuple, tuple(self.elements(value) or ())), position)

        are_floats = {getattr(each, "type", None) for each in items} in ({ir_types.FLOAT}, {FLOAT64})
        return Indexed(
            Const(len(items)), item, None, None if are_floats else len(items), () if keys is None else ((record, keys),)
        )

    def range_length(self, start: Operand, stop: Operand, step: Operand) -> Operand:
        if number(step) not in (1, -1):
            return self.call_on(
                max,
                Const(0),
                self.apply(operator.neg, self.apply(operator.floordiv, self.apply(operator.sub, start, stop), step)),
            )
        return self.call_on(
            max, Const(0), self.unchecked(operator.sub, *((stop, start) if number(step) == 1 else (start, stop)))
        )

    def unchecked(self, prim: Any, *args: Any) -> Operand:
        """An operation that is known not to raise."""
        derived, self.derived = self.derived, True
        try:
            return self.apply(prim, *args)
        finally:
            self.derived = derived

    def iterate(
        self, iterable: Static, initial: list[Static], body: Callable, names: Sequence[str] = (), unroll: bool = True
    ) -> list[Static]:
        """A `for` loop. One over a tuple or the like is written out, since its items need not be alike."""
        if isinstance(iterable, Generator):
            return self.drain(self.consume(iterable), initial, body)
        if isinstance(iterable, Record) and iterable.cls not in (list, dict) and not hasattr(iterable.cls, "__next__"):
            return self.iterate(
                self.call(self.call_on(getattr, iterable, Const("__iter__")), []), initial, body, names, unroll
            )
        counted = as_items(iterable)
        is_range = isinstance(counted, Items) and counted.cls is range
        if is_range and not (unroll and isinstance(iterable, Const) and len(iterable.value) <= MOST_ITEMS):
            start, stop, step = counted.items
            bounds = [start, stop, step] if number(step) != 1 else [start, stop] if number(start) != 0 else [stop]

            def loop() -> list[Static]:
                return self.repeat(self.emit(range, *bounds, type=ir_types.RANGE), initial, body, names)

            if not isinstance(iterable, Const) or len(iterable.value) > MOST_UNROLLED:
                return self.allowing_growth(loop)
            mark, heap = len(self.region.ops), dict(self.heap)
            try:
                return loop()
            except Untypable:
                del self.region.ops[mark:]
                self.heap = heap
        source = self.indexed(Const(tuple(iterable.value)) if is_range else iterable)
        if number(source.length) in range(MOST_ITEMS + 1) or source.most is not None:
            return self.write_out(source, range(self.fixed_length(source)), initial, body, names)

        def trip(position: Value, carried: list[Static]) -> list[Static]:
            following = body(source.item(position), carried)
            return self.unchanged(source) or following

        steps = self.emit(range, source.length, type=ir_types.RANGE)
        return self.allowing_growth(lambda: self.repeat(steps, initial, trip, names))

    def fixed_length(self, source: Indexed) -> int:
        """For a tuple zipped with an array, this is a bet that the array is long enough."""
        if isinstance(source.length, Const):
            return source.length.value
        self.add(intrinsics.check_unpacking, [source.length, source.most, None])
        self.may_decline = True
        return source.most or 0

    def write_out(
        self, source: Indexed, positions: range, carried: list[Static], body: Callable, names: Sequence[str]
    ) -> list[Static]:
        for position in positions:
            stop, *carried = body(source.item(Const(position)), carried)
            self.unchanged(source)
            if isinstance(stop, Value):
                rest = range(position + 1, positions.stop)
                return self.branch(
                    stop, [lambda: carried, lambda: self.write_out(source, rest, carried, body, names)], names
                )
            if stop.value:
                break
        return carried

    def drain(self, generator: Generator, initial: list[Static], body: Callable) -> list[Static]:
        """Run a loop's body at each `yield`. Its carried values wait in memory meanwhile."""
        state = self.new_record(list, dict(enumerate(initial)))

        def consumer(item: Static) -> None:
            stop, *carried = body(item, list(self.heap[state].values()))
            if not isinstance(stop, Const) or stop.value:
                raise Untypable("a loop over a generator may stop early")
            self.heap[state] = dict(enumerate(carried))

        self.run(generator.function.body, generator.args, Frame({}, generator.function.loc is None, consumer))
        return list(self.heap[state].values())

    def collect(self, iterable: Static) -> list[Static]:
        """All the items of an iterable."""
        source = self.guards.inputs.get(self.variables.get(iterable, iterable)) if isinstance(iterable, Value) else None
        if source is not None and np.ndim(source.example) and len(source.example) <= MOST_UNROLLED:
            self.guards.pins_values = True
            return [self.unchecked(operator.getitem, iterable, k) for k in range(self.guards.ask(source, "len({0})"))]
        items = self.elements(iterable)
        return items if items is not None else list(self.parts(self.listed(iterable)).values())

    def listed(self, iterable: Static) -> Record:
        result = self.new_record(list, {})
        self.iterate(iterable, [], lambda item, _: [self.call_on(list.append, result, item) and FALSE])
        return result

    def closure_of(self, function: types.FunctionType) -> Closure:
        """One of ssagrad's own functions, which never change."""

        def part(name: str) -> Static:
            value = getattr(function, name)
            if name == "__closure__":
                return Items(
                    tuple,
                    tuple(
                        self.new_record(types.CellType, {"cell_contents": Const(cell.cell_contents)}) for cell in value
                    ),
                )
            return (
                self.new_record(dict, {key: Const(item) for key, item in value.items()})
                if type(value) is dict
                else Const(value)
            )

        return Closure(function.__code__, function.__globals__, part)

    def bind(self, closure: Closure, args: Sequence[Static], names: tuple[str, ...]) -> list[Static]:
        code = closure.code
        if (
            not names
            and len(args) == code.co_argcount
            and not code.co_kwonlyargcount
            and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        ):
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
            if self.calls[key] is None:
                raise Recursion(key)
            return self.invoke(self.calls[key], bound)  # type: ignore[arg-type]
        if len(self.calls) > MOST_NESTED_CALLS:
            raise Untypable("calls are nested too deeply")
        mark, heap, self.calls[key] = len(self.region.ops), dict(self.heap), None
        try:
            return self.run(function.body, bound, Frame({}, is_own))[0]
        except Recursion as recursion:
            if recursion.key != key:
                raise
            del self.region.ops[mark:]
            self.heap, self.calls[key] = heap, recursion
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
        recursion.function = Function(source.name, Region(), source.loc)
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
            if any(
                self.heap.get(record) is not heap.get(record)
                for record in (*heap, *self.heap)
                if record in heap or record.source
            ):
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
    parts = map(as_items, values)
    return [
        leaf
        for part in parts
        for leaf in (numbers_in(part.items) if isinstance(part, Items) else [part] if is_number(part) else [])
    ]


def with_numbers(value: Static, numbers: Any) -> Static:
    value = as_items(value)
    if isinstance(value, Items):
        return Items(value.cls, tuple(with_numbers(item, numbers) for item in value.items))
    return next(numbers) if is_number(value) else value
