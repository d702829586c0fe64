"""Which values depend on the inputs that are being differentiated."""

import operator
from collections import defaultdict
from collections.abc import Iterable

from ssagrad.analysis.aliases import Aliases, flows
from ssagrad.analysis.effects import MEASURES, WRITES, all_ops, is_view, rule_of
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import Form, Op, Operand, Region, Value
from ssagrad.ir.types import Array, Numeric, kind_of
from ssagrad.rules.solvers.probe import PIECES
from ssagrad.runtime.entries import Pull
from ssagrad.runtime.surgery import stop_gradient


def pulls_of(op: Op) -> tuple[Pull, ...]:
    rule = rule_of(op)
    return rule and rule.plan(len(op.args), op.keywords) or ()


def find_active(region: Region, inputs: Iterable[Value], aliases: Aliases) -> set[Value]:
    """Memory that is written, or handed to a callee, is active as a whole: all its views are, at all times."""
    edges: dict[Operand, list[Operand]] = defaultdict(list)

    def link(source: Operand, target: Value) -> None:
        edges[source].append(target)
        if isinstance(source, Value) and aliases.is_shared(target):
            edges[target].append(source)

    for _, target, source in flows(region):
        link(source, target)
    for op in all_ops(region):
        if op.prim is stop_gradient:
            continue
        if op.prim in WRITES:
            if kind_of(op.args[0].type) in "fc":
                edges[op.args[2]].append(op.args[0])
        elif is_view(op):
            link(op.args[0], op.result)
        elif op.prim is operator.getitem:
            edges[op.args[0]].append(op.result)
        else:
            for pull in pulls_of(op):
                edges[op.args[pull.position]].append(op.result)
    active: set[Value] = set()
    pending: list[Operand] = list(inputs)
    has_integers = any(kind_of(value.type) in "iu" for value in pending)
    while pending:
        value = pending.pop()
        if value in active or not isinstance(value, Value):
            continue
        if isinstance(value.type, Array) and kind_of(value.type) not in "fcb":
            raise Untypable("an array of integers is being differentiated")
        if isinstance(value.type, Numeric) and kind_of(value.type) != "b":
            active.add(value)
            pending += edges[value]
    integer_writes = (op for op in all_ops(region) if op.prim in WRITES and kind_of(op.args[0].type) in "iu")
    if has_integers and any(op.args[2] in active for op in integer_writes):
        raise Untypable("an integer that is being differentiated is stored in an array")
    return active


def makes_decisions(region: Region, inputs: Iterable[Value]) -> bool:
    """Whether a test, a rounding or the choice of a function's piece depends on the inputs."""
    active = find_active(region, inputs, Aliases(region))

    def decides(op: Op) -> bool:
        loses_slope = bool(op.results) and not op.regions and op.prim not in MEASURES and active.isdisjoint(op.results)
        return loses_slope or op.prim in PIECES or op.prim is Form.IF

    return any(decides(op) for op in all_ops(region) if not active.isdisjoint(op.args))
