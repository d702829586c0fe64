"""What is known about a callable: the records that `ssagrad.rules` fills in and both tiers read."""

import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ssagrad.runtime.binding import bind, parameter_names


class Default(NamedTuple):
    value: Any


class Read(NamedTuple):
    """What a parameter of a pull receives."""

    source: Any  # a position among the call's arguments, -1 for its result, or a `Default`
    shape_only: bool


class Pull(NamedTuple):
    """How one argument of one call gets its cotangent."""

    position: int
    function: Callable[..., Any]
    reads: tuple[Read, ...]


@dataclass(eq=False)
class Rule:
    """The derivative of a primitive, as one function for each parameter that has one.

    The names of such a function's parameters say what it reads: `y` is the result, `a` an argument and `a_shape`
    only its shape. An elementwise rule gives partial derivatives. Any other takes the result's cotangent first, and
    gives the argument's. Neither conjugates anything: for them, `d` means that dL = Re(sum(d * dz)).
    """

    signature: Callable[..., Any]
    pulls: dict[str, Callable[..., Any]]
    elementwise: bool = False
    linear: bool = False  # in each of those parameters separately
    view: bool = False  # the result may share the first argument's memory
    like: Callable[..., Any] | None = None  # gives a result of the same type, if made-up arguments would be rejected
    plans: dict[tuple, tuple[Pull, ...] | None] = field(default_factory=dict, repr=False)

    def plan(self, count: int, names: tuple[str, ...]) -> tuple[Pull, ...] | None:
        """The pulls for a call of `count` arguments, the last of them named; None if the rule does not cover it."""
        if (count, names) not in self.plans:
            bound = bind(self.signature, range(count), names, lambda _, value: Default(value), tuple, dict)
            self.plans[count, names] = None if bound is None else tuple(self.make_plan(bound))
        return self.plans[count, names]

    def make_plan(self, bound: list) -> Any:
        sources = dict(zip(parameter_names(self.signature.__code__), bound), y=-1)
        for name, function in self.pulls.items():
            wanted = parameter_names(function.__code__)[not self.elementwise :]
            given = sources[name]
            for item, position in enumerate(given) if type(given) is tuple else [(0, given)]:
                known = sources | {"position": Default(item)}
                reads = (
                    Read(known[w], False) if w in known else Read(known[w.removesuffix("_shape")], True) for w in wanted
                )
                if type(position) is int:
                    yield Pull(position, function, tuple(reads))


@dataclass(eq=False)
class Entry:
    """The ways to differentiate a call of `callee`. The first that applies is taken."""

    callee: Any
    custom: Callable[..., Any] | None = None  # from `rrule`
    constant: bool = False  # the result has no derivative, and the call changes no argument
    pure: bool = False  # a constant call without effects, which the compiler may make ahead of time
    twin: Callable[..., Any] | None = None  # takes and gives each value with its shadow
    dispatch: Callable[..., Any] | None = None  # the twin of an operator, which is told the operator first
    rule: Rule | None = None
    definition: Callable[..., Any] | None = None  # the same function in plain Python, which is compiled in its place
    lazy: bool = False  # the definition is needed even while no argument is active
    refusal: str | None = None  # why there is no derivative
    is_go_between: bool = False  # it calls its first argument, which is what a refusal should name


def entry_key(callee: Any) -> Any:
    """A bound method is made anew on each access, so it is known by its receiver and its name."""
    if type(callee) is types.MethodType or type(callee) is types.BuiltinMethodType and is_bound(callee):
        return id(callee.__self__), getattr(callee, "__name__", None)
    return id(callee)


def is_bound(builtin: Any) -> bool:
    return builtin.__self__ is not None and not isinstance(builtin.__self__, types.ModuleType)
