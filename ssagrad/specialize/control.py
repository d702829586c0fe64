"""Branches and loops. Where paths meet, the numbers in which they differ get phi nodes, however deep they lie."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.analysis.emitter import range_bounds
from ssagrad.analysis.inference import Untypable, join_all
from ssagrad.ir import types
from ssagrad.ir.nodes import FALSE, TRUE, UNDEFINED, Const, Form, Operand, Region, Value
from ssagrad.runtime import intrinsics
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.outside import Outside
from ssagrad.specialize.rows import start_growing
from ssagrad.specialize.static import (
    ROWS,
    UNKNOWN,
    Bound,
    Heap,
    Items,
    Record,
    Static,
    as_items,
    as_optional,
    is_array,
    is_container,
    is_none,
    is_number,
    is_optional,
    is_scalar,
    same,
)

State = tuple[list[Static], Heap]  # variables and memory at the end of a path
Trip = Callable[[Operand, list[Static]], list[Static]]  # (index, carried) -> (stop, *carried)
MOST_ROUNDS = 8
MOST_NESTED_LOOPS = 12  # with its own blocks, printed code stays within CPython's 20


class Unreachable(Exception):
    """The path being followed has raised, so it has no values."""


class Uncovered(Untypable):
    """A call that no rule covers. In a branch, the bet is that it is not reached."""


class Raises(Untypable):
    """An error that is sure to be raised in a region. A `try` in that same region can be followed into its handler."""

    def __init__(self, error: Exception, region: Region) -> None:
        super().__init__(f"{error!r} is raised")
        self.error, self.region = error, region


class Grows(Untypable):
    def __init__(self, record: Record) -> None:
        super().__init__(f"a {record.cls.__name__} grows or shrinks in a loop or a branch")
        self.record = record


class Join:
    """The state in which several paths meet."""

    def __init__(self, spec: Outside, states: Sequence[State], names: Sequence[str] = ()) -> None:
        self.spec, self.heaps = spec, [heap for _, heap in states]
        self.phis: list[Value] = []
        self.operands: list[list[Operand]] = []
        self.outline: list[Any] = []  # equal between two joins of the same form
        self.copies: dict[tuple, Record] = {}
        self.number_becomes_array = False
        self.heap: Heap = {}
        columns = list(zip(*(values for values, _ in states)))
        self.values = [self.join(sides, name) for sides, name in zip(columns, [*names, *[""] * len(columns)])]
        for record in dict.fromkeys(record for heap in self.heaps for record in heap):
            contents = [heap[record] for heap in self.heaps if record in heap]
            if len(contents) == len(self.heaps) and all(each is contents[0] for each in contents):
                self.heap[record] = contents[0]
            elif self.exists_everywhere(record):
                self.heap[record] = self.join_contents(record)

    def join_contents(self, record: Record) -> dict[Any, Static]:
        keys = dict.fromkeys(key for heap in self.heaps for key in heap.get(record, ()))
        is_own_container = is_container(record) and record.source is None
        if is_own_container and any(list(heap[record]) != list(keys) for heap in self.heaps):
            raise Grows(record)
        contents = {}
        for key in keys:
            sides = [self.read(record, key, heap) for heap in self.heaps]
            contents[key] = self.join(sides, "" if key == "cell_contents" else str(key))
        return contents

    def read(self, record: Record, key: Any, heap: Heap) -> Static:
        try:
            return self.spec.load(record, key, heap)
        except Untypable:
            return UNKNOWN

    def exists_everywhere(self, value: Static) -> bool:
        if isinstance(value, Record):
            return value.source is not None or all(value in heap for heap in self.heaps)
        return isinstance(value, Const) or getattr(value, "source", None) is not None

    def join(self, sides: Sequence[Static], name: str) -> Static:
        given = [side for side in sides if side is not UNDEFINED] or [UNDEFINED]
        first = given[0]
        if all(same(first, side) for side in given) and (len(given) == len(sides) or self.exists_everywhere(first)):
            self.outline.append(None)
            return first
        if all(map(is_number, given)) and (type_ := join_all([side.type for side in given])):
            self.outline.append(type_)
            self.phis.append(Value(name, type_))
            self.operands.append(list(sides))
            return self.phis[-1]
        self.number_becomes_array |= is_scalar(sides[0]) and is_array(sides[-1])
        if any(is_none(side) or is_optional(side) for side in given):
            sides = [as_optional(side) for side in sides]
        return self.join_structures([as_items(side) for side in sides], name)

    def join_structures(self, sides: Sequence[Static], name: str) -> Static:
        given = [side for side in sides if side is not UNDEFINED]
        first = given[0]
        are_items = all(isinstance(side, Items) for side in given)
        if are_items and all(side.cls is first.cls and len(side.items) == len(first.items) for side in given):
            columns = zip(*(side.items if side is not UNDEFINED else [side] * len(first.items) for side in sides))
            return Items(first.cls, tuple(self.join(column, name) for column in columns))
        if all(isinstance(side, Bound) and same(side.function, first.function) for side in sides):
            return Bound(first.function, self.join([side.receiver for side in sides], name))
        if all(isinstance(side, Record) and side.cls is first.cls for side in given):
            return self.join_by_value(sides, first.cls, name)
        self.outline.append(UNKNOWN)
        return UNKNOWN

    def join_by_value(self, sides: Sequence[Static], cls: type, name: str) -> Static:
        """Different objects of one form become a new one. That is sound while none of them changes."""
        if tuple(sides) not in self.copies:
            live = [(side, heap) for side, heap in zip(sides, self.heaps) if side is not UNDEFINED]
            keys = [self.spec.keys(side, heap) for side, heap in live]
            if any(each != keys[0] for each in keys):
                self.outline.append(UNKNOWN)
                return UNKNOWN
            copy = self.copies[tuple(sides)] = Record(cls, frozen=True, by_value=True)
            for side, _ in live:
                side.frozen = True
            contents = {}
            for key in keys[0]:
                column = [side if side is UNDEFINED else self.read(side, key, h) for side, h in zip(sides, self.heaps)]
                contents[key] = self.join(column, f"{name}_{key}")
            self.heap[copy] = contents
        return self.copies[tuple(sides)]

    def given_by(self, side: int) -> list[Operand]:
        """What one path gives to each phi node. Call it at the end of that path."""
        pairs = zip(self.phis, self.operands)
        return [self.spec.placeholder(phi.type) if each[side] is UNDEFINED else each[side] for phi, each in pairs]


class Control(Outside):
    def __init__(self, guards: Guards) -> None:
        super().__init__(guards)
        self.depth = 0  # of loops
        self.changing: dict[Any, set[int]] = {}  # which of each deep loop's variables have been seen to change

    def restore_point(self) -> Callable[[], None]:
        """A function that undoes what is emitted and stored from now on."""
        mark, heap = len(self.region.ops), dict(self.heap)

        def restore() -> None:
            del self.region.ops[mark:]
            self.heap = heap

        return restore

    def bet(self, reason: str) -> None:
        """Let the code raise where the user's would not. Without untyped code to turn to, `reason` rules that out."""
        if self.guards.exporting or self.derived:
            raise Untypable(reason)
        self.may_decline = True

    def present(self, value: Static) -> Static:
        """`value`, on the bet that it is not None."""
        if not is_optional(value):
            return value
        self.bet("a variable may be None")
        self.count_on(value.items[0], True)
        return value.items[1]

    def count_on(self, found: Static, wanted: Any) -> None:
        """Leave the call to untyped code unless two counts are equal."""
        self.add(intrinsics.check_unpacking, [found, wanted, None])
        self.may_decline = True

    def changed_since(self, heap: Heap) -> bool:
        """Whether something has been stored in an object that `heap` holds, or that comes from outside."""
        existing = (record for record in (*heap, *self.heap) if record in heap or record.source)
        return any(self.heap.get(record) is not heap.get(record) for record in existing)

    def allowing_growth(self, attempt: Callable[[], list[Static]]) -> list[Static]:
        """Specialise a loop or a branch, again and again until every list that grows in it has been given a buffer."""
        while True:
            restore, before = self.restore_point(), dict(self.heap)
            try:
                return attempt()
            except Grows as growth:
                if growth.record.cls is not list or growth.record not in before or ROWS in before[growth.record]:
                    raise
                restore()
                start_growing(self, growth.record)

    def branch(
        self, test: Operand, arms: Sequence[Callable[[], list[Static]]], names: Sequence[str] = ()
    ) -> list[Static]:
        if isinstance(test, Const):
            return arms[0 if test.value else 1]()
        before, loc, regions, ends = self.heap, self.loc, [Region(), Region()], []
        for region, arm in zip(regions, arms):
            self.heap = dict(before)
            with self.inside(region):
                try:
                    ends.append((region, (arm(), self.heap)))
                except Unreachable:
                    pass
                except Uncovered as error:
                    self.bet(str(error))
                    region.ops = []
                    self.add(Form.RAISE, [NotImplementedError])
        self.loc = loc
        if len(ends) < 2:
            # What survives a check needs no region: it simply follows.
            surviving = [region for region, _ in ends]
            self.add(Form.IF, [test], regions=[Region() if region in surviving else region for region in regions])
            if not ends:
                raise Unreachable
            region, (values, self.heap) = ends[0]
            self.region.ops += region.ops
            return values
        join = Join(self, [state for _, state in ends], names)
        for side, region in enumerate(regions):
            with self.inside(region):
                region.results = join.given_by(side)
        self.add(Form.IF, [test], join.phis, regions)
        self.heap = join.heap
        return join.values

    def repeat(
        self,
        bounds: Sequence[Operand] | None,
        initial: list[Static],
        body: Trip,
        names: Sequence[str] = (),
        may_peel: bool = True,
    ) -> list[Static]:
        """A loop over `range(*bounds)`, or without end. `body` gives whether to stop, then the carried values.

        The body is specialised again until the state at its end has the form of that at its start.
        """
        states, loc, restore = [(initial, self.heap)], self.loc, self.restore_point()
        iterable = None if bounds is None else self.emit(range, *bounds, type=types.RANGE)
        if self.depth >= MOST_NESTED_LOOPS:
            raise Untypable(f"more than {MOST_NESTED_LOOPS} loops are nested")
        # Each round of a loop repeats all those of the loops inside it, so deep ones start from what they last found.
        changing = self.changing.setdefault((loc, len(initial)), set()) if self.depth >= 3 else set()
        if changing:
            guess = [
                Value("", each.type) if k in changing and is_number(each) else each for k, each in enumerate(initial)
            ]
            states.append((guess, self.heap))
        start = Join(self, states, names)
        for _ in range(MOST_ROUNDS):
            index, self.heap = Value("", types.INT), dict(start.heap)
            with self.inside(Region(start.phis if iterable is None else [index, *start.phis])) as region:
                self.depth += 1
                try:
                    stop, *following = body(index, start.values)
                except Unreachable:
                    stop, following, self.heap = TRUE, start.values, start.heap
                finally:
                    self.depth -= 1
            self.loc = loc
            states.append((following, self.heap))
            end = Join(self, states, names)
            if end.number_becomes_array and bounds and may_peel and not self.guards.exporting and not self.derived:
                restore()
                return self.peel(bounds, initial, body, names)
            if end.outline == start.outline:
                break
            start = end
        else:
            raise Untypable("the types in a loop do not settle")
        with self.inside(region):
            region.results = [FALSE if stop is UNDEFINED else stop, *end.given_by(-1)]
        args = end.given_by(0)
        if iterable is None:
            self.add(Form.WHILE, args, end.phis, [region])
        else:
            self.add(Form.FOR, [iterable, *args], end.phis, [region])
        changing.update(k for k, value in enumerate(end.values) if value in end.phis)
        self.heap = end.heap
        return end.values

    def peel(self, bounds: Sequence[Operand], initial: list[Static], body: Trip, names: Sequence[str]) -> list[Static]:
        """Write out the first trip, on the bet that there is one. A sum of arrays often starts as the number 0."""
        start, stop, step = range_bounds(bounds)
        self.count_on(self.apply(operator.gt, *(self.apply(operator.mul, end, step) for end in (stop, start))), True)
        stops, *carried = body(start, initial)
        if not isinstance(stops, Const) or stops.value:
            raise Untypable("a number becomes an array in a loop that may stop early")
        return self.repeat([self.apply(operator.add, start, step), stop, step], carried, body, names, False)
