"""What the specialiser knows about a value. Besides operands of the IR, there are structures that leave no trace."""

import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssagrad.analysis.inference import Untypable, constant_key
from ssagrad.ir.nodes import UNDEFINED, Const, Function, Operand, Value
from ssagrad.ir.types import Array, Scalar

Static = Any  # an operand, or one of the classes below
ROWS, COUNT = " rows", " count"  # what the heap holds for a list that grows
MOST_ITEMS = 64  # in a container that is taken apart


@dataclass(eq=False)
class Items:
    """A tuple, a named tuple, a slice, a range or an `Optional`."""

    cls: type
    items: tuple[Static, ...]
    whole: Operand | None = None  # the same thing at run time, if it exists there


class Optional:
    """The class of what may be None. Its items are whether it is anything else, and what."""


@dataclass(eq=False)
class Record:
    """A list, a dict, a cell or an object. The heap holds what has been stored in it."""

    cls: type
    source: Any = None  # where it is found, if it comes from outside
    loaded: dict[Any, Static] = field(default_factory=dict)  # what has been read from there
    frozen: bool = False  # it has been copied, so it must not change any more
    item_classes: frozenset[type] = frozenset()  # of the numbers in a list that grows
    by_value: bool = False  # it stands for any of several objects


@dataclass(eq=False)
class Closure:
    code: types.CodeType
    namespace: dict[str, Any]
    part: Callable[[str], Static]  # gives `__closure__`, `__defaults__` or `__kwdefaults__`
    source: Any = None


@dataclass(eq=False)
class Bound:
    function: Static
    receiver: Static


@dataclass(eq=False)
class Super:
    after: type
    receiver: Static


@dataclass(eq=False)
class Indexed:
    """An iterator over `item(0)` to `item(length - 1)`."""

    length: Operand
    item: Callable[[Operand], Static]
    region: Any = None  # the only place where it may be used, once
    most: int | None = None  # a bound on the length, if `item` needs a constant position
    watched: tuple[tuple[Record, list], ...] = ()  # the containers behind it, with the keys that they must keep


@dataclass(eq=False)
class DictView:
    record: Record
    kind: str


@dataclass(eq=False)
class Generator:
    function: Function
    args: list[Static]
    region: Any = None


@dataclass(eq=False)
class Unknown:
    """An object that is not followed, or a variable whose values have nothing in common. It can only be passed on."""

    source: Any = None


UNKNOWN = Unknown()
Heap = dict[Record, dict[Any, Static]]


def is_number(value: Static) -> bool:
    """Whether it is a number or an array."""
    return isinstance(value, Value | Const) and isinstance(value.type, Scalar | Array)


def is_array(value: Static) -> bool:
    return isinstance(value, Value | Const) and isinstance(value.type, Array)


def is_scalar(value: Static) -> bool:
    return isinstance(value, Value | Const) and isinstance(value.type, Scalar)


def is_none(value: Static) -> bool:
    return isinstance(value, Const) and value.value is None


def is_optional(value: Static) -> bool:
    return isinstance(value, Items) and value.cls is Optional


def as_optional(value: Static) -> Static:
    """For a join of None with numbers or tuples. Anything else stays as it is."""
    if value is not UNDEFINED and is_none(value):
        return Items(Optional, (Const(False), UNDEFINED))
    return Items(Optional, (Const(True), value)) if is_number(value) or is_tuple(as_items(value)) else value


def is_tuple(value: Static) -> bool:
    """Whether it is a tuple, named or not, that has been taken apart."""
    return isinstance(value, Items) and issubclass(value.cls, tuple)


def is_container(value: Static) -> bool:
    return isinstance(value, Record) and value.cls in (list, dict)


def is_object(value: Static) -> bool:
    """Whether it is an object with attributes, not a list or a dict."""
    return isinstance(value, Record) and value.cls not in (list, dict)


def as_items(value: Static) -> Static:
    """A constant tuple, slice or range taken apart. Anything else stays as it is."""
    match value:
        case Const(tuple() as items):
            return Items(type(items), tuple(map(Const, items)), value)
        case Const(slice() | range() as bounds):
            return Items(type(bounds), (Const(bounds.start), Const(bounds.stop), Const(bounds.step)), value)
    return value


def same(first: Static, second: Static) -> bool:
    if first is second:
        return True
    if isinstance(first, Const) and isinstance(second, Const) and UNDEFINED not in (first, second):
        return constant_key(first.value) == constant_key(second.value)
    return False


def classes_of(value: Static) -> frozenset[type]:
    match value:
        case Const():
            return frozenset({type(value.value)})
        case Value(type=Scalar(classes=classes)):
            return classes
        case Value(type=Array()):
            return frozenset({np.ndarray})
        case Items() | Record():
            return frozenset({value.cls})
        case Closure():
            return frozenset({types.FunctionType})
        case Bound():
            return frozenset({types.MethodType})
        case DictView():
            return frozenset({type(getattr({}, value.kind)())})
        case Indexed():
            return frozenset({zip})
        case Generator():
            return frozenset({types.GeneratorType})
        case Unknown() if value.source:
            return frozenset({type(value.source.example)})
    raise Untypable("the class of a value is not known")


def class_of(value: Static) -> Any:
    """The class, or the first in a fixed order of those that a number may have."""
    return min(classes_of(value), key=str)
