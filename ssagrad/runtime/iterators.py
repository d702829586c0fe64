"""Iteration in untyped code. An iterator over pairs keeps each item with its shadow."""

import itertools
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ssagrad.runtime.arrays import read_array
from ssagrad.runtime.binding import MISSING, class_attribute
from ssagrad.runtime.intrinsics import check_unpacking
from ssagrad.runtime.opaque import ACTIVE_KEYS, Paired, Taint, ViewOf, call_opaque
from ssagrad.runtime.origins import is_user_function
from ssagrad.runtime.structures import part_shadow
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep, any_shadow


def user_method(value: Any, name: str) -> Any:
    """The special method of `value`, if it is written in Python and can be compiled."""
    method = None if type(value) is Paired else class_attribute(type(value), name)
    return method if is_user_function(method) else None


def iterate(sweep: Sweep, iterable: Any, shadow: Any) -> Iterator[Pair]:
    cls = type(iterable)
    if cls is Paired and iterable.sweep is sweep:
        return iterable.pairs
    if cls is range or cls is Paired:
        return zip(iterable, itertools.repeat(None))
    if cls is np.ndarray and iterable.ndim and type(shadow) is not Poison:
        return (read_array(sweep, iterable, shadow, position) for position in range(len(iterable)))
    if cls not in (list, tuple, dict) and (method := user_method(iterable, "__iter__")):
        iterator, shadow = sweep.call(method, None, iterable, shadow)
        if user_method(iterator, "__next__"):
            return from_next(sweep, iterator, shadow)
        return iterate(sweep, iterator, shadow)
    if isinstance(iterable, tuple):
        return zip(iterable, shadow or itertools.repeat(None))
    if isinstance(iterable, (list, deque)):
        return from_list(sweep, iterable, shadow)
    if isinstance(iterable, dict):
        return from_dict(sweep, iterable, shadow, "keys")
    if type(shadow := sweep.find(iterable, shadow)) is ViewOf:
        return from_dict(sweep, *shadow)
    if class_attribute(cls, "__iter__") is MISSING and user_method(iterable, "__getitem__"):
        return from_items(sweep, iterable, shadow)
    iterator, shadow = call_opaque(sweep, iter, None, Call([iterable], [shadow]))
    return from_library(sweep, iterator, shadow)


def from_list(sweep: Sweep, items: Any, shadow: Any) -> Iterator[Pair]:
    position = 0
    for item in items:
        shadow = sweep.find(items, shadow)  # the loop's body may give it one
        yield item, None if shadow is None else shadow[position]
        position += 1


def from_dict(sweep: Sweep, mapping: dict, shadow: Any, kind: str) -> Iterator[Pair]:
    for key in mapping:
        shadow = sweep.find(mapping, shadow)
        s_key = part_shadow(part_shadow(shadow, ACTIVE_KEYS), key)
        if kind == "keys":
            yield key, s_key
        elif kind == "values":
            yield mapping[key], part_shadow(shadow, key)
        else:
            yield tuple_of([(key, s_key), (mapping[key], part_shadow(shadow, key))])


def from_next(sweep: Sweep, iterator: Any, shadow: Any) -> Iterator[Pair]:
    while True:
        try:
            pair = sweep.call(type(iterator).__next__, None, iterator, shadow)
        except StopIteration:
            return
        yield pair


def from_items(sweep: Sweep, sequence: Any, shadow: Any) -> Iterator[Pair]:
    for position in itertools.count():
        try:
            pair = sweep.call(type(sequence).__getitem__, None, sequence, shadow, position, None)
        except IndexError:
            return
        yield pair


def from_library(sweep: Sweep, iterator: Any, shadow: Any) -> Iterator[Pair]:
    for item in iterator:
        yield item, Taint(sweep, shadow).shadow(item) if type(shadow) is Poison else None


def dict_view_twin(sweep: Sweep, mapping: dict, shadow: Any, kind: str, _: Any) -> Pair:
    """The real view, whose shadow leads back to the dict."""
    view = dict_view(mapping, kind)
    return view, sweep.register(view, ViewOf(mapping, shadow, kind))


def dict_view(mapping: dict, kind: str) -> Any:
    return getattr(OrderedDict if isinstance(mapping, OrderedDict) else dict, kind)(mapping)


def tuple_of(pairs: Any) -> Pair:
    """A tuple and its shadow, from the pairs of its items."""
    shadows = tuple([pair[1] for pair in pairs])
    return tuple([pair[0] for pair in pairs]), shadows if any_shadow(shadows) else None


def list_of(sweep: Sweep, pairs: Any) -> Pair:
    items, shadows = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return items, sweep.register(items, shadows) if any_shadow(shadows) else None


def generator_pairs(paired: Paired, generator: Any) -> Iterator[Pair]:
    paired.returned = yield from generator


def iter_twin(sweep: Sweep, iterable: Any, shadow: Any) -> Pair:
    if type(iterable) is Paired or class_attribute(type(iterable), "__next__") is not MISSING:
        return iterable, shadow
    return Paired(sweep, iterate(sweep, iterable, shadow)), None


def next_twin(sweep: Sweep, iterator: Any, shadow: Any, *default: Any) -> Pair:
    if not hasattr(iterator, "__next__"):
        return next(iterator), None
    is_users = type(iterator) is not Paired and user_method(iterator, "__next__")
    pairs = from_next(sweep, iterator, shadow) if is_users else iterate(sweep, iterator, shadow)
    return next(pairs, default) if default else next(pairs)


def send_twin(sweep: Sweep, generator: Paired, _: Any, value: Any, shadow: Any) -> Pair:
    return generator.pairs.send(None if value is None else (value, shadow))


def throw_twin(sweep: Sweep, generator: Paired, _: Any, error: BaseException, __: Any) -> Pair:
    if not hasattr(generator.pairs, "throw"):
        raise error
    return generator.pairs.throw(error)


def received(sent: Pair | None) -> Pair:
    return sent or (None, None)


def returned_value_twin(sweep: Sweep, iterator: Any, shadow: Any) -> Pair:
    return iterator.returned if type(iterator) is Paired else (None, None)


def tuple_twin(sweep: Sweep, iterable: Any = (), shadow: Any = None) -> Pair:
    return (iterable, shadow) if type(iterable) is tuple else tuple_of(list(iterate(sweep, iterable, shadow)))


def list_twin(sweep: Sweep, iterable: Any = (), shadow: Any = None) -> Pair:
    return list_of(sweep, list(iterate(sweep, iterable, shadow)))


def unpack_twin(sweep: Sweep, iterable: Any, shadow: Any, count: int, _: Any, star: int | None, __: Any) -> Pair:
    if type(iterable) is tuple and len(iterable) == count and star is None:
        return iterable, shadow
    pairs = list(itertools.islice(iterate(sweep, iterable, shadow), count + 1 if star is None else None))
    check_unpacking(len(pairs), count, star)
    if star is not None:
        end = len(pairs) - (count - star - 1)
        pairs[star:end] = [list_of(sweep, pairs[star:end])]
    return tuple_of(pairs)


def regroup(combine: Callable[..., Any], iterables: tuple, options: tuple, named: dict) -> Any:
    """`combine(*iterables, ...)`, for a function such as `zip` that puts items into tuples without looking at them."""
    return combine(*iterables, *options, **named)


def regroup_twin(
    sweep: Sweep, combine: Any, _: Any, iterables: tuple, shadows: Any, options: tuple, __: Any, named: dict, ___: Any
) -> Pair:
    sources = [iterate(sweep, iterable, part_shadow(shadows, k)) for k, iterable in enumerate(iterables)]
    return Paired(sweep, (tuple_of(group) for group in combine(*sources, *options, **named))), None
