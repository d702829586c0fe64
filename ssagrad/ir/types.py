"""The types that specialisation gives to values. A value that has not been specialised has the type `ANY`."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ssagrad.runtime.binding import is_named_tuple


class Type:
    """A set of Python values."""


@dataclass(frozen=True)
class Named(Type):
    """A type with no parts."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Scalar(Type):
    """A number of one of several classes: after `total = 0; total += x[i]` it is an `int` or a `np.float64`."""

    classes: frozenset[type]

    @functools.cached_property
    def dtype(self) -> np.dtype:
        return np.result_type(*self.classes)

    @property
    def ndim(self) -> int:
        return 0

    @property
    def is_numpy(self) -> bool:
        """Whether it surely follows NumPy's arithmetic, which warns where Python's raises."""
        return all(issubclass(cls, np.generic) for cls in self.classes)

    def __str__(self) -> str:
        return "|".join(sorted(cls.__name__ for cls in self.classes))


@dataclass(frozen=True)
class Array(Type):
    dtype: np.dtype
    ndim: int

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(':' * self.ndim)}]"


@dataclass(frozen=True)
class Tuple(Type):
    """A shape, an index or a library's results. It never holds anything that has a derivative."""

    items: tuple[Type, ...]
    cls: type = tuple

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.items))})"


Numeric = Scalar | Array

ANY = Named("any")
NOTHING = Named("nothing")  # the type of `UNDEFINED`
NONE = Named("none")
ELLIPSIS = Named("ellipsis")
SLICE = Named("slice")
RANGE = Named("range")
OBJECT = Named("object")  # passed along but never computed with: text, a logger, a random generator
TAPE = Named("tape")
BOOL = Scalar(frozenset({bool}))
INT = Scalar(frozenset({int}))
FLOAT = Scalar(frozenset({float}))
COMPLEX = Scalar(frozenset({complex}))
BY_CLASS = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX, type(None): NONE, type(...): ELLIPSIS, slice: SLICE}


def type_of(value: Any) -> Type:
    cls = type(value)
    if cls in BY_CLASS:
        return BY_CLASS[cls]
    if isinstance(value, (np.number, np.bool_)):
        return Scalar(frozenset({cls}))
    if cls is np.ndarray and value.dtype.kind in "biufc":
        return Array(value.dtype, value.ndim)
    if cls is tuple or is_named_tuple(cls):
        return Tuple(tuple(map(type_of, value)), cls)
    return OBJECT


def join(first: Type, second: Type) -> Type | None:
    """The least type that holds both, if there is one."""
    if first == second or second is NOTHING:
        return first
    if first is NOTHING:
        return second
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        return Scalar(first.classes | second.classes)
    return None


def kind_of(type_: Type) -> str:
    """NumPy's letter for the numbers in a type, or "O" if it holds none."""
    return type_.dtype.kind if isinstance(type_, Numeric) else "O"
