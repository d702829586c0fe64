"""Iterables and `for` loops: written out where the items differ in form, and otherwise left as loops over a range."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import number
from ssagrad.analysis.inference import Untypable
from ssagrad.ir import types as ir_types
from ssagrad.ir.nodes import FALSE, Const, Operand, Value
from ssagrad.specialize.columns import columns_in
from ssagrad.specialize.control import Control
from ssagrad.specialize.guards import Source
from ssagrad.specialize.rows import all_rows, is_growing
from ssagrad.specialize.static import (
    MOST_ITEMS,
    DictView,
    Generator,
    Indexed,
    Items,
    Record,
    Static,
    as_items,
    is_container,
    is_number,
    is_object,
    is_tuple,
)

FLOAT64 = ir_types.type_of(np.float64(0))
MOST_UNROLLED = 16  # trips of a user's loop that cannot be typed as a loop

Body = Callable[[Static, list[Static]], list[Static]]  # (item, carried) -> (stop, *carried)


def record_behind(value: Static) -> Static:
    return value.record if isinstance(value, DictView) else value


class Iteration(Control):
    def run_generator(self, generator: Generator, consumer: Callable[[Static], None]) -> None:
        raise NotImplementedError

    def call(self, callee: Static, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        raise NotImplementedError

    def call_on(self, function: Any, *args: Any) -> Static:
        return self.call(Const(function), args)

    def elements(self, value: Static) -> list[Static] | None:
        """The items of a container whose length is known."""
        if isinstance(value, Const) and isinstance(value.value, str | range | frozenset | tuple):
            return [Const(item) for item in value.value] if len(value.value) <= MOST_ITEMS else None
        if is_tuple(value):
            return list(value.items)
        if isinstance(value, DictView) or is_container(value):
            return [self.entry(value, key) for key in self.keys(record_behind(value))]
        if isinstance(value, Indexed) and number(value.length) in range(MOST_ITEMS + 1):
            items = [value.item(Const(position)) for position in range(number(self.consume(value).length))]
            self.require_unchanged(value)
            return items
        return None

    def entry(self, container: Static, key: Any) -> Static:
        """What iterating over a list, a dict or a view of one gives at `key`."""
        if isinstance(container, Record):
            return Const(key) if container.cls is dict else self.load(container, key)
        if container.kind == "keys":
            return Const(key)
        value = self.load(container.record, key)
        return Items(tuple, (Const(key), value)) if container.kind == "items" else value

    def require_unchanged(self, iterator: Indexed) -> None:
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
        if columns := columns_in(self, value, is_iterated=True):
            return Indexed(
                self.call_on(len, columns.arrays[0]),
                lambda k: columns.item(self, lambda column: self.unchecked(operator.getitem, column, k)),
            )
        if is_number(value) and value.type.ndim:
            return Indexed(self.call_on(len, value), lambda position: self.unchecked(operator.getitem, value, position))
        value = as_items(value)
        if isinstance(value, Items) and value.cls is range:
            start, stop, step = value.items
            length = self.range_length(start, stop, step)
            return Indexed(length, lambda k: self.unchecked(operator.add, start, self.unchecked(operator.mul, k, step)))
        items = self.elements(value)
        if items is None:
            raise Untypable("this kind of iteration is not specialised")
        record = record_behind(value)
        keys = self.keys(record) if isinstance(record, Record) else None

        def item(position: Operand) -> Static:
            if isinstance(position, Const):
                return items[position.value] if keys is None else self.entry(value, keys[position.value])
            return self.call_on(operator.getitem, Items(tuple, tuple(self.elements(value) or ())), position)

        are_floats = {getattr(each, "type", None) for each in items} in ({ir_types.FLOAT}, {FLOAT64})
        watched = () if keys is None else ((record, keys),)
        return Indexed(Const(len(items)), item, most=None if are_floats else len(items), watched=watched)

    def range_length(self, start: Operand, stop: Operand, step: Operand) -> Operand:
        if all(isinstance(bound, Const) for bound in (start, stop, step)):
            return self.apply(len, self.apply(range, start, stop, step))
        if number(step) == 1:
            count = self.unchecked(operator.sub, stop, start)
        elif number(step) == -1:
            count = self.unchecked(operator.sub, start, stop)
        else:
            count = self.apply(operator.neg, self.apply(operator.floordiv, self.apply(operator.sub, start, stop), step))
        return self.call_on(max, Const(0), count)

    def iterate(
        self, iterable: Static, initial: list[Static], body: Body, names: Sequence[str] = (), unroll: bool = True
    ) -> list[Static]:
        """A `for` loop. One over a tuple or the like is written out, since its items need not be alike."""
        if isinstance(iterable, Generator):
            return self.drain(self.consume(iterable), initial, body)
        if is_object(iterable) and not hasattr(iterable.cls, "__next__"):
            iterator = self.call(self.call_on(getattr, iterable, Const("__iter__")), [])
            return self.iterate(iterator, initial, body, names, unroll)
        if isinstance(bounds := as_items(iterable), Items) and bounds.cls is range:
            return self.iterate_range(iterable, initial, body, names, unroll)
        return self.iterate_indexed(self.indexed(iterable), initial, body, names, unroll)

    def iterate_range(
        self, steps: Static, initial: list[Static], body: Body, names: Sequence[str], unroll: bool
    ) -> list[Static]:
        """A short constant range is written out if `unroll` asks for that, or if its body cannot be typed as a loop."""
        start, stop, step = bounds = as_items(steps).items
        if number(step) == 1:
            bounds = (stop,) if number(start) == 0 else (start, stop)

        def loop() -> list[Static]:
            return self.repeat(bounds, initial, body, names)

        if not isinstance(steps, Const) or len(steps.value) > (MOST_ITEMS if unroll else MOST_UNROLLED):
            return self.allowing_growth(loop)
        if not unroll and (results := self.if_typable(loop)) is not None:
            return results
        return self.iterate_indexed(self.indexed(Const(tuple(steps.value))), initial, body, names, unroll=True)

    def iterate_indexed(
        self, source: Indexed, initial: list[Static], body: Body, names: Sequence[str], unroll: bool
    ) -> list[Static]:
        def trip(position: Operand, carried: list[Static]) -> list[Static]:
            following = body(source.item(position), carried)
            self.require_unchanged(source)
            return following

        def loop() -> list[Static]:
            return self.allowing_growth(lambda: self.repeat([source.length], initial, trip, names))

        if number(source.length) not in range(MOST_ITEMS + 1) and source.most is None:
            return loop()
        if number(source.length) in range(MOST_UNROLLED + 1, MOST_ITEMS + 1) and not unroll:
            if (results := self.if_typable(loop)) is not None:
                return results
        return self.write_out(source, range(self.fixed_length(source)), initial, body, names)

    def if_typable(self, attempt: Callable[[], list[Static]]) -> list[Static] | None:
        restore = self.restore_point()
        try:
            return attempt()
        except Untypable:
            restore()
            return None

    def fixed_length(self, source: Indexed) -> int:
        """For a tuple zipped with an array, this is a bet that the array is long enough."""
        if isinstance(source.length, Const):
            return source.length.value
        self.bet("a tuple is zipped with an array", self.apply(operator.eq, source.length, source.most))
        return source.most or 0

    def write_out(
        self, source: Indexed, positions: range, carried: list[Static], body: Body, names: Sequence[str]
    ) -> list[Static]:
        for position in positions:
            stop, *carried = body(source.item(Const(position)), carried)
            self.require_unchanged(source)
            if isinstance(stop, Value):
                rest = range(position + 1, positions.stop)
                arms = [lambda: carried, lambda: self.write_out(source, rest, carried, body, names)]
                return self.branch(stop, arms, names)
            if stop.value:
                break
        return carried

    def drain(self, generator: Generator, initial: list[Static], body: Body) -> list[Static]:
        """Run a loop's body at each `yield`. Its carried values wait in memory meanwhile."""
        state = self.new_list(initial)

        def consumer(item: Static) -> None:
            stop, *carried = body(item, list(self.heap[state].values()))
            if not isinstance(stop, Const) or stop.value:
                raise Untypable("a loop over a generator may stop early")
            self.heap[state] = dict(enumerate(carried))

        self.run_generator(generator, consumer)
        return list(self.heap[state].values())

    def short_input(self, value: Static) -> Source | None:
        """The source of an array whose length is worth fixing by a guard."""
        source = self.input_source(self.variables.get(value, value))
        return source if source and np.ndim(source.example) and len(source.example) <= MOST_UNROLLED else None

    def collect(self, iterable: Static) -> list[Static]:
        """All the items of an iterable."""
        if source := self.short_input(iterable):
            self.guards.pins_values = True
            return [self.unchecked(operator.getitem, iterable, k) for k in range(self.guards.ask(source, "len({0})"))]
        items = self.elements(iterable)
        return items if items is not None else list(self.parts(self.listed(iterable)).values())

    def listed(self, iterable: Static) -> Record:
        result = self.new_list([])

        def append(item: Static, _: list[Static]) -> list[Static]:
            self.call_on(list.append, result, item)
            return [FALSE]

        self.iterate(iterable, [], append)
        return result
