"""Lists that grow in a loop. Their items are the rows of a buffer, which doubles when it is full.

That copies each item, so it is right only while nothing writes to the arrays that go in or come out. Rows of
different shapes raise, and then untyped code does the work again.
"""

import operator
from typing import Any

import numpy as np

from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import UNDEFINED, Const, Operand, Value
from ssagrad.ir.types import Array, Scalar, kind_of
from ssagrad.specialize.columns import columns_in
from ssagrad.specialize.static import COUNT, ROWS, Indexed, Record, Static, is_number


def with_row(rows: Any, count: int, item: Any, dtype: Any) -> Any:
    if rows is None or count == len(rows):
        larger = np.empty((2 * count + 16, *np.shape(item)), dtype)
        if rows is not None and count:
            larger[:count] = rows
        rows = larger
    if rows.shape[1:] != np.shape(item):
        raise ValueError
    rows[count] = item
    return rows


def is_growing(spec: Any, value: Static) -> bool:
    return isinstance(value, Record) and ROWS in spec.heap.get(value, ())


def start_growing(spec: Any, record: Record) -> None:
    items = list(spec.parts(record).values())
    spec.replace(record, {ROWS: UNDEFINED, COUNT: Const(0)})
    for item in items:
        append_row(spec, record, item)


def append_row(spec: Any, record: Record, item: Static) -> None:
    rows, count = spec.load(record, ROWS), spec.load(record, COUNT)
    if not is_number(item) or kind_of(item.type) == "b" or kind_of(item.type) in "iu" and spec.integers_are_active:
        raise Untypable("a list that grows in a loop holds something other than numbers or arrays")
    if rows is not UNDEFINED and getattr(rows, "type", None) != Array(item.type.dtype, item.type.ndim + 1):
        raise Untypable("a list that grows in a loop holds items of several types")
    if isinstance(item.type, Scalar):
        record.item_classes |= item.type.classes
        if len({np.dtype(cls) for cls in record.item_classes}) > 1:
            raise Untypable("a list that grows in a loop holds numbers of several types")
    else:
        spec.copied.append(item)
    rows = spec.call_on(with_row, Const(None) if rows is UNDEFINED else rows, count, item, Const(item.type.dtype))
    spec.store(record, ROWS, rows)
    spec.store(record, COUNT, spec.unchecked(operator.add, count, 1))


def filled_rows(spec: Any, record: Record) -> Operand:
    rows = spec.load(record, ROWS)
    if record.source is not None or not isinstance(rows, Value):
        raise Untypable("a list is read while it grows")
    return spec.unchecked(operator.getitem, rows, spec.apply(slice, None, spec.load(record, COUNT), None))


def as_item(spec: Any, record: Record, row: Operand) -> Operand:
    if isinstance(row.type, Array):
        spec.copied.append(row := spec.unchecked(np.ndarray.copy, row))
        return row
    return spec.unchecked(*record.item_classes, row) if record.item_classes in ({float}, {int}) else row


def read_row(spec: Any, record: Record, index: Static) -> Static:
    found = spec.call_on(operator.getitem, filled_rows(spec, record), index)
    if found.type.ndim < spec.load(record, ROWS).type.ndim:
        return as_item(spec, record, found)
    return new_rows(spec, spec.unchecked(np.ndarray.copy, found), record.item_classes)


def new_rows(spec: Any, rows: Operand, item_classes: frozenset[type]) -> Record:
    record = spec.new_record(list, {ROWS: rows, COUNT: spec.call_on(len, rows)})
    record.item_classes = item_classes
    return record


def as_rows(spec: Any, value: Static) -> Record | None:
    """A stand-in for a long list of numbers from outside."""
    columns = columns_in(spec, value)
    if columns is None or columns.form[1] or not isinstance(columns.arrays[0], Value):
        return None
    return new_rows(spec, columns.arrays[0], frozenset(columns.form[:1]))


def all_rows(spec: Any, record: Record) -> Indexed:
    rows, contents = filled_rows(spec, record), spec.heap[record]

    def item(position: Operand) -> Operand:
        if spec.heap[record] is not contents:
            raise Untypable("a list changes while it is iterated")
        return as_item(spec, record, spec.unchecked(operator.getitem, rows, position))

    return Indexed(spec.load(record, COUNT), item)
