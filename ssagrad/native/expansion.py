"""Replace primitives by their definitions, and stencils by gathers, ahead of lowering."""

import importlib
import sys
from typing import Any

from ssagrad import pipeline
from ssagrad.analysis.effects import all_regions
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.builder import copy_function
from ssagrad.ir.nodes import Function, Op, Region
from ssagrad.native import definitions  # noqa: F401 (it fills the table)
from ssagrad.native.stencils import gather_stencils
from ssagrad.native.tables import DEFINITIONS
from ssagrad.runtime import primitives
from ssagrad.specialize.control import Unreachable

LIBRARIES = ("scipy.special", "scipy.linalg", "scipy.sparse")  # each has a module here


def expanded(function: Function) -> Function:
    for library in filter(sys.modules.__contains__, LIBRARIES):
        importlib.import_module(f"ssagrad.native.{library.replace('.', '_')}")
    function, code = copy_function(function), pipeline.compiler()
    for region in list(all_regions(function.body)):
        region.ops = [each for op in region.ops for each in expansion(code, op)]
    code.derived = True
    gather_stencils(code, function.body)
    return function


def expansion(code: Any, op: Op) -> list[Op]:
    """The operations that do the work of `op`, or itself if no definition fits its arguments."""
    if op.prim not in DEFINITIONS:
        return [op]
    wanted: Any = op.result.type
    with code.inside(Region()) as region:
        code.loc = op.loc
        try:
            result = code.call(code.closure_of(DEFINITIONS[op.prim]), list(map(code.taken_apart, op.args)), op.keywords)
        except (Untypable, Unreachable):
            return [op]
        if getattr(getattr(result, "type", None), "ndim", None) != getattr(wanted, "ndim", -1):
            return [op]
        code.add(primitives.convert, [result, wanted.dtype], op.results)
    return region.ops
