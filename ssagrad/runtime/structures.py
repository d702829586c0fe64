"""Nested arguments and results: their numeric leaves, and new values of the same form."""

import copy
import enum
import functools
import types
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.binding import is_named_tuple
from ssagrad.runtime.memory import is_numeric
from ssagrad.runtime.origins import is_library_module
from ssagrad.runtime.sweep import Poison, Sweep

DERIVATIVE_MODULES = ("ssagrad.derived", "ssagrad.api")  # whose objects are functions, not data


@functools.lru_cache(maxsize=1024)
def slot_names(cls: type) -> tuple[str, ...]:
    members = (item for base in cls.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    return tuple(name for name, member in members if type(member) is types.MemberDescriptorType)


def attributes_of(value: Any) -> dict[str, Any]:
    cls: type = type(value)
    slots = {name: getattr(value, name) for name in slot_names(cls) if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **slots}


def is_record(value: Any) -> bool:
    """Whether `value` is an object that is nothing more than its attributes."""
    cls = type(value)
    if issubclass(cls, types.SimpleNamespace):
        return True
    if is_library_module(cls.__module__) or cls.__module__ in DERIVATIVE_MODULES:
        return False
    return not isinstance(value, (type, enum.Enum, np.ndarray, float, int, complex, str, BaseException))


def parts_of(value: Any) -> dict[Any, Any] | None:
    """The items or attributes of a container or an object."""
    if isinstance(value, (tuple, list, deque)):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return dict(value)
    return attributes_of(value) if is_record(value) else None


def are_same(first: dict[Any, Any], second: dict[Any, Any]) -> bool:
    """Whether two sets of parts are the very same objects."""
    return first.keys() == second.keys() and all(first[key] is second[key] for key in first)


def part_shadow(shadow: Any, key: Any) -> Any:
    if shadow is None or type(shadow) is Poison:
        return shadow
    return shadow.get(key) if type(shadow) is dict else shadow[key]


@functools.lru_cache(maxsize=1024)
def counts_of(cls: Any) -> frozenset[Any]:
    """The keys of the attributes that are annotated `int`."""
    names = {n for base in cls.__mro__ for n, hint in getattr(base, "__annotations__", {}).items() if is_int_hint(hint)}
    if is_named_tuple(cls):
        return frozenset(k for k, name in enumerate(cls._fields) if name in names)
    return frozenset(names)


def fits(given: dict[Any, Any], wanted: dict[Any, Any], needs_all: bool) -> bool:
    return given.keys() == wanted.keys() if needs_all else given.keys() <= wanted.keys()


def is_int_hint(hint: Any) -> bool:
    return hint is int or getattr(hint, "__forward_arg__", hint) == "int"


def is_leaf(value: Any) -> bool:
    return is_numeric(value) and type(value) is not bool and getattr(value, "dtype", None) != np.bool_


class Node:
    """One place in a structure, as it stood when it was looked at."""

    __slots__ = ("value", "parts", "leaf", "in_object")

    def __init__(self, value: Any, in_object: bool) -> None:
        self.value, self.in_object = value, in_object
        self.parts: dict[Any, Node] | None = None
        self.leaf: int | None = None


class Layout:
    """The numeric leaves of a value. What it holds twice counts twice, unless the value is cyclic."""

    def __init__(self, value: Any) -> None:
        self.cyclic = False
        self.scan(value)
        if self.cyclic:
            self.scan(value)

    def scan(self, value: Any) -> None:
        self.leaves: list[Any] = []
        self.paths: list[tuple] = []
        self.containers: list[Node] = []
        self.open: dict[int, Node] = {}
        self.sharing = self.cyclic
        self.root = self.visit(value, False, ())

    def visit(self, value: Any, in_object: bool, path: tuple) -> Node:
        if id(value) in self.open:
            self.cyclic = True
            return self.open[id(value)]
        node = Node(value, in_object)
        if is_leaf(value):
            node.leaf = len(self.leaves)
            self.leaves.append(value)
            self.paths.append(path)
            return node
        parts = None if self.cyclic and not self.sharing else parts_of(value)
        if parts is not None:
            self.containers.append(node)
            if not isinstance(value, tuple):
                self.open[id(value)] = node
            cls: type = type(value)
            is_object = is_named_tuple(cls) or not isinstance(value, (tuple, list, deque, dict))
            counts = counts_of(cls) if is_object else ()
            node.parts = {}
            for key, part in parts.items():
                if key in counts and isinstance(part, (int, np.integer)):
                    node.parts[key] = Node(part, True)
                else:
                    node.parts[key] = self.visit(part, in_object or is_object, (path, value, key))
            if not self.sharing:
                self.open.pop(id(value), None)
        return node

    def name(self, leaf: int) -> str:
        """How a leaf is reached, such as `['layers'][0].weights`."""
        text, path = "", self.paths[leaf]
        while path:
            path, owner, key = path
            text = (f"[{key!r}]" if isinstance(owner, (tuple, list, deque, dict)) else f".{key}") + text
        return text

    def build(self, leaves: Sequence[Any], keep: bool = False) -> Any:
        """A value of the same form with other leaves. Outside objects, the rest becomes None unless `keep` is set."""
        return rebuild(self.root, leaves, keep, {})

    def shadow(self, shadows: Sequence[Any]) -> Any:
        """The shadow of the value, from those of its leaves."""
        return mirror(self.root, shadows, {})

    def leaf_shadows(self, sweep: Sweep, shadow: Any) -> list[Any]:
        found: list[Any] = [None] * len(self.leaves)
        pending, seen = [(self.root, shadow)], set()
        while pending:
            node, shadow = pending.pop()
            if node.leaf is not None:
                found[node.leaf] = sweep.find(node.value, shadow)
            elif node.parts and id(node) not in seen:
                seen.add(id(node))
                shadow = sweep.find(node.value, shadow)
                pending += [(part, part_shadow(shadow, key)) for key, part in node.parts.items()]
        return found

    def match(self, other: Any, what: str) -> list[Any]:
        """The leaves of `other`, which has the same form. None, at any depth, stands for absent leaves."""
        found: list[Any] = [None] * len(self.leaves)
        pending, seen = [(self.root, other)], set()
        while pending:
            node, given = pending.pop()
            if given is None or id(node) in seen:
                continue
            seen.add(id(node))
            if node.leaf is not None:
                found[node.leaf] = self.match_leaf(node.leaf, given, what)
            elif node.parts:
                parts = dict(enumerate(given)) if type(given) is np.ndarray and given.ndim else parts_of(given)
                if parts is None or not fits(parts, node.parts, isinstance(node.value, (list, tuple))):
                    form = f"{type(node.value).__name__} {list(node.parts)}"
                    raise TypeError(f"{what} should have the form of {form}, not of {given!r:.80}")
                pending += [(node.parts[key], part) for key, part in parts.items()]
        return found

    def match_leaf(self, leaf: int, given: Any, what: str) -> Any:
        if not is_numeric(given):
            if not isinstance(given, (list, tuple)):
                raise TypeError(f"{what}{self.name(leaf)} should be a number or an array, not a {type(given).__name__}")
            given = np.asarray(given)
        if np.shape(given) != np.shape(self.leaves[leaf]):
            raise ValueError(
                f"{what}{self.name(leaf)} should have the shape {np.shape(self.leaves[leaf])}, not {np.shape(given)}"
            )
        return given


def rebuild(node: Node, leaves: Sequence[Any], keep: bool, made: dict[int, Any]) -> Any:
    value = node.value
    if node.leaf is not None:
        return leaves[node.leaf]
    if node.parts is None:
        return value if keep or node.in_object else None
    if id(node) in made:
        return made[id(node)]
    if isinstance(value, tuple):
        return tuple_like(value, [rebuild(part, leaves, keep, made) for part in node.parts.values()])
    result = made[id(node)] = empty_like(value)
    for key, part in node.parts.items():
        item = rebuild(part, leaves, keep, made)
        if isinstance(value, dict):
            result[key] = item
        elif isinstance(value, (list, deque)):
            result.append(item)
        else:
            object.__setattr__(result, key, item)
    return result


def tuple_like(value: tuple, items: list) -> tuple:
    return tuple(items) if type(value) is tuple else tuple.__new__(type(value), items)


def empty_like(value: Any) -> Any:
    """A container or an object of the same class with nothing in it. No constructor runs."""
    if type(value) in (list, dict):
        return type(value)()
    if isinstance(value, (list, deque, dict)):
        result = copy.copy(value)
        result.clear()
        return result
    return make_object(type(value), {})


def make_object(cls: type, attributes: dict[str, Any]) -> Any:
    """An instance with these attributes. No constructor runs."""
    result: Any = (types.SimpleNamespace if issubclass(cls, types.SimpleNamespace) else object).__new__(cls)
    for name, value in attributes.items():
        object.__setattr__(result, name, value)
    return result


def mirror(node: Node, shadows: Sequence[Any], made: dict[int, Any]) -> Any:
    if node.parts is None:
        return None if node.leaf is None else shadows[node.leaf]
    if id(node) in made:
        return made[id(node)]
    if isinstance(node.value, tuple):
        return tuple([mirror(part, shadows, made) for part in node.parts.values()])
    if isinstance(node.value, (list, deque)):
        result: Any = [] if isinstance(node.value, list) else deque([], node.value.maxlen)
        made[id(node)] = result
        for part in node.parts.values():
            result.append(mirror(part, shadows, made))
        return result
    result = made[id(node)] = {}
    for key, part in node.parts.items():
        result[key] = mirror(part, shadows, made)
    return result


def zero_like(leaf: Any) -> Any:
    return like(leaf, np.zeros(np.shape(leaf)))


def like(leaf: Any, value: Any) -> Any:
    """`value` as a derivative of `leaf`: new, and of the same type, with integers counting as floats."""
    is_complex = np.iscomplexobj(leaf)
    value = value if is_complex else np.real(value)
    if type(leaf) is np.ndarray:
        return np.array(value, dtype=leaf.dtype if leaf.dtype.kind in "fc" else float)
    return type(leaf)(value) if isinstance(leaf, (float, complex, np.inexact)) else float(value)
