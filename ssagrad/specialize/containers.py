"""Tuples, lists, dicts, iterators and indexing, at specialisation time."""

import itertools
import operator
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import number
from ssagrad.analysis.inference import Untypable, is_basic_index
from ssagrad.ir.nodes import NONE, Const, Form, Operand, Value
from ssagrad.ir.types import INT, Numeric, kind_of
from ssagrad.rules.numpy.creation import from_nested
from ssagrad.runtime import containers, intrinsics, iterators, primitives
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.columns import columns_in
from ssagrad.specialize.control import Raises, Unreachable
from ssagrad.specialize.rows import append_row, as_rows, filled_rows, is_growing, new_rows, read_row
from ssagrad.specialize.static import (
    MOST_ITEMS,
    DictView,
    Generator,
    Indexed,
    Items,
    Record,
    Static,
    as_items,
    is_array,
    is_container,
    is_number,
    is_object,
    is_scalar,
    is_tuple,
)


def special(spec: Specialiser, owner: Static, name: str, *args: Static) -> Static:
    if not is_object(owner):
        raise Untypable(f"`{name}` is not specialised for this value")
    return spec.call(spec.call_on(getattr, owner, Const(name)), args)


@handles(intrinsics.make_tuple)
def make_tuple(spec: Specialiser, _: Any, *items: Static) -> Static:
    return Items(tuple, items)


@handles(intrinsics.make_list)
def make_list(spec: Specialiser, _: Any, *items: Static) -> Static:
    return spec.new_list(items)


@handles(intrinsics.make_dict)
def make_dict(spec: Specialiser, _: Any) -> Static:
    return spec.new_record(dict, {})


@handles(tuple, list)
def convert(spec: Specialiser, cls: type, iterable: Static = Const(())) -> Static:
    return Items(tuple, tuple(spec.collect(iterable))) if cls is tuple else spec.listed(iterable)


@handles(containers.retype_tuple)
def retype_tuple(spec: Specialiser, _: Any, cls: Const, iterable: Static) -> Static:
    return Items(cls.value, tuple(spec.collect(iterable)))


def is_integer(value: Static) -> bool:
    return is_number(value) and kind_of(value.type) in "iu" and not value.type.ndim


@handles(slice, range)
def bounds(spec: Specialiser, cls: Any, *args: Static) -> Static:
    if not all(isinstance(arg, Const) or is_integer(arg) for arg in args):
        raise Untypable(f"a bound of a {cls.__name__} may not be an integer")
    if all(isinstance(arg, Const) for arg in args):
        return spec.apply(cls, *args)
    start, step = (Const(0), Const(1)) if cls is range else (NONE, NONE)
    return Items(cls, (start, *args, step) if len(args) == 1 else (*args, step)[:3])


@handles(len)
def length(spec: Specialiser, _: Any, value: Static) -> Static:
    if is_array(value) and value.type.ndim:
        return spec.emit(len, value, type=INT) if isinstance(value, Value) else Const(len(value.value))
    if isinstance(value, Const):
        return NotImplemented
    if isinstance(value, Items | DictView) or is_growing(spec, value) or columns_in(spec, value):
        return spec.indexed(value).length
    return Const(len(spec.keys(value))) if is_container(value) else special(spec, value, "__len__")


@handles(np.shape, primitives.shape_of)
def shape(spec: Specialiser, _: Any, value: Static) -> Static:
    return spec.taken_apart(spec.shape(spec.numeric(value)))


@handles(np.size)
def size(spec: Specialiser, _: Any, value: Static) -> Static:
    total: Operand = Const(1)
    for extent in spec.collect(shape(spec, None, value)):
        total = spec.unchecked(operator.mul, total, extent)
    return total


def array_index(spec: Specialiser, index: Static) -> Operand:
    def part(item: Static) -> Static:
        is_sequence = isinstance(item, Record) or isinstance(item := as_items(item), Items) and item.cls is not slice
        return spec.call_on(np.asarray, item) if is_sequence else item

    whole = as_items(index)
    if isinstance(whole, Items) and whole.cls is tuple:
        return spec.operand(Items(tuple, tuple(map(part, whole.items))))
    return spec.operand(part(index))


def pick_at_run_time(spec: Specialiser, items: list[Static], index: Static) -> Static | None:
    """`items[index]` by way of arrays, if the index is computed and the items are numbers, or like tuples of them."""
    if not isinstance(index, Value) or index in spec.guards.inputs or not items:
        return None
    rows: list[Any] = list(map(as_items, items))
    if all(is_tuple(row) and row.cls is rows[0].cls and len(row.items) == len(rows[0].items) for row in rows):
        picked = [pick_at_run_time(spec, list(column), index) for column in zip(*(row.items for row in rows))]
        return Items(rows[0].cls, tuple(picked)) if picked and None not in picked else None
    if not all(map(is_scalar, items)):
        return None
    classes = {cls for item in items for cls in item.type.classes}
    can_stack = classes in ({float}, {np.float64}) or classes == {int} and not spec.integers_are_active
    if not can_stack or not isinstance(index.type, Numeric) or index.type.ndim:
        return None
    return spec.apply(*classes, spec.apply(operator.getitem, spec.apply(primitives.stack_items, *items), index))


def look_up(spec: Specialiser, entries: dict[Any, Static], key: Value) -> Static:
    """A dict's entry for an integer that is computed, by a test for each key."""
    if not entries or not all(type(each) is int and is_number(value) for each, value in entries.items()):
        raise Untypable("a key is needed before the function runs")

    def among(keys: list[int]) -> list[Static]:
        if not keys:
            spec.add(Form.RAISE, [spec.text(KeyError, [key])])
            raise Unreachable
        return spec.branch(spec.apply(operator.eq, key, keys[0]), [lambda: [entries[keys[0]]], lambda: among(keys[1:])])

    return among(list(entries))[0]


@handles(operator.getitem)
def get_item(spec: Specialiser, _: Any, owner: Static, index: Static) -> Static:
    if is_array(owner):
        result = spec.apply(operator.getitem, owner, place := array_index(spec, index))
        if is_array(result) and is_basic_index(place.type):
            spec.views[result] = owner, index
        return result
    if is_growing(spec, owner):
        return read_row(spec, owner, index)
    if is_integer(index) and (columns := columns_in(spec, owner)):
        return columns.item(spec, lambda column: spec.apply(operator.getitem, column, index))
    if rows := as_rows(spec, owner):
        return read_row(spec, rows, index)
    if isinstance(owner, Const) and isinstance(owner.value, type(np.s_)) and not owner.value.maketuple:
        return index
    if isinstance(owner, Const) and (owner.value is np.r_ or owner.value is np.c_):
        return spec.call_on(type(owner.value).__getitem__, owner, index)
    if is_number(owner):
        if not owner.type.is_numpy and not spec.derived:
            raise Untypable("a Python number is indexed")
        return get_item(spec, None, spec.apply(primitives.spread, owner, ()), index)
    if isinstance(owner, Const) and isinstance(index, Const) and not isinstance(owner.value, tuple):
        return spec.residual(operator.getitem, [owner, index])
    if isinstance(owner, Record) and owner.cls is dict:
        is_computed = isinstance(index, Value) and is_integer(index) and index not in spec.guards.inputs
        if is_computed:
            return look_up(spec, spec.parts(owner), index)
        key = spec.constant(index)
        if key not in getattr(owner.source, "example", ()) and not spec.holds(owner, key):
            raise Raises(KeyError(key), spec.region)
        return spec.load(owner, key)
    items = spec.elements(owner)
    if items is None:
        return special(spec, owner, "__getitem__", index)
    if (picked := pick_at_run_time(spec, items, index)) is not None:
        return picked
    try:
        found = items[spec.constant(index)]
    except (IndexError, TypeError):
        raise Untypable("an index is out of range") from None
    if type(found) is not list:
        return found
    return spec.new_list(found) if isinstance(owner, Record) else Items(tuple, tuple(found))


def value_to_store(spec: Specialiser, array: Static, value: Static) -> Operand:
    value = spec.numeric(value)
    if kind_of(value.type) == "c" != kind_of(array.type):
        raise Untypable("a write drops an imaginary part")
    return value


@handles(operator.setitem)
def set_item(spec: Specialiser, _: Any, owner: Static, index: Static, value: Static) -> Static:
    if is_array(owner):
        value, place = value_to_store(spec, owner, value), array_index(spec, index)
        if spec.views.get(value) != (owner, index):  # `a[i] += v` has already written through the view
            spec.result_type(operator.getitem, [owner, place], ())  # rejects an index that does not fit
            spec.add(operator.setitem, [owner, place, value])
    elif not is_container(owner):
        special(spec, owner, "__setitem__", index, value)
    elif owner.cls is dict:
        spec.store(owner, spec.constant(index), value)
    elif type(key := spec.constant(index)) is int and key in range(-(count := len(spec.keys(owner))), count):
        spec.store(owner, key % count, value)
    else:
        raise Untypable("a list is assigned to in a way that is not followed")
    return NONE


@handles(primitives.scatter_add)
def scatter_add(spec: Specialiser, _: Any, array: Static, index: Static, value: Static) -> Static:
    place = array_index(spec, index)
    add = primitives.add_to if is_basic_index(place.type) else primitives.scatter_add
    spec.add(add, [array, place, value_to_store(spec, array, value)])
    return NONE


@handles(operator.delitem)
def delete_item(spec: Specialiser, _: Any, owner: Static, index: Static) -> Static:
    return rearrange(spec, None, owner, Const("__delitem__"), Items(tuple, (index,)), Const(()))


@handles(list.append)
def append(spec: Specialiser, _: Any, owner: Static, item: Static) -> Static:
    if not is_growing(spec, owner) and getattr(owner, "source", None) is None:
        return rearrange(spec, None, owner, Const("append"), Const(()), Items(tuple, (item,)))
    append_row(spec, owner, item)
    return NONE


@handles(from_nested)
def as_array(spec: Specialiser, _: Any, value: Static) -> Static:
    if isinstance(bounds := as_items(value), Items) and bounds.cls is range:
        return spec.residual(np.arange, bounds.items)
    value = as_rows(spec, value) or value
    if not is_growing(spec, value):
        return NotImplemented
    rows = filled_rows(spec, value)
    spec.bet("an empty list would make an array of another rank", spec.apply(operator.gt, spec.call_on(len, rows), 0))
    return spec.unchecked(np.ndarray.copy, rows)


@handles(itertools.product, np.ndindex)
def product(spec: Specialiser, callee: Any, *factors: Static) -> Static:
    """The product of ranges is a nest of loops."""
    if callee is np.ndindex:
        shape = spec.collect(factors[0]) if len(factors) == 1 and not is_number(factors[0]) else factors
        factors = tuple(spec.call_on(range, extent) for extent in shape)
    if not factors or not all(getattr(as_items(factor), "cls", None) is range for factor in factors):
        return NotImplemented
    return spec.call_on(nested_loops, Const(()), *factors)


def nested_loops(start: tuple, first: Any, *rest: Any) -> Any:
    for position in first:
        if rest:
            for index in nested_loops((*start, position), *rest):  # noqa: UP028 (`yield from` is not specialised)
                yield index
        else:
            yield (*start, position)


@handles(containers.rearrange)
def rearrange(spec: Specialiser, _: Any, owner: Static, name: Const, options: Static, items: Static) -> Static:
    if not is_container(owner) or owner.source is not None:
        raise Untypable("a container from outside grows or shrinks")
    parts = spec.parts(owner)
    real: Any = parts if owner.cls is dict else list(parts.values())
    try:
        result = getattr(real, name.value)(*spec.constant(options), *spec.collect(items))
    except LookupError:
        raise Untypable("an item is missing") from None
    spec.replace(owner, real if owner.cls is dict else dict(enumerate(real)))
    return result or NONE


@handles(operator.contains)
def contains(spec: Specialiser, _: Any, owner: Static, item: Static) -> Static:
    if isinstance(owner, Record) and owner.cls is dict and (not isinstance(item, Value) or item in spec.guards.inputs):
        return Const(spec.holds(owner, spec.constant(item)))
    if isinstance(owner, DictView) and owner.kind == "keys":
        return contains(spec, None, owner.record, item)
    if not isinstance(item, Value):
        return Const(spec.constant(item) in spec.constant(owner))
    found: Static = Const(False)
    for each in spec.collect(owner):
        found = spec.call_on(operator.or_, found, spec.call_on(operator.eq, item, each))
    return found


@handles(iterators.dict_view)
def dict_view(spec: Specialiser, _: Any, owner: Record, kind: Const) -> Static:
    return DictView(owner, kind.value)


@handles(intrinsics.unpack)
def unpack(spec: Specialiser, _: Any, iterable: Static, wanted: Const, star: Const) -> Static:
    count = wanted.value
    if is_array(iterable) and iterable.type.ndim and star.value is None:
        spec.add(intrinsics.check_unpacking, [spec.call_on(len, iterable), count, None])
        return Items(tuple, tuple(spec.unchecked(operator.getitem, iterable, position) for position in range(count)))
    if is_array(iterable) and iterable.type.ndim and not spec.short_input(iterable):
        return unpack_starred(spec, iterable, star.value, count - star.value - 1)
    try:
        items = intrinsics.unpack(spec.collect(iterable), count, star.value)
    except ValueError as error:
        raise Untypable(str(error)) from None
    return Items(tuple, tuple(spec.new_list(item) if type(item) is list else item for item in items))


def unpack_starred(spec: Specialiser, array: Static, before: int, after: int) -> Static:
    spec.bet("an array is unpacked into a list", spec.apply(operator.ge, spec.call_on(len, array), before + after))
    spec.copied.append(array)
    rest = spec.unchecked(operator.getitem, array, Const(slice(before, -after or None)))
    first, last = (
        [spec.unchecked(operator.getitem, array, k) for k in each] for each in (range(before), range(-after, 0))
    )
    classes = frozenset() if array.type.ndim > 1 else frozenset({array.type.dtype.type})
    return Items(tuple, (*first, new_rows(spec, spec.unchecked(np.ndarray.copy, rest), classes), *last))


def iterator_over(spec: Specialiser, sources: list[Indexed], item: Any) -> Indexed:
    """An iterator that ends with the shortest of `sources`."""
    length = spec.call_on(min, Items(tuple, tuple(source.length for source in sources)))
    most = min((source.most for source in sources if source.most is not None), default=None)
    return Indexed(length, item, spec.region, most, tuple(each for source in sources for each in source.watched))


@handles(iter)
def make_iterator(spec: Specialiser, _: Any, iterable: Static) -> Static:
    if isinstance(iterable, Generator | Indexed):
        return iterable
    source = spec.indexed(iterable)
    return iterator_over(spec, [source], source.item)


@handles(zip)
def zipped(spec: Specialiser, _: Any, *iterables: Static, strict: Static = Const(False)) -> Static:
    sources = [spec.indexed(each) for each in iterables]
    if not sources:
        raise Untypable("`zip` has nothing to iterate over")
    if spec.constant(strict):
        for source in sources[1:]:
            if number(are_equal := spec.apply(operator.eq, source.length, sources[0].length)) is not True:
                spec.bet("`zip` is strict about lengths that are not known", are_equal)
    return iterator_over(spec, sources, lambda k: Items(tuple, tuple(source.item(k) for source in sources)))


@handles(enumerate)
def enumerated(spec: Specialiser, _: Any, iterable: Static, start: Static = Const(0)) -> Static:
    if isinstance(iterable, Generator):
        return spec.call_on(count_along, iterable, start)
    source = spec.indexed(iterable)

    def numbered(position: Operand) -> Static:
        return Items(tuple, (spec.unchecked(operator.add, position, start), source.item(position)))

    return iterator_over(spec, [source], numbered)


def count_along(iterable: Any, position: int) -> Any:
    for item in iterable:
        yield position, item
        position += 1


@handles(reversed)
def backwards(spec: Specialiser, _: Any, sequence: Static) -> Static:
    source = spec.indexed(sequence)
    last = spec.unchecked(operator.sub, source.length, 1)
    return iterator_over(spec, [source], lambda k: source.item(spec.unchecked(operator.sub, last, k)))


@handles(iterators.regroup)
def regroup(spec: Specialiser, _: Any, combine: Const, iterables: Static, options: Static, named: Record) -> Static:
    keywords = {key: spec.constant(value) for key, value in spec.parts(named).items()}
    pools = tuple(map(spec.collect, spec.collect(iterables)))
    groups = iterators.regroup(combine.value, pools, spec.constant(options), keywords)
    found = [Items(tuple, group) for group in itertools.islice(groups, MOST_ITEMS + 1)]
    if len(found) > MOST_ITEMS:
        raise Untypable("there are too many combinations to write out")
    return make_iterator(spec, None, Items(tuple, tuple(found)))
