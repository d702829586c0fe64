"""Values from outside, and the heap that tracks what is stored in mutable ones."""

import enum
import functools
import logging
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import Emitter, is_immutable
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import UNDEFINED, Const, Operand, Value
from ssagrad.ir.types import OBJECT, Numeric, type_of
from ssagrad.rules.registry import RULED_CODE, find_entry
from ssagrad.runtime.binding import MISSING, is_named_tuple
from ssagrad.runtime.origins import is_library_function, is_library_module, is_own_module
from ssagrad.runtime.structures import DERIVATIVE_MODULES, attributes_of, is_record
from ssagrad.specialize.guards import Guards, Source
from ssagrad.specialize.static import (
    COUNT,
    MOST_ITEMS,
    ROWS,
    Bound,
    Closure,
    Heap,
    Items,
    Record,
    Static,
    Unknown,
    is_container,
)


def is_handle(value: Any) -> bool:
    """Whether `value` is an object of a library whose methods are called as they are."""
    is_generator = str(type(value).__module__).startswith("numpy.random") and hasattr(value, "standard_normal")
    return is_generator or isinstance(value, logging.Logger)


def has_parts(value: Any) -> bool:
    """Whether `value` is followed as a record."""
    if type(value) in (list, dict, functools.partial) or type(value).__module__ in DERIVATIVE_MODULES:
        return True
    return is_record(value) and not isinstance(value, list | dict | tuple)


def is_atom(value: Any) -> bool:
    """Whether `value` is taken as a constant."""
    if isinstance(value, types.ModuleType | enum.Enum) or value is MISSING or value is NotImplemented:
        return True
    return is_immutable(value) or callable(value)


def may_vary(function: Any) -> bool:
    """Whether a function is known by its code and its cells, and not by its identity."""
    is_fixed = is_own_module(function.__module__) and not function.__closure__
    return not is_library_function(function) and not is_fixed and not find_entry(function)


def shadowless(source: Source) -> Source:
    return Source(source.name, source.example, source.hint, fixed=source.fixed)


class Outside(Emitter):
    def __init__(self, guards: Guards) -> None:
        super().__init__()
        self.guards = guards
        self.heap: Heap = {}
        self.shared: dict[int, Static] = {}  # functions, cells and namespaces, each of which has one record
        self.records: list[Record] = []  # all that come from outside
        self.handles: dict[Value, Any] = {}
        self.variables: dict[Operand, Operand] = {}  # the inputs of derivatives taken inside, and what each stands for
        self.may_decline = False  # the code may raise where the user's would not, and must then be run again untyped
        self.copies_rows = False  # lists or dicts inside a long list are read from its columns
        self.copied: list[Value] = []  # arrays that stand for others of the same contents, and so must not change

    def admit(self, source: Source) -> Static:
        """What is known about a value from outside, under guards."""
        value, guards = source.example, self.guards
        cls, type_ = type(value), type_of(value) if not isinstance(value, tuple) else None
        is_flag = cls is bool and (source.fixed or not guards.exporting)  # which is specialised on
        if isinstance(type_, Numeric) and not is_flag or is_handle(value):
            return self.admit_input(source, type_)
        if cls is tuple or is_named_tuple(cls):
            guards.require(source, "type({}) is {}", cls)
            return Items(cls, tuple(self.admit(guards.item(source, k)) for k in range(self.length_of(source))))
        if cls in (range, slice):
            guards.require(source, "type({}) is {}", cls)
            return Items(cls, tuple(self.admit(guards.attribute(source, name)) for name in ("start", "stop", "step")))
        guards.pins_values |= not source.fixed and value is not None and not is_record(value)
        if cls in (str, bytes) or isinstance(value, np.dtype):
            guards.require(source, "type({0}) is {1} and {0} == {2}", cls, value)
            if guards.is_active(source):
                raise Untypable("text depends on the inputs")
            return Const(value)
        if cls is types.MethodType and not is_library_module(value.__func__.__module__):
            guards.require(source, "type({}) is {}", cls)
            receiver = guards.attribute(shadowless(source), "__self__")
            receiver.shadow = source.shadow
            return Bound(self.admit(guards.attribute(shadowless(source), "__func__")), self.admit(receiver))
        if str(cls.__module__).startswith("numba") and hasattr(value, "py_func") and not find_entry(value):
            return self.admit(guards.attribute(shadowless(source), "py_func"))
        if cls is types.FunctionType and may_vary(value):
            return self.admit_shared(source, self.admit_function)
        if cls is types.CellType:
            return self.admit_shared(source, self.admit_record)
        if has_parts(value) and not (callable(value) and find_entry(value)):
            return self.admit_record(source)
        if is_atom(value):
            is_method = cls in (types.BuiltinMethodType, types.MethodType)  # made anew at each look-up
            guards.require(source, "{} == {}" if is_method else "{} is {}", value)
            return Const(value)
        guards.require(source, "type({}) is {}", cls)
        return Unknown(source)

    def input_source(self, value: Static) -> Source | None:
        """Where `value` is fetched from, if it is an input."""
        return self.guards.inputs.get(value) if isinstance(value, Value) else None

    def admit_input(self, source: Source, type_: Any) -> Static:
        value = source.example
        if source.fixed and isinstance(type_, Numeric):
            return Const(value)
        self.guards.require_type(source)
        if source.fixed:
            source.name = self.guards.module.name_of(value, source.hint)
        result = Value(source.hint, type_)
        if type_ is OBJECT:
            self.handles[result] = value
            source.shadow = "None"
        self.guards.lift(source, result)
        return result

    def admit_shared(self, source: Source, admit: Any) -> Static:
        key = id(source.example)
        if key in self.shared:
            if not source.fixed and not self.shared[key].source.fixed:
                self.guards.lines[f"{source.name} is {self.shared[key].source.name}"] = True
        else:
            self.shared[key] = admit(source)
        return self.shared[key]

    def admit_function(self, source: Source) -> Closure:
        function = source.example
        if id(function.__code__) in RULED_CODE:  # another function with this code has a rule of its own
            self.guards.require(source, "{} is {}", function)
        same_code = "{0}.__code__ is {1} and {0}.__globals__ is {2}"
        self.guards.require(source, same_code, function.__code__, function.__globals__)
        self.guards.require(source, "type({}) is {}", types.FunctionType)
        part = functools.cache(lambda name: self.admit(self.guards.attribute(source, name)))
        return Closure(function.__code__, function.__globals__, part, source)

    def admit_record(self, source: Source) -> Record:
        self.guards.require(source, "type({}) is {}", type(source.example))
        self.records.append(Record(type(source.example), source))
        return self.records[-1]

    def namespace(self, mapping: dict[str, Any]) -> Record:
        """A module's globals."""
        if id(mapping) not in self.shared:
            self.shared[id(mapping)] = Record(dict, self.guards.known(mapping, "GLOBALS"))
            self.records.append(self.shared[id(mapping)])
        return self.shared[id(mapping)]

    def length_of(self, source: Source) -> int:
        if len(source.example) > MOST_ITEMS:
            self.guards.require(source, "len({}) > {}", MOST_ITEMS)
            raise Untypable(f"`{source.hint}` has more than {MOST_ITEMS} items")
        return self.guards.ask(source, "len({0})")

    def new_record(self, cls: type, parts: dict[Any, Static]) -> Record:
        record = Record(cls)
        self.heap[record] = parts
        return record

    def new_list(self, items: Iterable[Static]) -> Record:
        return self.new_record(list, dict(enumerate(items)))

    def keys(self, record: Record, heap: Heap | None = None) -> list[Any]:
        written, source = (self.heap if heap is None else heap).get(record, {}), record.source
        if ROWS in written:
            raise Untypable("the length of a list is needed before the function runs")
        if source is None:
            return list(written)
        count = self.length_of(source) if is_container(record) else 0
        self.guards.pins_values |= is_container(record) and not source.fixed
        if record.cls is list:
            return list(range(count))
        if record.cls is dict and not all(map(is_immutable, source.example)):
            raise Untypable("a dict has objects for keys")
        if record.cls is dict:
            own = self.guards.ask(source, "tuple({0})")
        else:
            own = self.guards.ask(source, "tuple({1}({0}))", attributes_of)
        return list(dict.fromkeys([*own, *written]))

    def holds(self, record: Record, key: Any) -> bool:
        if key in self.heap.get(record, ()) or key in record.loaded:
            return True
        if record.source is None:
            return False
        if record.cls is dict:
            return self.guards.ask(record.source, "{1} in {0}", key)
        return hasattr(record.source.example, "__dict__") and self.guards.ask(record.source, "{1} in {0}.__dict__", key)

    def load(self, record: Record, key: Any, heap: Heap | None = None) -> Static:
        written = (self.heap if heap is None else heap).get(record, {})
        if key in written:
            return written[key]
        if record.source is None:
            raise Untypable(f"{key!r} is read before it is set")
        if key in (ROWS, COUNT):  # what is appended to a list from outside is kept apart
            return UNDEFINED if key == ROWS else Const(0)
        if key not in record.loaded:
            fetch = self.guards.item if is_container(record) else self.guards.attribute
            record.loaded[key] = self.admit(fetch(record.source, key))
        return record.loaded[key]

    def store(self, record: Record, key: Any, value: Static) -> None:
        self.replace(record, {**self.heap.get(record, {}), key: value}, keeps_keys=True)

    def replace(self, record: Record, parts: dict[Any, Static], keeps_keys: bool = False) -> None:
        if record.frozen or record.source and (record.source.fixed or not keeps_keys) or len(parts) > MOST_ITEMS:
            raise Untypable(f"a {record.cls.__name__} changes in a way that cannot be followed")
        self.heap[record] = parts

    def parts(self, record: Record) -> dict[Any, Static]:
        return {key: self.load(record, key) for key in self.keys(record)}

    def constant(self, value: Static) -> Any:
        """The Python value of something that has to be known now. An integer input is pinned by a guard."""
        if isinstance(value, Const):
            return value.value
        if isinstance(value, Items):
            items = [self.constant(item) for item in value.items]
            return value.cls(*items) if value.cls is not tuple else tuple(items)
        if isinstance(value, Record) and value.cls is list:
            return [self.constant(item) for item in self.parts(value).values()]
        source = self.input_source(value)
        if source is None or not isinstance(source.example, int | np.integer) or value in self.guards.active:
            raise Untypable("a value is needed before the function runs")
        self.guards.pins_values = True
        return self.guards.ask(source, "{0}")
