"""Derivatives taken in the code being specialised, the user's own call of `grad(f)` among them.

The function is specialised into a region of its own, transformed, and spliced in as ordinary typed IR, so that any
nesting of modes needs nothing more.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.inference import Untypable
from ssagrad.autodiff.forward import inline_tangents
from ssagrad.autodiff.linear import named_after
from ssagrad.autodiff.sweeps import inline_pullback
from ssagrad.ir.nodes import NONE, Const, Operand, Region, Value, callees
from ssagrad.ir.types import Array, kind_of
from ssagrad.optimize.storage import close_over
from ssagrad.runtime import arguments, drivers, primitives
from ssagrad.runtime.structures import DERIVATIVE_MODULES, counts_of
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.control import Unreachable
from ssagrad.specialize.rows import as_rows
from ssagrad.specialize.static import (
    ROWS,
    Items,
    Record,
    Static,
    Unknown,
    as_items,
    class_of,
    classes_of,
    is_container,
    is_none,
    is_number,
    is_optional,
    is_tuple,
)


def is_leaf(value: Static) -> bool:
    return is_number(value) and kind_of(value.type) != "b"


def is_real_scalar(value: Static) -> bool:
    return is_leaf(value) and not value.type.ndim and kind_of(value.type) != "c"


def is_one_float(leaf: Static) -> bool:
    return kind_of(leaf.type) == "f" and not leaf.type.ndim


def rebuild(
    spec: Specialiser, value: Static, change: Callable[[Any], Static], keep: bool = True, depth: int = 0
) -> Static:
    """A structure like `value` with each leaf changed. This is `runtime.structures.Layout`, at specialisation time."""
    value = as_items(value)
    if is_leaf(value):
        return change(value)
    if isinstance(value, Unknown) or is_optional(value) or depth > 16:
        raise Untypable("an argument holds something that is not followed")
    if rows := as_rows(spec, value):
        spec.store(rows, ROWS, change(spec.load(rows, ROWS)))
        return rows
    if not is_tuple(value) and not holds_data(value):
        return value if keep else NONE
    is_object = value.cls not in (tuple, list, dict)
    counts = counts_of(value.cls) if is_object else ()
    parts = parts_of(spec, value)
    for key, part in parts.items():
        if not (key in counts and is_number(part) and kind_of(part.type) in "iu"):
            parts[key] = rebuild(spec, part, change, keep or is_object, depth + 1)
    return Items(value.cls, tuple(parts.values())) if isinstance(value, Items) else spec.new_record(value.cls, parts)


def holds_data(value: Static) -> bool:
    """Whether it is a record other than one that only stands for a function."""
    return isinstance(value, Record) and value.cls.__module__ not in ("functools", *DERIVATIVE_MODULES)


def parts_of(spec: Specialiser, value: Items | Record) -> dict[Any, Static]:
    return dict(enumerate(value.items)) if isinstance(value, Items) else spec.parts(value)


def leaves_of(spec: Specialiser, value: Static) -> list[Any]:
    found: list[Any] = []
    rebuild(spec, value, found.append)
    return found


def records_in(spec: Specialiser, value: Static, copy: Static) -> Iterator[tuple[Record, Record]]:
    """Each record in `value`, with the one that `rebuild` made of it."""
    if holds_data(copy):
        yield value, copy
    if is_tuple(copy) or holds_data(copy) and ROWS not in spec.heap[copy]:
        originals = parts_of(spec, as_items(value))
        for key, part in parts_of(spec, copy).items():
            yield from records_in(spec, originals[key], part)


class Nested:
    """A call specialised into a region whose parameters stand for the leaves of some arguments."""

    def __init__(
        self, spec: Specialiser, args: Sequence[Static], positions: Sequence[int], may_change: bool = False
    ) -> None:
        """If the objects among the arguments `may_change`, the caller must call `write_back`."""
        self.copies: list[tuple[Record, Record, dict]] = []  # each with what it held at first
        self.originals: dict[Static, Static] = {}
        self.changes: list[tuple[Record, Record, Any]] = []
        self.spec, self.region, self.args = spec, Region(), list(args)
        self.escaping: list[Value] = []  # made in the region, and reachable from outside
        self.inputs: list[Operand] = []
        for position in dict.fromkeys(positions):
            self.args[position] = rebuild(spec, args[position], self.stand_in)
            for original, copy in records_in(spec, args[position], self.args[position]):
                original.frozen = copy.frozen = True
                self.originals[copy] = original
                # Within the user's code, the function may reach the original too.
                if may_change and original.source and spec.is_outermost and ROWS not in spec.heap[copy]:
                    copy.frozen = False
                    self.copies.append((original, copy, spec.heap[copy]))

    def stand_in(self, leaf: Operand) -> Value:
        param = Value(getattr(leaf, "name", ""), leaf.type)
        self.spec.variables[param] = self.spec.variables.get(leaf, leaf)
        self.region.params.append(param)
        self.inputs.append(leaf)
        return param

    def run(self, function: Static, names: tuple[str, ...]) -> Static:
        with self.spec.inside(self.region):
            try:
                return self.spec.call(function, self.args, names)
            except Unreachable:
                raise Untypable("the function always raises") from None

    def finish(self, outputs: list[Operand], result: Static) -> None:
        """Make the region give `outputs`, then whatever else of its making can be reached from outside."""
        spec, region = self.spec, self.region
        if any(not function.body.ops for function in callees(region)):
            raise Untypable("a derivative is taken of a recursion from inside it")
        for original, copy, before in self.copies:
            after = spec.heap[copy]
            if is_container(copy) and list(after) != list(before):
                raise Untypable("a container that is being differentiated grows or shrinks")
            self.changes += [(original, copy, key) for key, part in after.items() if part is not before.get(key)]
        made = {*region.params, *(value for op in region.ops for value in op.results)}
        stored = [part for parts in spec.heap.values() for part in parts.values()]
        self.escaping = [value for value in dict.fromkeys(innermost([result, *stored])) if value in made]
        region.results = [*outputs, *self.escaping]
        close_over(region)
        aliases = Aliases(region)
        if any(map(aliases.is_written, spec.copied)):
            raise Untypable("an array may change while it is in a list that grows")
        arrays = [value for value in (*region.params, *region.free()) if isinstance(value.type, Array)]
        origins = [spec.variables.get(value, value) for value in arrays]
        are_outside = all(isinstance(each, Const) or each in spec.guards.inputs for each in origins)
        are_apart = len(arrays) == 1 or are_outside and len(set(origins)) == len(origins)
        written = [origin for value, origin in zip(arrays, origins) if aliases.is_written(value)]
        if any(not are_apart or isinstance(origin, Const) for origin in written):
            raise Untypable("an array that is written may be reached in two ways")

    def export(self, results: list[Operand], result: Static) -> Static:
        """Replace the region's own values by `results`, and copies by their originals, in `result` and in memory."""
        mapping = self.originals | dict(zip(self.escaping, results[len(results) - len(self.escaping) :]))
        for record, parts in self.spec.heap.items():
            if any(each in mapping for each in innermost(parts.values())):
                self.spec.heap[record] = {key: replaced(part, mapping) for key, part in parts.items()}
        return replaced(result, mapping)

    def write_back(self) -> None:
        """Do to the arguments what was done to their copies."""
        for original, copy, key in self.changes:
            value = self.spec.heap[copy][key]
            if not is_number(value) and not isinstance(value, Const):
                raise Untypable("an object is stored in one that is being differentiated")
            original.frozen = False
            self.spec.store(original, key, value)


def innermost(statics: Iterable[Static]) -> Iterator[Static]:
    for static in statics:
        yield from innermost(static.items) if isinstance(static, Items) else [static]


def replaced(value: Static, mapping: dict[Static, Static]) -> Static:
    if isinstance(value, Items):
        return Items(value.cls, tuple(replaced(item, mapping) for item in value.items))
    return mapping.get(value, value)


def like(spec: Specialiser, leaf: Operand, derivative: Operand, taken: set[Any], aliases: Aliases) -> Operand:
    """A derivative as the user gets it: of the type of `leaf`, and sharing no memory."""
    if isinstance(leaf.type, Array):
        is_fresh = isinstance(derivative, Value) and aliases.root(derivative) is derivative and derivative not in taken
        taken.add(derivative)
        if leaf.type.dtype not in (np.float64, np.complex128) or derivative.type != leaf.type:
            dtype = leaf.type.dtype if kind_of(leaf.type) in "fc" else np.dtype(float)
            return spec.unchecked(primitives.convert, derivative, dtype)
        return derivative if is_fresh else spec.emit(np.ndarray.copy, derivative, type=leaf.type)
    cls = class_of(leaf) if len(classes_of(leaf)) == 1 else complex if kind_of(leaf.type) == "c" else float
    if cls is complex:
        raise Untypable("a Python complex number is being differentiated")
    if issubclass(cls, np.inexact):
        return spec.unchecked(primitives.convert, derivative, np.dtype(cls))
    return spec.unchecked(float, derivative)


def finished(
    spec: Specialiser, start: int, leaves: list[Operand], derivatives: list[Operand], others: list[Operand]
) -> Iterator[Operand]:
    """`like` for each derivative. The operations from `start` on made them, along with `others`."""
    made = Region(ops=spec.region.ops[start:])
    aliases = Aliases(made)
    produced = (value for op in made.walk() if op.regions or op.prim is not np.zeros for value in op.results)
    joined = [value for value in produced if aliases.root(value) in aliases.joined]
    shared, defined = {aliases.root(value) for value in (*made.free(), *others, *joined)}, set(made.defined())
    taken = {value for value in derivatives if aliases.root(value) in shared or value not in defined}
    results = [like(spec, leaf, derivative, taken, aliases) for leaf, derivative in zip(leaves, derivatives)]
    return iter([named_after(leaf, result) for leaf, result in zip(leaves, results)])


@handles(arguments.locate_wrt)
def locate_wrt(spec: Specialiser, locate: Any, function: Static, wrt: Static, count: Static, names: Static) -> Static:
    wanted = spec.constant(wrt)
    listed = wanted if isinstance(wanted, tuple) else [wanted]
    is_positional = all(type(each) is int and 0 <= each < count.value for each in listed)
    source = getattr(function, "source", None)
    if not is_positional and source is None:
        raise Untypable("`wrt` names a parameter of a function made in the call")
    try:
        positions, added, _ = locate(source and source.example, wanted, count.value, spec.constant(names))
    except (TypeError, ValueError) as error:
        raise Untypable(str(error)) from None
    if added:
        raise Untypable("a default is being differentiated")
    return Const((positions, (), ()))


@handles(drivers.value_and_gradients)
def value_and_gradients(
    spec: Specialiser,
    _: Any,
    program: Static,
    function: Static,
    args: Static,
    names: Static,
    positions: Static,
    has_aux: Static,
) -> Static:
    given, wanted = spec.collect(args), spec.constant(positions)
    nested = Nested(spec, given, wanted, may_change=True)
    result = nested.run(function, spec.constant(names))
    parts = spec.elements(result) if spec.constant(has_aux) else [result, NONE]
    if not parts or len(parts) != 2 or not is_real_scalar(parts[0]):
        raise Untypable("the result is not a real scalar")
    nested.finish(parts[:1], result)
    start = len(spec.region.ops)
    if spec.frugal and len(nested.inputs) == 1 and is_one_float(nested.inputs[0]):  # forward mode needs no tape
        results, [cotangents] = inline_tangents(spec, nested.region, nested.inputs, [[Const(1.0)]], 1)
    else:
        results, cotangents = inline_pullback(spec, nested.region, nested.inputs, [Const(1.0)], spec.frugal)
    result, fresh = nested.export(results, result), finished(spec, start, nested.inputs, cotangents, results)
    gradients = {
        position: rebuild(spec, given[position], lambda _: next(fresh), keep=False)
        for position in dict.fromkeys(wanted)
    }
    if len(gradients) < len(wanted):
        raise Untypable("an argument is asked for twice")
    nested.write_back()
    return Items(tuple, (result, Items(tuple, tuple(gradients.values()))))


def matching(spec: Specialiser, value: Static, tangent: Static) -> list[Operand | None]:
    """The leaves of `tangent` that stand where `value` has its own."""
    value, tangent = as_items(value), as_items(tangent)
    if is_none(tangent):
        return [None] * len(leaves_of(spec, value))
    if is_leaf(value):
        has_same_rank = is_leaf(tangent) and tangent.type.ndim == value.type.ndim
        if not has_same_rank or kind_of(tangent.type) == "c" != kind_of(value.type):
            raise Untypable("a tangent does not have the form of its argument")
        return [tangent]
    if not isinstance(value, Items | Record):
        return []
    own = parts_of(spec, value)
    given = parts_of(spec, tangent) if isinstance(tangent, Items | Record) else None
    if given is None or own.keys() != given.keys() or counts_of(value.cls):
        raise Untypable("a tangent does not have the form of its argument")
    return [leaf for key, part in own.items() for leaf in matching(spec, part, given[key])]


@handles(drivers.value_and_tangent)
def value_and_tangent(
    spec: Specialiser, _: Any, program: Static, function: Static, args: Static, tangents: Static
) -> Static:
    return push_forward(spec, function, spec.collect(args), [spec.collect(tangents)])


def push_forward(spec: Specialiser, function: Static, given: list[Static], directions: list[list[Static]]) -> Static:
    """A tuple of the value and its tangent in each direction, from one sweep."""
    if len(given) != len(directions[0]):
        raise Untypable("the arguments and the tangents differ in number")
    moving = [k for k, tangent in enumerate(directions[0]) if not is_none(tangent)]
    seeds = [[leaf for k in moving for leaf in matching(spec, given[k], each[k])] for each in directions]
    nested = Nested(spec, given, moving)
    result = nested.run(function, ())
    outputs = leaves_of(spec, result)
    nested.finish(outputs, result)
    region, start = nested.region, len(spec.region.ops)
    for leaf, seed in (pair for each in seeds for pair in zip(nested.inputs, each)):
        if seed is not None and isinstance(leaf.type, Array):
            spec.add(drivers.require_shape, [spec.shape(seed), spec.shape(leaf)])
    values, derivatives = inline_tangents(spec, region, nested.inputs, seeds, len(outputs))
    fresh = finished(spec, start, outputs * len(seeds), [leaf for each in derivatives for leaf in each], values)
    result = nested.export(values, result)
    return Items(tuple, (result, *(rebuild(spec, result, lambda _: next(fresh), keep=False) for _ in seeds)))
