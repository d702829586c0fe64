"""The state of one derivative call in untyped code, where every value travels with a shadow.

A shadow is None for a constant. Otherwise it mirrors its value: a tuple, list or deque of shadows for a sequence,
a dict of them for a mapping or an object, an array of the same layout for an array, and for a number its tangent
or the `Adjoint` that collects its cotangent. So moving values around needs no reversal: their shadows move too.

A mutable value whose shadow is None may still have one in the table, which is how activity reaches it through
globals, cells and other aliases.
"""

import types
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ssagrad.runtime.entries import Pull, Rule
from ssagrad.runtime.errors import Location, UnsupportedError, refusal
from ssagrad.runtime.memory import buffer_for, overlap, owner_of, view_into

Pair = tuple[Any, Any]  # a value and its shadow


class Poison(NamedTuple):
    """The shadow of something that depends on the inputs in an unknown way."""

    chain: list[Location]
    problem: str
    remedy: str

    def error(self) -> UnsupportedError:
        return refusal(self.chain, self.problem, self.remedy)


class Sweep:
    """Subclasses say what shadows mean; everything else is the same in both modes."""

    mode = ""

    def __init__(self, program: Any) -> None:
        self.program = program  # finds entries and compiled procedures
        self.typed: bool = program.typed  # whether calls may go to specialised code
        self.table: dict[int, Any] = {}
        self.pinned: list[Any] = []  # keeps the table's keys from being reused
        self.watched: dict[int, list[Any]] = {}  # the mutable parts of the differentiated arguments, by owner
        self.aliased: dict[int, Any] = {}  # those of them that the function also reached by another way
        self.sealed: dict[int, Poison] = {}  # shadows whose arrays must not be written, by owner
        self.captives: dict[int, list[Pair]] = {}  # what each opaque object has kept hold of, and may read or write
        self.handlers = 0  # how many enclosing `try` statements may catch an error
        self.refusal: UnsupportedError | None = None  # one that reached the user's handlers, which may not hide it
        self.leaks = 0  # how many active items iterators have handed to opaque code
        self.integer_inputs = False
        self.observer: Any = None  # is told of each operator on active numbers
        self.recomputes = False  # inside `checkpoint`

    def find(self, value: Any, shadow: Any = None) -> Any:
        """The shadow of a mutable value, if it has one."""
        if shadow is not None:
            return shadow
        if type(value) is not np.ndarray:
            if id(value) in self.watched:
                self.aliased[id(value)] = value
            return self.table.get(id(value))
        owner = value if value.base is None else owner_of(value)
        if id(owner) in self.watched:
            for array in self.watched[id(owner)]:
                if id(array) not in self.aliased and overlap(array, value):
                    self.aliased[id(array)] = array
        buffer = self.table.get(id(owner))
        return None if buffer is None else view_into(buffer, owner, value)

    def ensure(self, value: Any, shadow: Any = None) -> Any:
        """The shadow of a mutable value that is about to receive something active."""
        shadow = self.find(value, shadow)
        if shadow is not None:
            return shadow
        if type(value) is np.ndarray:
            owner = owner_of(value)
            return view_into(self.register(owner, self.track(buffer_for(owner))), owner, value)
        if isinstance(value, deque):
            return self.register(value, deque([None] * len(value), value.maxlen))
        return self.register(value, [None] * len(value) if isinstance(value, list) else {})

    def register(self, value: Any, shadow: Any) -> Any:
        self.pinned.append(value)
        self.table[id(value)] = shadow
        return shadow

    def track(self, shadow: Any) -> Any:
        """Note a new numeric shadow."""
        return shadow

    def call(self, callee: Any, shadow: Any, *flat: Any) -> Pair:
        """Call anything. `flat` alternates between arguments and their shadows."""
        return self.call_with((), callee, shadow, *flat)

    def call_with(self, names: tuple[str, ...], callee: Any, shadow: Any, *flat: Any) -> Pair:
        """The same, where the last arguments have `names`."""
        raise NotImplementedError

    def derive(self, callee: Any, rule: Rule, plan: Sequence[Pull], call: "Call", y: Any) -> Any:
        """The shadow of a primitive's result."""
        raise NotImplementedError

    def read(self, shadow: np.ndarray, index: Any, y: Any) -> Any:
        """The shadow of `y`, which was copied out of an array."""
        raise NotImplementedError

    def write(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        """Follow `array[index] = value`, where `source` is the shadow of the value."""
        raise NotImplementedError

    def add_at(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        """Follow `scatter_add(array, index, value)`."""
        raise NotImplementedError

    def unknown(self, value: Any, poison: Poison) -> Any:
        """A shadow for a number or an array, which raises if the requested derivative turns out to need it."""
        raise NotImplementedError

    def custom(self, back: Any, inputs: list[Pair], outputs: list[Any]) -> list[Any]:
        """Shadows for `outputs`, where `back` maps a list of their cotangents to a list of those of `inputs`."""
        raise NotImplementedError


class Call(NamedTuple):
    args: Sequence[Any]
    shadows: Sequence[Any]
    names: tuple[str, ...] = ()


def namespace_of(value: Any) -> Any:
    """The object under which the shadows of the attributes of `value` are filed."""
    if isinstance(value, (types.ModuleType, list, dict, deque)):
        return getattr(value, "__dict__", None)
    return value


def any_shadow(shadows: Any) -> bool:
    for shadow in shadows:
        if shadow is not None:
            return True
    return False
