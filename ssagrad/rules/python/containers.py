"""The methods of lists, tuples, dicts and deques, over indexing and `rearrange`."""

from collections import OrderedDict, defaultdict, deque, namedtuple
from typing import Any

from ssagrad.rules.registry import constant, define
from ssagrad.runtime.binding import MISSING
from ssagrad.runtime.containers import rearrange, retype_tuple
from ssagrad.runtime.iterators import dict_view
from ssagrad.runtime.structures import empty_like

constant(list.index, list.count, tuple.index, tuple.count, deque.index, deque.count, deque.maxlen)
constant(list.__len__, dict.__len__, dict.__contains__, list.__contains__)
constant(OrderedDict.move_to_end, pure=False)


@define(list.insert, deque.insert, lazy=True)
def insert(self: Any, index: int, item: Any, /) -> None:
    rearrange(self, "insert", (index,), (item,))


@define(list.pop, deque.pop, lazy=True)
def pop(self: Any, /, *index: int) -> Any:
    return rearrange(self, "pop", index, ())


@define(deque.popleft, lazy=True)
def pop_left(self: Any, /) -> Any:
    return rearrange(self, "popleft", (), ())


@define(deque.appendleft, lazy=True)
def append_left(self: Any, item: Any, /) -> None:
    rearrange(self, "appendleft", (), (item,))


@define(deque.rotate, lazy=True)
def rotate(self: Any, count: int = 1, /) -> None:
    rearrange(self, "rotate", (count,), ())


@define(list.reverse, deque.reverse, lazy=True)
def reverse(self: Any, /) -> None:
    rearrange(self, "reverse", (), ())


@define(list.clear, deque.clear, dict.clear, OrderedDict.clear, lazy=True)
def clear(self: Any, /) -> None:
    rearrange(self, "clear", (), ())


@define(list.remove, deque.remove)
def remove(self: Any, item: Any, /) -> None:
    del self[self.index(item)]


@define(list.extend, list.__init__, lazy=True)
def extend(self: Any, items: Any = (), /) -> None:
    for item in tuple(items):
        list.append(self, item)


@define(deque.extend, lazy=True)
def extend_deque(self: Any, items: Any, /) -> None:
    for item in tuple(items):
        self.append(item)


@define(deque.extendleft, lazy=True)
def extend_left(self: Any, items: Any, /) -> None:
    for item in tuple(items):
        self.appendleft(item)


@define(deque)
def make_deque(iterable: Any = (), maxlen: int | None = None) -> Any:
    result: Any = deque((), maxlen)
    result.extend(iterable)
    return result


@define(deque.copy)
def copy_deque(self: Any, /) -> Any:
    return deque(self, self.maxlen)


@define(list.copy)
def copy_list(self: Any, /) -> Any:
    return list(self)


@define(list.sort)
def sort(self: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    self[:] = sorted(self, key=key, reverse=reverse)


@define(list.__add__, tuple.__add__)
def join(self: Any, other: Any, /) -> Any:
    if not isinstance(other, list if isinstance(self, list) else tuple):
        return NotImplemented
    return [*self, *other] if isinstance(self, list) else (*self, *other)


@define(list.__mul__, list.__rmul__, tuple.__mul__, tuple.__rmul__)
def repeat(self: Any, count: Any, /) -> Any:
    if not hasattr(count, "__index__"):
        return NotImplemented
    items = [item for _ in range(count) for item in self]
    return items if isinstance(self, list) else tuple(items)


@define(list.__iadd__, deque.__iadd__, lazy=True)
def extend_in_place(self: Any, items: Any, /) -> Any:
    self.extend(items)
    return self


@define(list.__imul__)
def repeat_in_place(self: Any, count: int, /) -> Any:
    self[:] = self * count
    return self


@define(dict.keys, OrderedDict.keys, lazy=True)
def keys(self: Any, /) -> Any:
    return dict_view(self, "keys")


@define(dict.values, OrderedDict.values, lazy=True)
def values(self: Any, /) -> Any:
    return dict_view(self, "values")


@define(dict.items, OrderedDict.items, lazy=True)
def items(self: Any, /) -> Any:
    return dict_view(self, "items")


@define(dict.get, lazy=True)
def get(self: Any, key: Any, default: Any = None, /) -> Any:
    return self[key] if key in self else default


@define(dict.setdefault, OrderedDict.setdefault, lazy=True)
def set_default(self: Any, key: Any, default: Any = None) -> Any:
    if key not in self:
        self[key] = default
    return self[key]


@define(dict.pop, OrderedDict.pop, lazy=True)
def pop_key(self: Any, key: Any, default: Any = MISSING) -> Any:
    if key not in self:
        if default is MISSING:
            raise KeyError(key)
        return default
    value = self[key]
    del self[key]
    return value


def end_key(mapping: dict, last: bool) -> Any:
    if not mapping:
        raise KeyError("popitem(): dictionary is empty")
    return next(reversed(mapping) if last else iter(mapping))


constant(end_key)


@define(dict.popitem, OrderedDict.popitem, lazy=True)
def pop_item(self: Any, last: bool = True) -> tuple:
    key = end_key(self, last)
    return key, self.pop(key)


@define(dict.update, OrderedDict.update, dict.__init__, lazy=True)
def update(self: Any, other: Any = (), /, **named: Any) -> None:
    if hasattr(other, "keys"):
        for key in other:
            self[key] = other[key]
    else:
        for key, value in other:
            self[key] = value
    for key in named:
        self[key] = named[key]


@define(dict)
def make_dict(other: Any = (), /, **named: Any) -> dict:
    result: dict = {}
    update(result, other, **named)
    return result


@define(OrderedDict)
def make_ordered_dict(other: Any = (), /, **named: Any) -> dict:
    result: dict = OrderedDict()
    update(result, other, **named)
    return result


def empty_default_dict(factory: Any) -> dict:
    return defaultdict(factory)


constant(empty_default_dict, pure=False)


@define(defaultdict)
def make_default_dict(factory: Any = None, other: Any = (), /, **named: Any) -> dict:
    result = empty_default_dict(factory)
    update(result, other, **named)
    return result


@define(dict.fromkeys)
def from_keys(iterable: Any, value: Any = None, /) -> dict:
    return {key: value for key in iterable}


@define(dict.copy, OrderedDict.copy, defaultdict.copy)
def copy_dict(self: Any, /) -> dict:
    result = empty_like(self)
    update(result, self)
    return result


@define(dict.__or__, OrderedDict.__or__, defaultdict.__or__)
def merge(self: Any, other: Any, /) -> dict:
    return merge_in_place(self.copy(), other)


@define(dict.__ior__, OrderedDict.__ior__, lazy=True)
def merge_in_place(self: Any, other: Any, /) -> dict:
    update(self, other)
    return self


# Every named tuple has methods of its own, but they share their code.
Sample = namedtuple("Sample", "")


@define(Sample._make.__func__.__code__)  # type: ignore[attr-defined]
def make_named_tuple(function: Any, cls: Any, iterable: Any) -> tuple:
    return cls(*iterable)


@define(Sample._replace.__code__)
def replace_fields(function: Any, self: Any, /, **changes: Any) -> tuple:
    result = retype_tuple(type(self), [changes.pop(name, item) for name, item in zip(self._fields, self)])
    if changes:
        raise ValueError(f"Got unexpected field names: {list(changes)!r}")
    return result


@define(Sample._asdict.__code__)
def fields_as_dict(function: Any, self: Any) -> dict:
    return dict(zip(self._fields, self))
