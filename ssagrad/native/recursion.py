"""What to write in place of a function's calls to itself. In a small one, the calls cost more than the work."""

from ssagrad.ir.nodes import Form, Function, Op, Region, Value
from ssagrad.ir.types import Scalar

MOST_UNROLLED = 60  # operations


def unrolled_bodies(function: Function) -> list[Region]:
    """Each replaces the calls in the one before it. The last one's calls are real."""
    body = function.body
    if sum(1 for _ in body.walk()) > MOST_UNROLLED or not all(isinstance(each.type, Scalar) for each in body.params):
        return []
    return [body, *filter(None, [base_case(function)])]


def base_case(function: Function) -> Region | None:
    """A body that handles the leaves, which are most of a tree, and calls the function for the rest."""

    def recurses(ops: list[Op]) -> bool:
        return any(op.prim is function for op in Region(ops=ops).walk())

    body = function.body
    *before, last = body.ops
    if last.prim is not Form.IF or last.results != body.results or recurses(before) or any(op.is_loop for op in before):
        return None
    results = [Value(each.name, each.type) for each in last.results]
    call = Region(ops=[Op(function, list(body.params), results, loc=last.loc)], results=list(results))
    sides = [call if recurses(side.ops) else side for side in last.regions]
    return Region(
        body.params, [*before, Op(Form.IF, last.args, last.results, regions=sides, loc=last.loc)], body.results
    )
