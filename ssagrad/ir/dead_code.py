"""Remove operations, phi nodes and parameters that nothing needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ssagrad.ir.nodes import Form, Function, Op, Operand, Region, Value, callees


def has_joins(op: Op) -> bool:
    """Whether each result is a phi node, which can be dropped by itself."""
    return op.is_loop or op.prim in (Form.IF, Form.TRY) or isinstance(op.prim, Function)


def find_live(body: Region, removable: Callable[[Op], bool], needs: dict[Any, list[Any]]) -> set[Any]:
    """The values, operations and functions that the results and the effects of `body` need."""
    roots: list[Any] = list(body.results)

    def scan(region: Region, owner: Op | Function | None) -> None:
        for op in region.ops:
            needs[op].append(owner)
            for result in op.results:
                needs[result].append(op)
            if not removable(op):
                roots.append(op)
            if has_joins(op):
                for target, source in op.joins():
                    needs[target].append(source)
                needs[op] += op.args[: op.prim in (Form.IF, Form.FOR)]
                needs[op] += op.regions[0].results[: op.is_loop] if op.regions else []
            else:
                needs[op] += [*op.args, *(result for inner in op.regions for result in inner.results)]
            if isinstance(op.prim, Function):
                needs[op.prim].append(op)  # a function that does anything needs all its calls
            for inner in op.regions:
                for param in inner.params:
                    needs[param].append(op)
                scan(inner, op)

    scan(body, None)
    for function in callees(body):
        scan(function.body, function)
    live: set[Any] = set()
    while roots:
        item = roots.pop()
        if item not in live:
            live.add(item)
            roots += needs.get(item, ())
    return live


def remove_dead_code(body: Region, removable: Callable[[Op], bool], needs: Iterable[tuple[Any, Any]] = ()) -> None:
    """Prune `body` and its callees in place. `needs` holds further pairs whose first, if live, keeps the second."""
    edges: dict[Any, list[Any]] = defaultdict(list)
    for user, needed in needs:
        edges[user].append(needed)
    live = find_live(body, removable, edges)
    functions = callees(body)
    regions = [region for each in (body, *(function.body for function in functions)) for region in each.regions()]
    wanted = {function: [False] * len(function.body.results) for function in functions}
    for op in (op for region in regions for op in region.ops):
        if isinstance(op.prim, Function):
            wanted[op.prim] = [was or result in live for was, result in zip(wanted[op.prim], op.results)]
    for region in regions:
        region.ops = [op for op in region.ops if op in live]
        for op in region.ops:
            if isinstance(op.prim, Function):
                op.args = kept(op.args, [param in live for param in op.prim.body.params])
                op.results = kept(op.results, wanted[op.prim])
            elif has_joins(op):
                prune_joins(op, live)
    for function, mask in wanted.items():
        function.body.params = [param for param in function.body.params if param in live]
        function.body.results = kept(function.body.results, mask)


def prune_joins(op: Op, live: set[Any]) -> None:
    mask = [result in live for result in op.results]
    if op.is_loop:
        mask = [wanted or value in live for wanted, value in zip(mask, op.carried)]
        body, header = op.regions[0], [True] * (op.prim is Form.FOR)
        op.args, body.params = kept(op.args, header + mask), kept(body.params, header + mask)
        body.results = kept(body.results, [True, *mask])
    else:
        for region in op.regions:
            region.results = kept(region.results, mask)
    op.results = kept(op.results, mask)


def kept(operands: list[Value] | list[Operand], mask: list[bool]) -> list[Any]:
    return [operand for operand, keep in zip(operands, mask) if keep]
