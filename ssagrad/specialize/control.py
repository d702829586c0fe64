"""Branches, loops and bets, at specialisation time."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.analysis.emitter import number, range_bounds
from ssagrad.analysis.inference import Untypable
from ssagrad.ir import types
from ssagrad.ir.nodes import FALSE, TRUE, UNDEFINED, Const, Form, Operand, Region, Value
from ssagrad.runtime import primitives
from ssagrad.specialize.guards import Guards
from ssagrad.specialize.join import Grows, Join
from ssagrad.specialize.outside import Outside
from ssagrad.specialize.rows import start_growing
from ssagrad.specialize.static import (
    ROWS,
    Heap,
    Static,
    is_number,
    is_optional,
)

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

    @property
    def may_bet(self) -> bool:
        """Exported code has no untyped code to turn to, and a pullback runs too late for that."""
        return not self.guards.exporting and not self.derived

    def bet(self, reason: str, condition: Operand = TRUE) -> None:
        """Let the code raise where the user's would not, as it does unless `condition` holds.

        Its work is then undone, and untyped code runs. `reason` is why that is needed.
        """
        if not self.may_bet:
            raise Untypable(reason)
        self.may_decline = True
        if number(condition) is not True:
            self.add(primitives.insist, [condition])

    def present(self, value: Static) -> Static:
        """`value`, on the bet that it is not None."""
        if not is_optional(value):
            return value
        self.bet("a variable may be None", value.items[0])
        return value.items[1]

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
            if end.number_becomes_array and bounds and may_peel and self.may_bet:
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
        start, stop, step = (self.apply(int, bound) for bound in range_bounds(bounds))
        has_trips = self.apply(operator.gt, *(self.apply(operator.mul, end, step) for end in (stop, start)))
        self.bet("a number becomes an array in a loop", has_trips)
        stops, *carried = body(start, initial)
        if not isinstance(stops, Const) or stops.value:
            raise Untypable("a number becomes an array in a loop that may stop early")
        return self.repeat([self.apply(operator.add, start, step), stop, step], carried, body, names, False)
