"""What a call means when the callee and the forms of its arguments are known."""

import dataclasses
import inspect
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import fold, is_immutable
from ssagrad.analysis.inference import Untypable, infer
from ssagrad.ir.nodes import NONE, Const, Operand, Value
from ssagrad.ir.types import OBJECT, Numeric, Scalar, Tuple, kind_of
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics
from ssagrad.runtime.binding import (
    MISSING,
    asks_for_factory,
    bind,
    call_plainly,
    class_attribute,
    dataclass_fields,
    is_generated,
    is_named_tuple,
)
from ssagrad.runtime.calls import family_entry, unbound_method
from ssagrad.runtime.entries import Entry
from ssagrad.runtime.journal import is_message
from ssagrad.runtime.origins import is_library_module, is_own_module
from ssagrad.specialize.control import Uncovered
from ssagrad.specialize.guards import Guards, Source
from ssagrad.specialize.outside import is_handle
from ssagrad.specialize.recursion import Inliner
from ssagrad.specialize.static import Bound, Closure, Items, Record, Static, Unknown, is_array, is_number, is_scalar

# Calls that the specialiser carries out itself. A handler may return NotImplemented to leave a call to its entry.
HANDLERS: dict[int, Callable[..., Static]] = {}
# Those that take a value which may be None as it is.
PASSING_ON = {
    *map(id, (operator.is_, operator.is_not, operator.not_, setattr, object.__setattr__)),
    *map(id, (intrinsics.make_tuple, intrinsics.make_list, intrinsics.store_cell, intrinsics.make_function)),
}


def handles(*callees: Any) -> Callable[[Any], Any]:
    def register(handler: Any) -> Any:
        HANDLERS.update({id(callee): handler for callee in callees})
        return handler

    return register


class Specialiser(Inliner):
    def __init__(self, guards: Guards, frugal: bool = False) -> None:
        super().__init__(guards)
        self.frugal = frugal  # whether derivatives should recompute what is cheap in native code
        self.views: dict[Operand, tuple[Static, Static]] = {}  # the array and the index that each came from

    @property
    def integers_are_active(self) -> bool:
        return any(kind_of(value.type) in "iu" for value in (*self.guards.active, *self.variables))

    def admit_callee(self, source: Source) -> Static:
        """The function whose code is being specialised, even if it has an entry."""
        if is_own_module(source.example.__module__) and not source.example.__closure__:
            self.guards.require(source, "{} is {}", source.example)
            return self.closure_of(source.example)
        return self.admit_shared(source, self.admit_function)

    def compute(self, function: Any, *args: Operand) -> Operand:
        """Inline one of ssagrad's own functions from numbers to a number."""
        return self.call_on(function, *map(self.taken_apart, args))

    def call(self, callee: Static, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        match callee:
            case Closure():
                if callee.code.co_name == "__init__" and callee.code.co_filename == "<string>":
                    return self.initialise_dataclass(callee, args, names)
                return self.inline(callee, args, names)
            case Bound():
                return self.call(callee.function, [callee.receiver, *args], names)
            case Record():
                return self.call(self.call_on(getattr, callee, Const("__call__")), args, names)
            case Const():
                return self.call_known(callee.value, list(args), names)
        raise Untypable("the callee is not known")

    def call_known(self, callee: Any, args: list[Static], names: tuple[str, ...]) -> Static:
        entry = find_entry(callee)
        if entry and entry.custom:
            raise Untypable(f"`{getattr(callee, '__name__', callee)}` has a rule of the user's")
        if id(callee) not in PASSING_ON and (entry or not is_own_module(getattr(callee, "__module__", None))):
            args = [self.present(arg) for arg in args]
        handler, given = HANDLERS.get(id(callee)), [self, callee, *args]
        if handler and bind(handler, given, names, lambda *_: None, tuple, dict):
            if (result := call_plainly(handler, given, names)) is not NotImplemented:
                return result
        if entry is None and (family := family_entry(find_entry, callee)):
            return self.call_known(family.definition, [Const(callee), *args], names)
        if entry is not None:
            return self.call_entry(entry, callee, args, names)
        if type(callee) is types.FunctionType and is_own_module(callee.__module__):
            return self.inline(self.closure_of(callee), args, names)
        if method := (callee.__func__ if type(callee) is types.MethodType else unbound_method(callee)):
            return self.call_known(method, [Const(callee.__self__), *args], names)
        if isinstance(callee, type):
            return self.construct(callee, args, names)
        if getattr(callee, "__objclass__", None) is str:
            return self.text(callee, args, names)
        raise Untypable(f"`{getattr(callee, '__name__', type(callee).__name__)}` has no rule")

    def call_entry(self, entry: Entry, callee: Any, args: list[Static], names: tuple[str, ...]) -> Static:
        if type(callee) is np.ufunc and len(args) == callee.nin + 1 and not names:
            names = ("out",)
        if "out" in names and is_number(out := args[at := names.index("out") - len(names)]) and "where" not in names:
            del args[at]
            result = self.call_known(callee, args, tuple(name for name in names if name != "out"))
            self.overwrite(out, result)
            return out
        if entry.constant and "file" not in names and "out" not in names:
            if len(args) == 1 and isinstance(args[0], Unknown) and is_own_module(getattr(callee, "__module__", None)):
                return self.ask_in_guards(callee, args[0])
            return self.call_constant(callee, args, names) if entry.pure else self.call_external(callee, args, names)
        if entry.rule and (plan := entry.rule.plan(len(args), names)) is not None:
            differentiable = {pull.position for pull in plan}
            args = [self.numeric(arg) if k in differentiable else arg for k, arg in enumerate(args)]
            result = self.residual(callee, args, names)
            if not is_number(result):
                raise Untypable(f"`{callee.__name__}` has several results")
            return result
        if entry.definition is None:
            raise Uncovered(f"`{getattr(callee, '__name__', callee)}` has no rule for these arguments")
        if not entry.lazy and all(map(self.is_inert, args)):
            if any(map(self.handle_in, [Const(getattr(callee, "__self__", None)), *args[:1]])):
                return self.call_external(callee, args, names)
            are_constant = all(isinstance(arg, Const) for arg in args)
            if callee in (np.linspace, np.arange) or are_constant and callee in (min, max, sum):
                return self.residual(callee, args, names)
        return self.inline(self.closure_of(entry.definition), args, names)

    def ask_in_guards(self, question: Any, subject: Unknown) -> Static:
        """One of the rules' questions about a library's object, which typed code cannot change."""
        if subject.source is None:
            raise Untypable("a variable may hold values of several kinds")
        self.guards.require_constant(subject.source)
        template = f"{self.guards.spell(question)}({{0}})"
        return self.admit(self.guards.part(subject.source, template, None, question.__name__))

    def is_inert(self, value: Static) -> bool:
        """Whether it surely has no derivative."""
        if isinstance(value, Items):
            return all(map(self.is_inert, value.items))
        counts = isinstance(value, Value) and isinstance(value.type, Scalar) and kind_of(value.type) in "biu"
        return isinstance(value, Const) or counts and not self.integers_are_active or self.handle_in(value) is not None

    def handle_in(self, value: Static) -> Any:
        """The logger or the random generator that `value` stands for."""
        if isinstance(value, Const):
            return value.value if is_handle(value.value) else None
        return self.handles.get(value) if isinstance(value, Value) else None

    def numeric(self, value: Static) -> Static:
        if not is_number(value) and not is_number(value := self.call_on(np.asarray, value)):
            raise Untypable("an array holds something other than numbers")
        return value

    def overwrite(self, array: Any, value: Any) -> None:
        """`array[...] = value`, for an operation that NumPy does in place."""
        fits = is_array(array) and is_number(value) and np.can_cast(value.type.dtype, array.type.dtype, "same_kind")
        if not fits:
            raise Untypable("a result does not fit the array that it is written to")
        self.call_on(operator.setitem, array, Const(...), value)

    def operand(self, value: Static) -> Operand:
        """Something without a derivative, as it exists at run time."""
        if isinstance(value, Value | Const):
            return value
        if isinstance(value, Record) and value.cls is list:
            value = Items(tuple, tuple(self.parts(value).values()))
        if isinstance(value, Items) and value.cls in (tuple, slice):
            make = slice if value.cls is slice else intrinsics.make_tuple
            return value.whole or self.apply(make, *map(self.operand, value.items))
        raise Untypable("an object would have to exist at run time")

    def taken_apart(self, result: Operand) -> Static:
        if not isinstance(result, Value) or not isinstance(result.type, Tuple):
            return result
        items = (self.unchecked(operator.getitem, result, k) for k in range(len(result.type.items)))
        return Items(result.type.cls, tuple(map(self.taken_apart, items)), result)

    def residual(self, callee: Any, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        """Leave a pure call for run time."""
        count = len(args) - len(names)
        given = [self.operand(arg) for arg in args]
        for position, name in enumerate(names, count):
            if name == "axis" and not isinstance(given[position], Const):
                given[position] = Const(self.constant(args[position]))
        result = self.apply(callee, *given, keywords=names)
        if isinstance(result, Value) and all(isinstance(arg, Const) for arg in given):
            self.region.ops[-1].derived = True  # it has just been seen not to raise
        return self.taken_apart(result)

    def call_constant(self, callee: Any, args: list[Static], names: tuple[str, ...]) -> Static:
        if any(isinstance(arg, Const) and inspect.isroutine(arg.value) for arg in args):
            raise Untypable("a library's function is run as it is")
        if is_own_module(getattr(callee, "__module__", None)) and not any(map(is_array, args)):
            if (result := self.fold_bookkeeping(callee, args, names)) is not None:
                return result
        return self.residual(callee, args, names)

    def fold_bookkeeping(self, callee: Any, args: list[Static], names: tuple[str, ...]) -> Static | None:
        """Call one of ssagrad's own helpers now, if possible: the form of its result depends on the values."""
        try:
            result = call_plainly(callee, [self.constant(arg) for arg in args], names)
        except Untypable:
            return None
        except Exception as error:
            raise Untypable(str(error)) from None
        if type(result) is list and all(map(is_immutable, result)):
            return self.new_list(map(Const, result))
        return Const(result) if is_immutable(result) else None

    def call_external(self, callee: Any, args: list[Static], names: tuple[str, ...]) -> Static:
        """A call that is made for its effect: a random draw, or a message."""
        given = [self.printable(arg) for arg in args]
        own = getattr(callee, "__self__", None)
        source = own if is_handle(own) else self.handle_in(args[0]) if args else None
        if hasattr(source, "standard_normal"):
            spare = np.random.RandomState(0) if isinstance(source, np.random.RandomState) else np.random.default_rng(0)
            options = args if source is own else args[1:]
            type_ = infer(getattr(spare, callee.__name__), [self.operand(arg) for arg in options], names)
            result = self.emit(intrinsics.external, callee, *given, type=type_, keywords=names)
            return result if isinstance(type_, Numeric) else NONE
        if callee is np.random.default_rng and len(args) == 1 and is_scalar(args[0]):
            generator = self.emit(intrinsics.external, callee, *given, type=OBJECT, keywords=names)
            self.handles[generator] = callee(0)
            return generator
        if is_message(callee):
            self.add(intrinsics.external, [callee, *given], keywords=names)
            return NONE
        raise Untypable(f"`{getattr(callee, '__name__', callee)}` has effects that are not followed")

    def printable(self, value: Static) -> Operand:
        if isinstance(value, Record):
            raise Untypable("a container is printed")
        if isinstance(value, Items) and any(isinstance(item, Record | Items) for item in value.items):
            raise Untypable("a nested container is printed")
        return self.operand(value)

    def text(self, callee: Any, args: Sequence[Static], names: tuple[str, ...] = ()) -> Static:
        """A message or an exception, which can be printed or raised and nothing else."""
        given = [self.printable(arg) for arg in args]
        are_known = all(isinstance(arg, Const) and is_immutable(arg.value) for arg in given)
        if are_known and (folded := fold(callee, given, names)):
            return folded
        return self.emit(callee, *given, type=OBJECT, keywords=names)

    def construct(self, cls: Any, args: list[Static], names: tuple[str, ...]) -> Static:
        if issubclass(cls, BaseException):
            return self.text(cls, args, names)
        if is_named_tuple(cls) and is_generated(cls.__new__):
            return Items(cls, tuple(self.bind(self.closure_of(cls.__new__), [NONE, *args], names)[1:]))
        is_plain = cls.__new__ is object.__new__ and class_attribute(type(cls), "__call__") is type.__call__
        if not is_plain or is_library_module(cls.__module__) or getattr(cls, "__abstractmethods__", None):
            raise Untypable(f"making a {cls.__name__} is not specialised")
        instance = self.new_record(cls, {})
        if cls.__init__ is not object.__init__ or args:
            self.call(self.call_on(getattr, instance, Const("__init__")), args, names)
        return instance

    def initialise_dataclass(self, init: Closure, args: Sequence[Static], names: tuple[str, ...]) -> Static:
        instance, function = args[0], init.source.example
        if not isinstance(instance, Record) or not dataclasses.is_dataclass(instance.cls):
            raise Untypable("a constructor has no source")
        bound, passed_on = self.bind(self.closure_of(function), args, names), []
        for field, position, is_passed_on in dataclass_fields(instance.cls, function):
            value = Const(field.default) if position is None else bound[position]
            if isinstance(value, Const) and (value.value is dataclasses.MISSING or asks_for_factory(value.value)):
                value = self.call(self.admit(self.guards.known(field.default_factory, "factory")), [])
            elif isinstance(value, Const) and not is_immutable(value.value):
                value = self.admit(self.guards.known(value.value, field.name))
            if is_passed_on:
                passed_on.append(value)
            else:
                self.call_on(object.__setattr__, instance, Const(field.name), value)
        if class_attribute(instance.cls, "__post_init__") is not MISSING:
            self.call(self.call_on(getattr, instance, Const("__post_init__")), passed_on)
        return NONE
