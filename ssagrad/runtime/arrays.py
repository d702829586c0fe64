"""Primitives, reads and writes on numbers and arrays, in untyped code."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.binding import call_plainly
from ssagrad.runtime.entries import Pull, Rule
from ssagrad.runtime.errors import call_chain, refusal
from ssagrad.runtime.memory import NUMBERS, is_basic, is_numeric, owner_of, require_faithful_copy
from ssagrad.runtime.opaque import call_opaque, is_active
from ssagrad.runtime.primitives import scatter_add
from ssagrad.runtime.sweep import Call, Pair, Sweep
from ssagrad.runtime.tables import agrees, column_values, is_table, with_labels


def as_numeric(sweep: Sweep, value: Any, shadow: Any) -> Pair | None:
    """`value` as NumPy would take it, or None if it is not plain numbers."""
    if type(value) in NUMBERS:
        return value, shadow
    if is_table(value) and type(shadow) is np.ndarray:
        return column_values(value), shadow
    if isinstance(value, (list, tuple, range)) or is_array_like(value) and sweep.find(value, shadow) is None:
        value, shadow = sweep.call(np.asarray, None, value, shadow)
    return (value, sweep.find(value, shadow)) if is_numeric(value) else None


def is_array_like(value: Any) -> bool:
    return type(value) is np.memmap or is_table(value)


def apply_rule(sweep: Sweep, callee: Any, rule: Rule, plan: Sequence[Pull], call: Call) -> Pair | None:
    """Call a primitive, unless an argument is not numeric."""
    args, shadows, active = list(call.args), [None] * len(call.args), False
    has_tables = False
    for pull in plan:
        position = pull.position
        value, shadow = args[position], call.shadows[position]
        if type(value) not in NUMBERS and value is not None:
            if type(value) is not np.ndarray and not is_active(sweep, call.args, call.shadows):
                return call_plainly(callee, call.args, call.names), None
            pair = as_numeric(sweep, value, shadow)
            has_tables = has_tables or type(value) is not np.ndarray and is_table(value)
            if pair is None:
                return None
            args[position], shadow = pair
        shadows[position] = shadow
        active = active or shadow is not None
    y = call_plainly(callee, args, call.names)
    if not active:
        return y, None
    if y is args[0] and type(y) is np.ndarray and rule.elementwise:  # as `np.float64` may
        return y, shadows[0]
    if has_tables:
        labelled = call_plainly(callee, call.args, call.names)
        if not agrees(labelled, y, call.args):
            return None
        return with_labels(y, labelled), sweep.derive(callee, rule, plan, Call(args, shadows, call.names), y)
    if rule.view and shadows[0] is not None and is_view(y, args[0]):
        shadow = call_plainly(callee, [shadows[0], *args[1:]], call.names)
        if is_view(shadow, shadows[0]):
            return y, shadow
    return y, sweep.derive(callee, rule, plan, Call(args, shadows, call.names), y)


def is_view(view: Any, array: Any) -> bool:
    return type(view) is np.ndarray and type(array) is np.ndarray and owner_of(view) is owner_of(array)


def read_array(sweep: Sweep, array: np.ndarray, shadow: Any, index: Any) -> Pair:
    y = array[index]
    if type(y) is np.ndarray and is_basic(index):
        return y, None if shadow is None else shadow[index]
    shadow = sweep.find(array, shadow)
    return y, None if shadow is None else sweep.read(shadow, index, y)


def truncates(array: np.ndarray, value: Any) -> bool:
    kind = array.dtype.kind
    return kind == "b" or kind in "iu" and np.result_type(value).kind in "fc"


def destination(sweep: Sweep, array: np.ndarray, shadow: Any, value: Any, source: Any) -> tuple[Any, Any]:
    """The shadows that a write of `value` to `array` involves. The first is None if there is nothing to follow."""
    if source is not None and truncates(array, value):
        if sweep.integer_inputs and array.dtype.kind != "b":
            raise refusal(
                call_chain(),
                "This stores a float in an integer array, which truncates it, while integers are being differentiated.",
                "Pass floats, as in np.asarray(x, dtype=float).",
            )
        source = None
    shadow = sweep.find(array, shadow) if source is None else sweep.ensure(array, shadow)
    if sweep.sealed and shadow is not None and id(owner_of(shadow)) in sweep.sealed:
        raise sweep.sealed[id(owner_of(shadow))].error()
    return shadow, source


def write_array(sweep: Sweep, array: np.ndarray, shadow: Any, index: Any, value: Any, source: Any) -> None:
    pair = as_numeric(sweep, value, source) if is_numeric(array) else None
    if pair is None:
        call_opaque(sweep, operator.setitem, None, Call((array, index, value), (shadow, None, source)))
        return
    shadow, source = destination(sweep, array, shadow, *pair)
    if source is not None:
        require_faithful_copy(array, index, value)
    array[index] = value
    if shadow is not None:
        sweep.write(shadow, index, source)


def scatter_add_twin(sweep: Sweep, array: Any, shadow: Any, index: Any, _: Any, value: Any, source: Any) -> Pair:
    pair = as_numeric(sweep, value, source)
    if pair is None or type(array) is not np.ndarray:
        return call_opaque(sweep, scatter_add, None, Call((array, index, value), (shadow, None, source)))
    shadow, source = destination(sweep, array, shadow, *pair)
    scatter_add(array, index, value)
    if source is not None:
        sweep.add_at(shadow, index, source)
    return None, None
