"""Python's built-in functions, `functools`, `operator` and `copy`."""

import copy
import dataclasses
import functools
import math
import operator
import types
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant, define, refuse
from ssagrad.runtime.attributes import annotate
from ssagrad.runtime.binding import MISSING
from ssagrad.runtime.structures import attributes_of, empty_like, is_record

constant(len, range, type, isinstance, issubclass, hasattr, callable, bool, int, round, id, hash, ord, chr)
constant(dataclasses.fields, dataclasses.is_dataclass, is_record)
constant(empty_like, object.__new__, object.__init__, pure=False)


@define(sum)
def total(iterable: Any, /, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@define(math.fsum)
def accurate_total(iterable: Any, /) -> Any:
    items = list(iterable)
    return exact_value(float(sum(items)), constant_fsum(np.array(items, float)))


def constant_fsum(items: np.ndarray) -> float:
    return math.fsum(items.tolist())


constant(constant_fsum)


@define(math.prod)
def product(iterable: Any, /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


def extreme(beats: Any, name: str, args: tuple, key: Any, default: Any) -> Any:
    best: Any = 0
    record, found = best, False
    for item in args[0] if len(args) == 1 else args:
        score = item if key is None else key(item)
        if not found or beats(score, record):
            best, record, found = item, score, True
    if default is not MISSING:
        return best if found else default
    if not found:
        raise ValueError(f"{name}() iterable argument is empty")
    return best


@define(max)
def largest(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
    return extreme(operator.gt, "max", args, key, default)


@define(min)
def smallest(*args: Any, key: Any = None, default: Any = MISSING) -> Any:
    return extreme(operator.lt, "min", args, key, default)


@define(any)
def any_of(iterable: Any, /) -> bool:
    for item in iterable:
        if item:
            return True
    return False


@define(all)
def all_of(iterable: Any, /) -> bool:
    for item in iterable:
        if not item:
            return False
    return True


def sorting_order(keys: list, reverse: bool) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)


constant(sorting_order)


@define(sorted)
def in_order(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> list:
    items = list(iterable)
    return [items[k] for k in sorting_order(items if key is None else [key(item) for item in items], reverse)]


@define(pow)
def power(base: Any, exp: Any) -> Any:
    return base**exp


@define(divmod, np.divmod)
def quotient_and_remainder(a: Any, b: Any, /) -> tuple:
    return a // b, a % b


@define(vars, lazy=True)
def variables(owner: Any, /) -> Any:
    return owner.__dict__


@define(functools.reduce)
def fold(function: Any, iterable: Any, initial: Any = MISSING, /) -> Any:
    for item in iterable:
        initial = item if initial is MISSING else function(initial, item)
    if initial is MISSING:
        raise TypeError("reduce() of empty iterable with no initial value")
    return initial


def new_partial(function: Any, args: tuple, keywords: dict) -> Any:
    return functools.partial(function, *args, **keywords)


constant(new_partial, pure=False)


@define(functools.partial)
def partial(function: Any, /, *args: Any, **keywords: Any) -> Any:
    if type(function) is functools.partial:  # which Python flattens
        function, args, keywords = function.func, (*function.args, *args), {**function.keywords, **keywords}
    return annotate(new_partial(function, args, keywords), {"func": function, "args": args, "keywords": keywords})


@define(functools.partial.__call__, lazy=True)
def call_partial(self: Any, /, *args: Any, **keywords: Any) -> Any:
    return self.func(*self.args, *args, **{**self.keywords, **keywords})


constant(functools.wraps, functools.update_wrapper, operator.itemgetter, operator.attrgetter, pure=False)


def getter_keys(getter: Any) -> tuple:
    return getter.__reduce__()[1]


constant(getter_keys)


@define(operator.itemgetter.__call__)
def call_itemgetter(self: Any, owner: Any) -> Any:
    items = tuple([owner[key] for key in getter_keys(self)])
    return items[0] if len(items) == 1 else items


@define(operator.attrgetter.__call__)
def call_attrgetter(self: Any, owner: Any) -> Any:
    items = tuple([functools.reduce(getattr, name.split("."), owner) for name in getter_keys(self)])
    return items[0] if len(items) == 1 else items


@define(operator.call, lazy=True)
def call(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return function(*args, **keywords)


@define(types.SimpleNamespace)
def namespace(**attributes: Any) -> Any:
    result = types.SimpleNamespace()
    for name, value in attributes.items():
        setattr(result, name, value)
    return result


@define(dataclasses.replace)
def replace(instance: Any, /, **changes: Any) -> Any:
    kept = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance) if field.init}
    return type(instance)(**{**kept, **changes})


@define(dataclasses.astuple)
def as_tuple(instance: Any) -> tuple:
    return tuple([as_plain(getattr(instance, field.name), as_tuple) for field in dataclasses.fields(instance)])


@define(dataclasses.asdict)
def as_dict(instance: Any) -> dict:
    return {field.name: as_plain(getattr(instance, field.name), as_dict) for field in dataclasses.fields(instance)}


def as_plain(value: Any, convert: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return convert(value)
    if type(value) in (list, tuple):
        return type(value)([as_plain(item, convert) for item in value])
    if type(value) is dict:
        return {key: as_plain(item, convert) for key, item in value.items()}
    return copy.deepcopy(value)


@define(copy.copy)
def shallow_copy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.copy(value)
    if hasattr(value, "copy") and not is_record(value):
        return value.copy()
    if not is_record(value) or isinstance(value, tuple):
        return value
    if hasattr(value, "__copy__"):
        return value.__copy__()
    result = empty_like(value)
    for name, part in attributes_of(value).items():
        object.__setattr__(result, name, part)
    return result


def plain_deep_copy(value: Any) -> Any:
    return copy.deepcopy(value)


refuse("copy.deepcopy cannot follow this kind of object.", plain_deep_copy)


@define(copy.deepcopy)
def deep_copy(value: Any, memo: dict | None = None) -> Any:
    memo = {} if memo is None else memo
    if id(value) in memo:
        return memo[id(value)]
    if isinstance(value, (float, int, complex, np.generic)):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [deep_copy(item, memo) for item in value])
    if isinstance(value, np.ndarray):
        memo[id(value)] = np.copy(value)
    elif isinstance(value, list):
        memo[id(value)] = empty_like(value)
        memo[id(value)].extend([deep_copy(item, memo) for item in value])
    elif isinstance(value, dict):
        memo[id(value)] = empty_like(value)
        memo[id(value)].update({key: deep_copy(item, memo) for key, item in value.items()})
    elif not is_record(value):
        return plain_deep_copy(value)
    elif hasattr(value, "__deepcopy__"):
        return value.__deepcopy__(memo)
    else:
        memo[id(value)] = empty_like(value)
        for name, part in attributes_of(value).items():
            object.__setattr__(memo[id(value)], name, deep_copy(part, memo))
    return memo[id(value)]
