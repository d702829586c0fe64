"""Long lists from outside whose items are numbers, or like rows of them. The guards turn them into arrays."""

from typing import Any, NamedTuple

import numpy as np

from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import Operand
from ssagrad.runtime.binding import is_named_tuple
from ssagrad.runtime.columns import Form, columns_of
from ssagrad.specialize.static import MOST_ITEMS, Items, Record, Static

COLUMNS = " columns"  # where a list's record keeps them
MOST_FIELDS = 16


class Columns(NamedTuple):
    form: Form
    arrays: list[Operand]

    def item(self, spec: Any, read: Any) -> Static:
        """An item, where `read` takes its entry from a column."""
        arrays = iter(self.arrays)

        def build(form: Form) -> Static:
            cls, fields = form
            if not fields:
                return spec.unchecked(cls, read(next(arrays)))
            parts = {key: build(field) for key, field in fields}
            if issubclass(cls, tuple):
                return Items(cls, tuple(parts.values()))
            spec.copies_rows = True
            record = spec.new_record(cls, parts)
            record.frozen = record.by_value = True
            return record

        return build(self.form)


def form_of(item: Any, may_be_mutable: bool) -> Form:
    cls = type(item)
    if cls in (float, int, np.float64, np.int64):
        return cls, ()
    is_row = cls is tuple or is_named_tuple(cls) or may_be_mutable and cls in (list, dict)
    if not is_row or not 0 < len(item) <= MOST_FIELDS or cls is dict and {*map(type, item)} != {str}:
        raise ValueError
    return cls, tuple((key, form_of(item[key], may_be_mutable)) for key in (item if cls is dict else range(len(item))))


def columns_in(spec: Any, value: Static, is_iterated: bool = False) -> Columns | None:
    """Code that untyped code calls, perhaps once for each item, pays for the columns only if it iterates over them."""
    source, guards = getattr(value, "source", None), spec.guards
    if not isinstance(value, Record) or value.cls is not list or source is None or value in spec.heap:
        return None
    if len(source.example) <= MOST_ITEMS or guards.sweep and not is_iterated:
        return None
    if COLUMNS not in value.loaded:
        guards.require(source, "len({}) > {}", MOST_ITEMS)
        try:
            form = form_of(source.example[0], may_be_mutable=not guards.sweep)
            count = len(columns_of(source.example, form))
        except ValueError:
            raise Untypable(f"`{source.hint}` has more than {MOST_ITEMS} items, which are not alike") from None
        guards.require_constant(source)
        whole = guards.part(source, f"{guards.spell(columns_of)}({{}}, {{}})", form, f"{source.hint}_columns")
        value.loaded[COLUMNS] = Columns(form, [spec.admit(guards.item(whole, k)) for k in range(count)])
        value.frozen = True
    return value.loaded[COLUMNS]
