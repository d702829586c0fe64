"""Reads and writes, with NumPy's rules for negative indices, slices and overlap."""

import operator
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Operand, Value
from ssagrad.ir.types import BOOL, INT, Tuple
from ssagrad.native import support
from ssagrad.native.arrays import Arrays, Data, Formula, Index, Memory, Numbers, Shape, is_data
from ssagrad.native.scalars import POINTERS, SIZE_BITS, NotNative
from ssagrad.runtime import intrinsics


@dataclass
class Slice:
    start: Any
    stop: Any
    step: Any


def is_none(value: Any) -> bool:
    return isinstance(value, Const) and value.value is None


def is_mask(item: Any) -> bool:
    return is_data(item) and item.kind == BOOL


def axes_taken_by(item: Any) -> int:
    return len(item.shape) if is_mask(item) else int(not is_none(item))


def plain_index(item: Any) -> Any:
    return slice(*map(plain_index, vars(item).values())) if isinstance(item, Slice) else item.value


class Indexing(Arrays):
    cautious = False  # whether to allow for indices that turn out negative and for shapes that change in loops
    is_tight = False  # whether the loop being lowered is an innermost one over numbers, where every test counts
    lasting = False  # whether the result being made must outlive the present trip of its loop
    may_be_copy = True  # whether that result need not share the memory that it views
    destination: Any = None  # gives memory for that result if it has a place waiting for it
    large: Container[Operand] = ()  # the pointers of the inputs that are expected to be large
    routines = Value("routines", POINTERS[INT])  # see `runtime.workspace.routine_addresses`

    def result(self, shape: Any, kind: Any) -> Memory:
        """Memory for the result of the operation being lowered."""
        return self.destination and self.destination(shape, kind) or self.allocate(shape, kind, self.lasting)

    def call_routine(self, position: int, *args: Any) -> Operand:
        """Call an entry of the table of routines, and give the last integer argument as it is afterwards."""
        routine = self.emit(operator.getitem, self.routines, position, type=INT)
        return self.emit(support.fortran, routine, self.emit(intrinsics.make_tuple, *args, type=Tuple(())), type=INT)

    def subscript(self, position: Operand, extent: Operand) -> Operand:
        position = self.cast(position, INT)
        lowest = self.lowest(position)
        if (
            lowest is not None
            and lowest < 0
            or lowest is None
            and (self.cautious or self.is_derived or not self.is_tight)
        ):
            position, lowest = (
                self.choose(self.test(operator.lt, position, 0), self.plus(position, extent), position),
                None,
            )
            if not self.is_derived:
                self.check(self.test(operator.ge, position, 0))
        elif not self.is_derived:
            self.check(self.test(operator.ge, position, 0), support.assume)
        if not self.is_derived:
            self.check(self.test(operator.lt, position, extent))
        return position

    def bound(self, given: Any, extent: Operand, default: Operand, least: int) -> Operand:
        """One end of a slice, between `least` and `extent + least`."""
        if is_none(given):
            return default
        given = self.size(self.cast(given, INT))
        is_negative = self.pure(operator.not_, self.test(operator.ge, given, 0), type=BOOL)
        if isinstance(extent, Const) and isinstance(given, Const) or self.cautious:
            value = self.at_least(self.choose(is_negative, self.plus(given, extent), given), least)
            return self.choose(self.test(operator.le, value, self.plus(extent, least)), value, self.plus(extent, least))
        value = self.plus(given, extent) if number(is_negative) else given
        self.check(
            self.both(self.test(operator.ge, value, 0), self.test(operator.le, value, self.plus(extent, least))),
            support.assume,
        )
        return value

    def sliced(self, part: Slice, extent: Operand) -> tuple[Operand, Operand, int]:
        """The first position, the length and the step."""
        step = 1 if is_none(part.step) else number(part.step)
        if not step:
            raise NotNative("the step of a slice is not known")
        first, last = (Const(0), extent) if step > 0 else (self.plus(extent, -1), Const(-1))
        start, stop = (
            self.bound(part.start, extent, first, -(step < 0)),
            self.bound(part.stop, extent, last, -(step < 0)),
        )
        length = self.minus(stop, start) if step > 0 else self.minus(start, stop)
        if abs(step) > 1:
            length = self.pure(operator.floordiv, self.plus(length, abs(step) - 1), abs(step), type=INT)
        if self.cautious or isinstance(length, Const):
            return start, self.at_least(length, 0), step
        self.check(self.test(operator.ge, length, 0), support.assume)
        return start, length, step

    def expanded(self, index: Any, ndim: int) -> list[Any]:
        """An index with an item for every axis."""
        items = list(index) if isinstance(index, tuple) else [index]
        at = next((k for k, item in enumerate(items) if isinstance(item, Const) and item.value is ...), len(items))
        rest = items[:at] + items[at + 1 :]
        missing = ndim - sum(map(axes_taken_by, rest))
        return [*rest[:at], *[Slice(Const(None), Const(None), Const(None))] * missing, *rest[at:]]

    def nonzero(self, mask: Data) -> list[Memory]:
        """For each axis, the positions of the true elements."""
        mask, room = self.ready(mask, mask.shape), (self.plus(self.product(mask.shape), 1),)
        found = [self.allocate(room, INT) for _ in mask.shape]

        def note(index: Index, count: Operand) -> list[Operand]:
            for positions, k in zip(found, index):  # the next one overwrites it unless it counts
                self.put(positions, (count,), k)
            return [self.plus(count, self.cast(self.cast(self.element(mask, index), BOOL), INT))]

        [count] = self.nest(mask.shape, note, [Const(0)])
        if isinstance(count, Value):
            self.bits[count], self.least[count] = SIZE_BITS, 0
        return [replace(positions, shape=(count,)) for positions in found]

    def without_masks(self, items: list[Any], shape: Shape) -> list[Any]:
        result: list[Any] = []
        extents = iter(shape)
        for item in items:
            covered = [next(extents) for _ in range(axes_taken_by(item))]
            for pair in zip(covered, item.shape) if is_mask(item) else ():
                self.same_extent(*pair)
            result += self.nonzero(item) if is_mask(item) else [item]
        return result

    def view(self, array: Memory, items: list[Any]) -> tuple[Memory, list[tuple[int, Any]]]:
        """Apply the basic items. The axes that index arrays stand on are kept, and listed with those arrays."""
        offset, has_arrays, axes = array.offset, any(map(is_data, items)), zip(array.shape, array.strides)
        shape: list[Operand] = []
        strides: list[Operand] = []
        gathered = []
        for item in items:
            extent, stride = (Const(1), Const(0)) if is_none(item) else next(axes)
            if isinstance(item, Slice):
                start, extent, step = self.sliced(item, extent)
                offset, stride = self.plus(offset, self.times(start, stride)), self.times(stride, step)
            elif has_arrays and not is_none(item):
                gathered.append((len(shape), item))
            elif not is_none(item):
                offset = self.plus(offset, self.times(self.subscript(item, extent), stride))
                continue
            shape.append(extent)
            strides.append(stride)
        return replace(array, offset=offset, shape=tuple(shape), strides=tuple(strides)), gathered

    def place(self, array: Data, index: Any) -> tuple[Memory, tuple[Operand, ...], Any]:
        """Memory, the shape of what `index` selects from it, and the map from an index of that to one of the memory."""
        items = self.without_masks(self.expanded(index, len(array.shape)), array.shape)
        view, gathered = self.view(self.stored(array), items)
        if not gathered:
            return view, view.shape, None
        axes, first = [axis for axis, _ in gathered], gathered[0][0]
        if axes != list(range(first, first + len(axes))):
            raise NotNative("index arrays are not adjacent")
        common = self.broadcast([item.shape for _, item in gathered if is_data(item)])
        # Checked once and for all, since an element that nobody reads must still raise.
        positions: list[Any] = [
            self.mapped(lambda k, n=view.shape[axis]: self.subscript(k, n), [item], INT)
            if is_data(item)
            else self.subscript(item, view.shape[axis])
            for axis, item in gathered
        ]
        positions = [self.copied(each) if is_data(each) else each for each in positions]

        def locate(outer: Index) -> Index:
            middle = outer[first : first + len(common)]
            return (*outer[:first], *(self.element(each, middle) for each in positions), *outer[first + len(common) :])

        return view, (*view.shape[:first], *common, *view.shape[first + len(axes) :]), locate

    def read(self, array: Data, index: Any, as_number: bool) -> Any:
        items = self.expanded(index, len(array.shape))
        parts = [part for item in items for part in (vars(item).values() if isinstance(item, Slice) else [item])]
        if all(map(is_none, parts)) and not as_number:
            axes = iter(range(len(items)))
            return self.rearranged(array, [None if is_none(item) else next(axes) for item in items])
        if isinstance(array, Numbers) and all(isinstance(part, Const) for part in parts):
            try:
                found = array.items[*map(plain_index, items), ...]
            except IndexError:
                raise NotNative("an index is out of range") from None
            return found[()] if as_number else Numbers(tuple(map(Const, found.shape)), array.kind, found)
        view, shape, locate = self.place(array, index)
        if locate is None:
            return self.element(view, ()) if as_number else view
        return Formula(shape, view.kind, lambda outer: self.element(view, locate(outer)), view.reads, 3, [None])

    def write(self, array: Memory, index: Any, value: Any, combine: Any = None) -> None:
        """`array[index] = value`, or the same with the operator `combine`, element by element."""
        if is_mask(index) and len(index.shape) == len(array.shape) and not is_data(value) and combine is None:
            for pair in zip(index.shape, array.shape):
                self.same_extent(*pair)
            item = self.cast(value, array.kind)
            value = self.mapped(lambda test, old: self.choose(test, item, old), [index, array], array.kind)
            index = Const(...)
        target, shape, locate = self.place(array, index)
        self.fit(value, shape)
        if is_data(value) and value.reads & array.reads and (locate or not self.only_reads_in_place(value, target)):
            if isinstance(value, Memory) and len(value.shape) == len(shape) == 1 and not (locate or self.is_derived):
                self.require_no_crossing(target, value)
            value = self.computed(value)
        value = self.ready(value, shape)

        def update(outer: Index) -> None:
            inner, item = locate(outer) if locate else outer, self.element(value, outer)
            if combine is None:
                return self.put(target, inner, item)
            self.update(target, inner, lambda *pair: self.compute(combine, pair, target.kind), item, True)

        self.nest(shape, update)

    def require_no_crossing(self, target: Memory, value: Memory) -> None:
        """Leave to Python two vectors whose steps differ, if they meet at different places: NumPy may garble those."""
        (step,), (other,) = target.strides, value.strides
        is_safe = self.either(self.test(operator.eq, step, other), self.test(operator.le, self.times(step, other), 0))
        if number(is_safe) is True:
            return
        first, second = (self.pure(support.address_of, self.start_of(each), type=INT) for each in (target, value))
        gap = self.pure(operator.floordiv, self.minus(second, first), 1 if target.kind == BOOL else 8, type=INT)

        def check(index: Index) -> None:
            distance = self.plus(gap, self.times(index[0], other))
            place = self.pure(operator.floordiv, distance, step, type=INT)
            is_inside = self.both(self.test(operator.ge, place, 0), self.test(operator.lt, place, target.shape[0]))
            meets = self.both(is_inside, self.test(operator.eq, self.times(place, step), distance))
            self.check(self.either(self.pure(operator.not_, meets, type=BOOL), self.test(operator.eq, place, index[0])))

        self.nest((self.choose(is_safe, 0, value.shape[0]),), check)

    def only_reads_in_place(self, value: Data, target: Memory) -> bool:
        """Whether each element of `value` needs only the element of `target` that it replaces."""

        def layout(array: Memory) -> list[Any]:
            return [
                number(each) if isinstance(each, Const) else each
                for each in (array.pointer, array.offset, *array.shape, *array.strides)
            ]

        parts: list[Any] = value.parts if isinstance(value, Formula) else [value]
        return all(
            part is not None and (not part.reads & target.reads or layout(part) == layout(target)) for part in parts
        )
