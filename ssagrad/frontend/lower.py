"""Lower one function to SSA.

Its first parameter is the function object, which holds the globals and the cells. The others follow the order of
the code object's variables, with `*args` as a tuple and `**kwargs` as a dict.
"""

import types
import weakref
from typing import Any

import gast

from ssagrad.frontend.flow import RAISED, RESULT
from ssagrad.frontend.source import Node, find_source
from ssagrad.frontend.statements import Statements
from ssagrad.ir.dead_code import remove_dead_code
from ssagrad.ir.nodes import NONE, UNDEFINED, Form, Function
from ssagrad.runtime.errors import Location
from ssagrad.runtime.intrinsics import make_tuple
from ssagrad.runtime.origins import is_own_module


class Lowering(Statements):
    def __init__(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        file, node = find_source(code, namespace)
        self.node = gast.ast_to_gast(node)
        self.namespace = namespace
        super().__init__(code, file, self.node, file.classes[node])

    def locate(self, node: Node) -> Location | None:
        """Only the user's code has positions: errors in ssagrad's own definitions are reported at their callers."""
        if "SOURCE_LINES" in self.namespace:
            return self.namespace["SOURCE_LINES"].get(node.lineno)
        return None if is_own_module(self.namespace.get("__name__")) else self.file.locate(node)

    def run(self) -> Function:
        node = self.node
        self.loc = start = self.locate(node)
        self.enter()
        if isinstance(node, gast.GeneratorExp):
            self.comprehend(node, self.region.params[1], lambda: self.emit(Form.YIELD, self.lower(node.elt)))
        elif isinstance(node, gast.Lambda):
            self.leave(self.lower(node.body))
        else:
            self.block(node.body)
        self.unless_skipped(lambda: self.leave(NONE))
        self.region.results = [UNDEFINED if RAISED in self.variables else self.variables[RESULT]]
        function = Function(self.code.co_name.strip("<>"), self.region, start)
        remove_dead_code(function.body, lambda op: op.prim is make_tuple)
        return function


# Keyed by identity: code objects from different files can compare equal.
LOWERED: dict[int, Function] = {}


def lower(code: types.CodeType, namespace: dict[str, Any]) -> Function:
    """The SSA of `code`, whose globals are `namespace`. It is shared, so copy it before changing it."""
    if id(code) not in LOWERED:
        LOWERED[id(code)] = Lowering(code, namespace).run()
        weakref.finalize(code, LOWERED.pop, id(code), None)
    return LOWERED[id(code)]
