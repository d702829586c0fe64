"""The calls in a function and in its helpers, as far as their names tell, without running anything."""

import builtins
import inspect
import operator
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.inspection.subject import python_function
from ssagrad.ir.nodes import Const, Function, Op, Operand
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics
from ssagrad.runtime.errors import Location
from ssagrad.runtime.opaque import describe_callee
from ssagrad.runtime.origins import is_library_function, is_own_module


class Site(NamedTuple):
    loc: Location
    callee: Any
    varies: bool  # some argument comes from a parameter
    body: Function | None  # if the callee is the user's own Python


def body_of(callee: Any) -> Function | None:
    function = python_function(callee)
    if not inspect.isfunction(function) or is_library_function(function) or is_own_module(function.__module__):
        return None
    try:
        return lower(function.__code__, function.__globals__)
    except NoSource:
        return None


def named_object(op: Op, function: Any, known: dict[Operand, Any]) -> Any:
    """What an operation fetches from the globals, a cell or a module."""
    key = op.args[1].value if len(op.args) > 1 and isinstance(op.args[1], Const) else None
    if op.prim is intrinsics.load_global:
        return function.__globals__.get(key, vars(builtins).get(str(key)))
    if op.prim is intrinsics.closure_cell:
        return function.__closure__[key]
    owner = known.get(op.args[0]) if op.args else None
    if op.prim is intrinsics.load_cell and owner is not None and intrinsics.is_filled(owner):
        return owner.cell_contents
    return getattr(owner, str(key), None) if op.prim is getattr and isinstance(owner, types.ModuleType) else None


def own_sites(function: Any, lowered: Function) -> Iterator[Site]:
    known: dict[Operand, Any] = {}
    varying: set[Operand] = set(lowered.body.params[1:])
    for op in lowered.body.walk():
        varies = bool(op.regions) or not varying.isdisjoint(op.args)
        if varies:
            varying.update(op.results, *(region.params for region in op.regions))
        if (found := named_object(op, function, known)) is not None:
            known[op.result] = found
        if op.prim is operator.call and op.args[0] in known and op.loc:
            yield Site(op.loc, known[op.args[0]], varies, body_of(known[op.args[0]]))


def call_sites(function: Any) -> list[Site]:
    """Helpers that have a rule are not looked into."""
    pending, found = [python_function(function)], []
    for each in pending:
        for site in own_sites(each, body) if (body := body_of(each)) else ():
            found.append(site)
            helper = python_function(site.callee)
            if site.body and not has_custom_rule(site.callee) and helper not in pending:
                pending.append(helper)
    return found


def has_custom_rule(callee: Any) -> bool:
    entry = find_entry(callee)
    return entry is not None and entry.custom is not None


def calls_without_rules(function: Any) -> list[tuple[Location, str]]:
    """Each call that will be refused if the result turns out to depend on it."""
    found = []
    for loc, callee, varies, body in call_sites(function):
        entry = find_entry(callee) or find_entry(getattr(callee, "__code__", None))
        if varies and entry is not None and entry.refusal and not (entry.rule or entry.definition or entry.custom):
            found.append((loc, f"`{describe_callee(callee)}` has no derivative: {entry.refusal}"))
        elif varies and entry is None and body is None and not isinstance(callee, type):
            if not is_own_module(getattr(python_function(callee), "__module__", None)):
                found.append((loc, f"`{describe_callee(callee)}` has no derivative rule."))
    return found
