"""Arrays in a kernel: memory, a formula for each element, or a few separate numbers."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Op, Operand, Value
from ssagrad.ir.types import BOOL, FLOAT, INT
from ssagrad.native import support
from ssagrad.native.scalars import CLASSES, POINTERS, NotNative, Scalars

Shape = tuple[Operand, ...]
Index = tuple[Operand, ...]
MOST_SEPARATE = 4  # elements of an array that is kept as separate numbers
LOOP_COST = 1000  # of an element that takes a loop of its own
MOST_LOCAL = 256  # elements of an array that lives in the kernel's frame


@dataclass(eq=False)
class Memory:
    shape: Shape
    kind: Any
    pointer: Operand
    offset: Operand
    strides: Shape
    reads: frozenset = frozenset()  # its alias class, if anything writes to it


@dataclass(eq=False)
class Formula:
    """An array that is not stored: whoever needs an element computes it. That is how operations are fused."""

    shape: Shape
    kind: Any
    element: Callable[[Index], Operand]
    reads: frozenset = frozenset()
    cost: int = 0  # of one element
    parts: list[Any] = field(default_factory=list)  # the memory that it reads at its own index
    is_blank: bool = False  # any contents will do


@dataclass(eq=False)
class Numbers:
    shape: Shape
    kind: Any
    items: np.ndarray  # of operands
    reads: frozenset = frozenset()


Data = Memory | Formula | Numbers


def fixed_size(shape: Shape) -> float:
    """The number of elements, or infinity if it is not known yet."""
    return math.prod(number(extent) for extent in shape) if all(isinstance(each, Const) for each in shape) else math.inf


def is_data(value: Any) -> bool:
    return isinstance(value, Memory | Formula | Numbers)


class Arrays(Scalars):
    def __init__(self) -> None:
        super().__init__()
        self.stacks: dict[Any, Value] = {}  # for each tape, and under None for temporaries
        self.allocations = 0
        self.fleeting: set[Operand] = set()  # the pointers to memory that is not lasting
        self.sizes: dict[Operand, Operand] = {}  # the number of floats behind the pointers that have been given out
        self.additions: set[Op] = set()  # the loads and stores of each `+=`

    def stack(self, key: Any = None) -> Value:
        return self.stacks.setdefault(key, Value("tape" if key else "arena", POINTERS[INT]))

    def product(self, shape: Sequence[Operand]) -> Operand:
        return functools.reduce(self.times, [Const(1), *shape])

    def contiguous(self, shape: Shape, kind: Any, pointer: Operand) -> Memory:
        if pointer.type != POINTERS[kind]:
            pointer = self.pure(support.pointer_to, pointer, CLASSES[kind](0), type=POINTERS[kind])
        return Memory(shape, kind, pointer, Const(0), tuple(self.product(shape[k + 1 :]) for k in range(len(shape))))

    def whole(self, shape: Shape, kind: Any, pointer: Operand) -> Memory:
        """The array that fills an allocation."""
        if kind == FLOAT:
            self.sizes[pointer] = self.product(shape)
        return self.contiguous(shape, kind, pointer)

    def allocate(self, shape: Shape, kind: Any, lasting: bool = False, name: str = "") -> Memory:
        """New memory. Unless it is `lasting`, the next trip of the loop around it may use it again."""
        if fixed_size(shape) <= MOST_LOCAL and not lasting:
            pointer = self.emit(support.local, fixed_size(shape), type=POINTERS[FLOAT], name=name)
        else:
            self.allocations += 1
            if len(shape) > 1 and fixed_size(shape) == math.inf:
                estimate = functools.reduce(
                    lambda a, b: self.pure(operator.mul, a, b, type=FLOAT), [self.cast(each, FLOAT) for each in shape]
                )
                self.check(self.test(operator.lt, estimate, 2.0**56))
            pointer = self.emit(support.take, self.stack(), self.product(shape), type=POINTERS[FLOAT], name=name)
        memory = self.whole(shape, kind, pointer)
        if not lasting:
            self.fleeting.add(memory.pointer)
        return memory

    def position(self, array: Memory, index: Index) -> Operand:
        terms = [array.offset, *map(self.times, index, array.strides)]
        return functools.reduce(self.plus, sorted(terms, key=lambda term: self.levels.get(term, 0)))

    def start_of(self, array: Memory) -> Operand:
        return (
            array.pointer
            if number(array.offset) == 0
            else self.pure(support.shifted, array.pointer, array.offset, type=array.pointer.type)
        )

    def element(self, array: Any, index: Index) -> Operand:
        """An element, where `index` is into a shape that `array` is broadcast to. A number is its own element."""
        if not is_data(array):
            return array
        own = index[len(index) - len(array.shape) :]
        own = tuple(Const(0) if number(extent) == 1 else each for each, extent in zip(own, array.shape))
        if isinstance(array, Formula):
            known, key = self.scopes[-1][1], (array, *(each if isinstance(each, Value) else each.value for each in own))
            if key not in known:
                known[key] = array.element(own)
            return known[key]
        if isinstance(array, Memory):
            item = self.emit(
                operator.getitem, array.pointer, self.position(array, own), type=FLOAT if array.kind == FLOAT else INT
            )
            return self.cast(item, array.kind)
        if all(isinstance(each, Const) for each in own):
            return array.items[tuple(map(number, own))]
        return self.element(self.stored(array), own)

    def put(self, array: Memory, index: Index, value: Operand) -> None:
        self.add(operator.setitem, [array.pointer, self.position(array, index), self.cast(value, array.kind)])

    def update(self, array: Memory, index: Index, combine: Any, item: Operand, is_addition: bool) -> None:
        before = self.element(array, index)
        load = self.region.ops[-1]
        self.put(array, index, combine(before, item))
        self.additions.update((load, self.region.ops[-1]) if is_addition else ())

    def nest(
        self, shape: Shape, body: Callable[..., Any], initial: Sequence[Operand] = (), index: Index = ()
    ) -> Sequence[Operand]:
        """Run `body(index, *carried)` at every index of `shape`. A few innermost ones are written out."""
        if fixed_size(shape) <= MOST_SEPARATE:
            for rest in itertools.product(*(range(number(extent)) for extent in shape)):
                initial = body((*index, *map(Const, rest)), *initial) or ()
            return initial
        if number(shape[0]) == 1:
            return self.nest(shape[1:], body, initial, (*index, Const(0)))
        return self.count(0, shape[0], initial, lambda k, *carried: self.nest(shape[1:], body, carried, (*index, k)))

    def ready(self, array: Any, shape: Shape) -> Any:
        """`array`, in a form that is cheap to read at every index of `shape`."""
        if isinstance(array, Numbers) and not all(
            fixed_size(shape[k:]) <= MOST_SEPARATE for k in range(len(shape) - len(array.shape), len(shape))[:1]
        ):
            return self.stored(array)
        is_stretched = is_data(array) and sum(number(each) != 1 for each in array.shape) < sum(
            number(each) != 1 for each in shape
        )
        return self.computed(array) if isinstance(array, Formula) and array.cost and is_stretched else array

    def fill(self, target: Memory, source: Any) -> Memory:
        if getattr(source, "is_blank", False):
            return target
        source = self.ready(source, target.shape)
        self.nest(target.shape, lambda index: self.put(target, index, self.element(source, index)))
        return target

    def stored(self, array: Data, lasting: bool = False, name: str = "") -> Memory:
        return array if isinstance(array, Memory) else self.copied(array, lasting, name)

    def copied(self, array: Data, lasting: bool = False, name: str = "") -> Memory:
        target = self.allocate(array.shape, array.kind, lasting, name)
        if isinstance(array, Numbers):
            for index in np.ndindex(array.items.shape):
                self.put(target, tuple(map(Const, index)), array.items.item(index))
            return target
        return self.fill(target, array)

    def separate(self, array: Any, shape: Shape) -> Numbers:
        items = np.empty([number(extent) for extent in shape], object)
        for index in np.ndindex(items.shape):
            items[index] = self.element(array, tuple(map(Const, index)))
        return Numbers(shape, array.kind, items)

    def computed(self, array: Data, name: str = "") -> Data:
        """The present contents of `array`, which later writes will not change."""
        return (
            self.separate(array, array.shape)
            if fixed_size(array.shape) <= MOST_SEPARATE
            else self.copied(array, name=name)
        )

    def contiguity(self, array: Memory) -> Operand:
        """Whether the elements lie in order, with no gaps."""
        tests: list[Operand] = [Const(True)]
        for k, (extent, stride) in enumerate(zip(array.shape, array.strides)):
            if number(extent) != 1:
                tests.append(self.test(operator.eq, stride, self.product(array.shape[k + 1 :])))
        return functools.reduce(self.both, tests)

    def is_contiguous(self, array: Data) -> bool:
        """Whether that is known in advance."""
        return isinstance(array, Memory) and number(self.contiguity(array)) is True

    def same_extent(self, first: Operand, second: Operand) -> Operand:
        """Two lengths that have to be equal. If one turns out to be 1 and is broadcast, Python takes over."""
        if number(equal := self.test(operator.eq, first, second)) is False:
            raise NotNative("two shapes differ")
        self.check(equal)
        return min(first, second, key=lambda each: -1 if isinstance(each, Const) else self.levels.get(each, 0))

    def broadcast(self, shapes: Sequence[Shape]) -> Shape:
        ndim = max(map(len, shapes), default=0)
        columns = zip(*((Const(1),) * (ndim - len(shape)) + shape for shape in shapes))
        return tuple(
            functools.reduce(self.same_extent, [each for each in column if number(each) != 1] or [column[0]])
            for column in columns
        )

    def fit(self, array: Any, shape: Shape) -> None:
        """Check that `array` broadcasts to `shape`."""
        if is_data(array):
            if len(array.shape) > len(shape):
                raise NotNative("an array is stored in fewer dimensions than it has")
            for own, wanted in zip(array.shape[::-1], shape[::-1]):
                if number(own) != 1:
                    self.same_extent(own, wanted)

    def mapped(
        self,
        function: Callable[..., Operand],
        args: Sequence[Any],
        kind: Any,
        cost: int = 1,
        shape: Shape | None = None,
    ) -> Formula:
        """A function of the elements of `args`, which are broadcast together."""
        shape = self.broadcast([arg.shape for arg in args if is_data(arg)]) if shape is None else shape
        args = [self.ready(arg, shape) for arg in args]
        arrays = [arg for arg in args if is_data(arg)]
        return Formula(
            shape,
            kind,
            lambda index: function(*(self.element(arg, index) for arg in args)),
            frozenset().union(*(array.reads for array in arrays)),
            cost + sum(array.cost if isinstance(array, Formula) else 1 for array in dict.fromkeys(arrays)),
            [part for array in arrays for part in (array.parts if isinstance(array, Formula) else [array])],
        )

    def reduce(
        self,
        array: Data,
        axes: Sequence[int],
        combine: Callable[[Operand, Operand], Operand],
        start: Operand,
        is_addition: bool = False,
    ) -> Any:
        """Combine along `axes`, which are kept with length 1."""
        shape = tuple(Const(1) if k in axes else extent for k, extent in enumerate(array.shape))
        if all(number(array.shape[k]) == 1 for k in axes):
            return self.mapped(lambda item: self.cast(item, start.type), [array], start.type, 0)
        array = self.ready(array, array.shape)
        inner = [k for k, extent in enumerate(array.shape) if number(extent) != 1][-1:]
        if not set(inner) <= set(axes) and fixed_size(shape) > MOST_SEPARATE:
            # Going through memory in order, whole rows are combined at once.
            result = self.fill(self.allocate(shape, start.type), start)

            def update(index: Index) -> None:
                place = tuple(Const(0) if k in axes else each for k, each in enumerate(index))
                self.update(result, place, combine, self.element(array, index), is_addition)

            self.nest(array.shape, update)
            return result
        if (
            isinstance(array, Formula)
            and 1 < fixed_size(shape) <= MOST_SEPARATE < fixed_size(array.shape)
            and not set(inner) <= set(axes)
        ):
            places = list(itertools.product(*(map(Const, range(number(extent))) for extent in shape)))
        else:
            places = []
        along = tuple(extent if k in axes else Const(1) for k, extent in enumerate(array.shape))

        def totals(places: Sequence[Index]) -> Sequence[Operand]:
            def step(index: Index, *carried: Operand) -> list[Operand]:
                merged = (tuple(index[k] if k in axes else each for k, each in enumerate(place)) for place in places)
                items = [self.cast(self.element(array, each), start.type) for each in merged]
                return [
                    item if total is start and fixed_size(along) <= MOST_SEPARATE else combine(total, item)
                    for total, item in zip(carried, items)
                ]

            return self.nest(along, step, [start] * len(places))

        if places:
            return Numbers(
                shape, start.type, np.array(totals(places), object).reshape([number(extent) for extent in shape])
            )
        return Formula(
            shape,
            start.type,
            lambda place: totals([place])[0],
            array.reads,
            LOOP_COST if fixed_size(along) > MOST_SEPARATE else 100,
            [None],
        )

    def total(self, array: Data, axes: Sequence[int]) -> Any:
        kind = INT if array.kind == BOOL else array.kind
        is_long = fixed_size(tuple(array.shape[k] for k in axes)) > 16 and kind == FLOAT

        def combine(total: Operand, item: Operand) -> Operand:
            return (
                self.pure(support.add_unordered, total, item, type=FLOAT)
                if is_long
                else self.compute(operator.add, [total, item], kind)
            )

        return self.reduce(array, axes, combine, Const(CLASSES[kind](0)), is_addition=True)

    def without_axes(self, array: Data, axes: Sequence[int]) -> Any:
        """Drop axes of length 1. With none left, the result is a number."""
        kept = [k for k in range(len(array.shape)) if k not in axes]
        if not kept:
            return self.element(array, (Const(0),) * len(array.shape))
        return self.rearranged(array, kept)

    def transposed(self, array: Data) -> Data:
        return self.rearranged(array, range(len(array.shape))[::-1])

    def rearranged(self, array: Data, order: Sequence[int | None]) -> Data:
        """The axes in another order. None adds an axis of length 1, and one of that length may be left out."""
        shape = tuple(Const(1) if k is None else array.shape[k] for k in order)
        if isinstance(array, Memory):
            return replace(
                array, shape=shape, strides=tuple(Const(0) if k is None else array.strides[k] for k in order)
            )

        def element(index: Index) -> Operand:
            return self.element(
                array, tuple(index[order.index(k)] if k in order else Const(0) for k in range(len(array.shape)))
            )

        result = Formula(shape, array.kind, element, array.reads, getattr(array, "cost", 0), [None])
        return self.separate(result, shape) if isinstance(array, Numbers) else result
