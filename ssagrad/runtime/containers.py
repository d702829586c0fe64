"""Tuples, lists, dicts and cells in untyped code: what is done to one is done to its shadow."""

import operator
import types
from collections import defaultdict, deque
from typing import Any

import numpy as np

from ssagrad.runtime import intrinsics
from ssagrad.runtime.arrays import read_array, write_array
from ssagrad.runtime.errors import UnsupportedError
from ssagrad.runtime.iterators import iterate, list_of, tuple_of, user_method
from ssagrad.runtime.opaque import ACTIVE_KEYS, call_opaque
from ssagrad.runtime.structures import part_shadow
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep, any_shadow


def make_tuple_twin(sweep: Sweep, *flat: Any) -> Pair:
    return flat[::2], flat[1::2] if any_shadow(flat[1::2]) else None


def slice_twin(sweep: Sweep, *flat: Any) -> Pair:
    """Only the bounds in the likes of `np.mgrid` are floats."""
    names = ("stop",) if len(flat) == 2 else ("start", "stop", "step")
    return slice(*flat[::2]), dict(zip(names, flat[1::2])) if any_shadow(flat[1::2]) else None


def make_list_twin(sweep: Sweep, *flat: Any) -> Pair:
    return list_of(sweep, list(zip(flat[::2], flat[1::2])))


def make_dict_twin(sweep: Sweep) -> Pair:
    return {}, None


def dict_of(sweep: Sweep, pairs: dict[str, Pair]) -> Pair:
    mapping, shadows = {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}
    return mapping, sweep.register(mapping, shadows) if any_shadow(shadows.values()) else None


def special_method(sweep: Sweep, owner: Any, name: str) -> Any:
    """A method of the class of `owner` that has source or an entry."""
    method = getattr(type(owner), name, None)
    return user_method(owner, name) or (method if method and sweep.program.entry(method) else None)


def get_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, s_key: Any) -> Pair:
    cls = type(owner)
    if cls is np.ndarray and type(shadow) is not Poison:
        return read_array(sweep, owner, shadow, key)
    if cls is tuple or cls is list or cls is dict:
        return get_builtin_item(sweep, owner, shadow, key, s_key)
    if isinstance(owner, np.number):
        array, shadow = sweep.call(np.array, None, owner, shadow)
        return read_array(sweep, array, shadow, key)
    if method := special_method(sweep, owner, "__getitem__"):
        return sweep.call(method, None, owner, shadow, key, s_key)
    return call_opaque(sweep, operator.getitem, None, Call((owner, key), (shadow, None)))


def get_builtin_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, s_key: Any) -> Pair:
    if isinstance(owner, tuple):
        return tuple.__getitem__(owner, key), None if shadow is None else shadow[key]
    if isinstance(owner, dict):
        if isinstance(owner, defaultdict) and key not in owner and owner.default_factory is not None:
            set_builtin_item(sweep, owner, shadow, key, s_key, *sweep.call(owner.default_factory, None))
        return dict.__getitem__(owner, key), part_shadow(sweep.find(owner, shadow), key)
    item, shadow = builtin_class(owner).__getitem__(owner, key), sweep.find(owner, shadow)
    if shadow is None:
        return item, None
    return item, sweep.register(item, shadow[key]) if type(key) is slice else shadow[key]


def builtin_class(container: Any) -> Any:
    """The nearest class of a container whose methods are not the user's."""
    return next(base for base in type(container).__mro__ if base.__module__ in ("builtins", "collections"))


def set_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, s_key: Any, value: Any, s_value: Any) -> Pair:
    cls = type(owner)
    if cls is np.ndarray and type(shadow) is not Poison:
        write_array(sweep, owner, shadow, key, value, s_value)
        return None, None
    if cls is list or cls is dict:
        return set_builtin_item(sweep, owner, shadow, key, s_key, value, s_value)
    if method := special_method(sweep, owner, "__setitem__"):
        return sweep.call(method, None, owner, shadow, key, s_key, value, s_value)
    return call_opaque(sweep, operator.setitem, None, Call((owner, key, value), (shadow, None, s_value)))


def set_builtin_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, s_key: Any, value: Any, s_value: Any) -> Pair:
    if type(key) is slice:
        pairs = list(iterate(sweep, value, s_value))
        value, s_value = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    has_active_key = s_key is not None and isinstance(owner, dict)
    shadow = sweep.ensure(owner, shadow) if s_value is not None or has_active_key else sweep.find(owner, shadow)
    if type(owner) is list or type(owner) is dict:
        owner[key] = value
    else:
        builtin_class(owner).__setitem__(owner, key, value)
    if shadow is not None:
        shadow[key] = s_value
    if has_active_key:
        shadow.setdefault(ACTIVE_KEYS, {}).setdefault(key, s_key)
    return None, None


def delete_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, s_key: Any) -> Pair:
    if method := special_method(sweep, owner, "__delitem__"):
        return sweep.call(method, None, owner, shadow, key, s_key)
    return call_opaque(sweep, operator.delitem, None, Call((owner, key), (shadow, None)))


def delete_builtin_item(sweep: Sweep, owner: Any, shadow: Any, key: Any, _: Any) -> Pair:
    builtin_class(owner).__delitem__(owner, key)
    shadow = sweep.find(owner, shadow)
    if type(shadow) is dict:
        shadow.pop(key, None)
        shadow.get(ACTIVE_KEYS, {}).pop(key, None)
    elif shadow is not None:
        del shadow[key]
    return None, None


def append_twin(sweep: Sweep, owner: Any, shadow: Any, item: Any, s_item: Any) -> Pair:
    shadow = sweep.find(owner, shadow) if s_item is None else sweep.ensure(owner, shadow)
    (deque if isinstance(owner, deque) else list).append(owner, item)
    if shadow is not None:
        shadow.append(s_item)
    return None, None


def append_rows(
    sweep: Sweep, owner: list, shadow: Any, rows: np.ndarray, s_rows: Any, count: int, as_python: bool
) -> None:
    for position in range(count):
        item, s_item = read_array(sweep, rows, s_rows, position)
        append_twin(sweep, owner, shadow, item.item() if as_python else item, s_item)


def rearrange(owner: Any, name: str, options: tuple, items: tuple) -> Any:
    """Call a method of a list or a deque that moves items without looking at them."""
    return getattr(builtin_class(owner), name)(owner, *options, *items)


def rearrange_twin(
    sweep: Sweep, owner: Any, shadow: Any, name: str, _: Any, options: tuple, __: Any, items: tuple, s_items: Any
) -> Pair:
    shadow = sweep.find(owner, shadow) if s_items is None else sweep.ensure(owner, shadow)
    result = getattr(builtin_class(owner), name)(owner, *options, *items)
    return result, None if shadow is None else getattr(shadow, name)(*options, *(s_items or [None] * len(items)))


def load_cell_twin(sweep: Sweep, cell: types.CellType, _: Any, name: str, __: Any, is_free: bool, ___: Any) -> Pair:
    shadow = sweep.table.get(id(cell))
    return intrinsics.load_cell(cell, name, is_free), None if shadow is None else shadow["cell_contents"]


def store_cell_twin(sweep: Sweep, cell: types.CellType, _: Any, value: Any, s_value: Any) -> Pair:
    cell.cell_contents = value
    if s_value is not None or id(cell) in sweep.table:
        sweep.ensure(cell)["cell_contents"] = s_value
    return None, None


def load_global_twin(sweep: Sweep, function: Any, _: Any, name: str, __: Any) -> Pair:
    shadow = sweep.table.get(id(function.__globals__))
    return intrinsics.load_global(function, name), None if shadow is None else shadow.get(name)


def make_function_twin(sweep: Sweep, *flat: Any) -> Pair:
    function = intrinsics.make_function(*flat[::2])
    s_defaults, s_keywords = flat[5], flat[7]
    if s_defaults is not None:
        sweep.ensure(function)["__defaults__"] = s_defaults
    if function.__kwdefaults__ and (s_keywords := sweep.find(flat[6], s_keywords)) is not None:
        sweep.ensure(function)["__kwdefaults__"] = s_keywords
    return function, None


def apply_twin(
    sweep: Sweep, callee: Any, shadow: Any, args: list, s_args: Any, keywords: dict, s_keywords: Any
) -> Pair:
    s_keywords = sweep.find(keywords, s_keywords)
    flat: list[Any] = []
    for pair in iterate(sweep, args, s_args):
        flat += pair
    for name in keywords:
        flat += keywords[name], part_shadow(s_keywords, name)
    return sweep.call_with(tuple(keywords), callee, shadow, *flat)


def retype_tuple(cls: type, items: Any) -> tuple:
    return tuple.__new__(cls, items)


def retype_tuple_twin(sweep: Sweep, cls: type, _: Any, items: Any, shadow: Any) -> Pair:
    items, shadow = tuple_of(list(iterate(sweep, items, shadow)))
    return retype_tuple(cls, items), shadow


def expect_errors_twin(sweep: Sweep, change: int, _: Any, error: Any = None, __: Any = None) -> Pair:
    if isinstance(error, UnsupportedError):
        sweep.refusal = error
    sweep.handlers += change
    return None, None
