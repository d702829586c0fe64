"""Guard each assignment of a vector to memory that it may be a view of, which NumPy can garble."""

import operator

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops, all_regions, is_pure, is_view
from ssagrad.ir.nodes import Op, Region
from ssagrad.runtime.memory import require_faithful_copy


def check_overlaps(body: Region) -> None:
    aliases = Aliases(body)
    made = {op.result for op in all_ops(body) if len(op.results) == 1 and is_pure(op) and not is_view(op)}

    def guard(op: Op) -> list[Op]:
        if op.prim is not operator.setitem or op.derived or getattr(op.args[2].type, "ndim", 0) != 1:
            return []
        may_overlap = aliases.root(op.args[0]) is aliases.root(op.args[2]) and op.args[2] not in made
        return [Op(require_faithful_copy, list(op.args), [], loc=op.loc)] * may_overlap

    for region in all_regions(body):
        region.ops = [each for op in region.ops for each in (*guard(op), op)]
