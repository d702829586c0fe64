"""The transform for untyped code: give every value a shadow, and send every operation to its twin.

The result serves both modes, and has no reverse sweep of its own, because each twin leaves its pullback on the
sweep's tape. So exceptions, generators and callees that are unknown until run time need no special treatment.
Each loop becomes a procedure, which can be specialised once the types of its inputs are known.
"""

import builtins
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.ir.builder import Builder, Copier, copy_function, substitute
from ssagrad.ir.nodes import NONE, Const, Form, Function, Op, Operand, Region, Value
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics, iterators
from ssagrad.runtime.origins import is_own_module

ITERATOR_MAKERS = {"range", "zip", "enumerate", "reversed"}


def global_name(op: Op) -> str | None:
    """The global that an operation loads, if it loads one."""
    return op.args[1].value if op.prim is intrinsics.load_global and isinstance(op.args[1], Const) else None


def iterator_setup(region: Region, position: int) -> list[Op]:
    """The calls such as `zip(a, b)` just before a loop that make its iterable. They belong with the loop."""
    loop, before = region.ops[position], region.ops[max(position - 40, 0) : position]
    wanted = {loop.args[0]} if loop.prim is Form.FOR else set()
    makers = {op.result for op in before if global_name(op) in ITERATOR_MAKERS}
    taken: list[Op] = []
    for op in reversed(before[-8:]):
        if op.prim is not operator.call or op.result not in wanted or op.result.name or op.args[0] not in makers:
            break
        taken.insert(0, op)
        wanted.update(op.args)
    return taken


def outline(ops: list[Op]) -> tuple[Function, list[Value]]:
    """A function that runs `ops`, the last of which is a loop, and the values to call it with."""
    body = Region([], ops, list(ops[-1].results))
    body.params = body.free()
    loc = ops[-1].loc
    return Function(f"loop_at_line_{loc.line}" if loc else "loop", Copier().region(body), loc), body.params


class TwinBuilder(Builder):
    def __init__(self, make_procedure: Callable[[Function], Any], own_loop: Op | None) -> None:
        super().__init__()
        self.make_procedure, self.own_loop = make_procedure, own_loop
        self.sweep = Value("sweep")
        self.pairs: dict[Operand, tuple[Value, Operand]] = {}

    def flat(self, operands: Sequence[Operand]) -> list[Operand]:
        return [part for each in operands for part in self.pairs.get(each, (each, NONE))]

    def define(self, values: Sequence[Value]) -> list[Value]:
        pairs = [(Value(value.name), Value(f"s_{value.name}" if value.name else "s")) for value in values]
        self.pairs.update(zip(values, pairs))
        return [part for pair in pairs for part in pair]

    def transform(self, source: Region, params: list[Value], start: Callable[[], object] = lambda: None) -> Region:
        with self.inside(Region(params)) as region:
            start()
            loops = {
                position: iterator_setup(source, position)
                for position, op in enumerate(source.ops)
                if self.is_outlined(op)
            }
            moved = {op for setup in loops.values() for op in setup}
            for position, op in enumerate(source.ops):
                self.loc = op.loc
                if position in loops:
                    function, inputs = outline([*loops[position], op])
                    run = self.emit(getattr, self.make_procedure(function), "run")
                    self.add(operator.call, [run, self.sweep, *self.flat(inputs)], self.define(op.results))
                elif op not in moved:
                    self.operation(op)
            region.results = self.flat(source.results)
        return region

    def is_outlined(self, op: Op) -> bool:
        if not op.is_loop or op is self.own_loop:
            return False
        return all(inner.prim is not Form.YIELD for inner in op.regions[0].walk())

    def loop(self, op: Op) -> None:
        body, args, params, item = op.regions[0], self.flat(op.initial), self.define(op.carried), Value("pair")
        if op.prim is Form.FOR:
            args.insert(0, self.emit(iterators.iterate, self.sweep, *self.flat(op.args[:1])))

            def unpack() -> None:
                self.add(intrinsics.identity, [item], self.define(body.params[:1]))

            region = self.transform(body, [item, *params], unpack)
        else:
            region = self.transform(body, params)
        del region.results[1]  # whether to stop has no shadow
        self.loc = op.loc
        self.add(op.prim, args, self.define(op.results), [region])

    def operation(self, op: Op) -> None:
        args = self.flat(op.args)
        if op.is_loop:
            self.loop(op)
        elif op.prim is Form.IF or op.prim is Form.TRY:
            regions = [self.transform(region, self.constants(region.params)) for region in op.regions]
            self.loc = op.loc
            self.add(op.prim, args[::2], self.define(op.results), regions)
        elif op.prim is Form.RAISE:
            self.add(op.prim, args[::2])
        elif op.prim is Form.YIELD:
            self.add(iterators.received, [self.emit(op.prim, *args)], self.define(op.results))
        elif op.prim is operator.call:
            self.call(args, op)
        elif (entry := find_entry(op.prim)) and entry.constant:
            self.add(op.prim, args[::2], self.constants(op.results))
        elif entry and entry.twin:
            self.add(entry.twin, [self.sweep, *args], self.define(op.results))
        elif entry and entry.dispatch:
            self.add(entry.dispatch, [self.sweep, op.prim, *args], self.define(op.results))
        else:
            self.call([op.prim, None, *args], op)

    def constants(self, values: Sequence[Value]) -> list[Value]:
        self.pairs.update({value: (Value(value.name), NONE) for value in values})
        return [self.pairs[value][0] for value in values]

    def call(self, args: list[Any], op: Op) -> None:
        method = self.emit(getattr, self.sweep, "call_with")
        self.add(operator.call, [method, op.keywords, *args], self.define(op.results))


def with_fixed_globals(function: Function, namespace: dict[str, Any]) -> Function:
    """A copy that takes globals, and the contents of libraries and of ssagrad, as they are now."""
    function, known = copy_function(function), dict[Any, Any]()
    for region in function.body.regions():
        for op in list(region.ops):
            owner = known.get(op.args[0]) if op.prim is getattr else None
            if op.prim is intrinsics.load_global:
                scope = namespace if global_name(op) in namespace else vars(builtins)
            elif owner and isinstance(owner.value, types.ModuleType) and is_own_module(owner.value.__name__):
                scope = vars(owner.value)
            else:
                continue
            if isinstance(op.args[1], Const) and op.args[1].value in scope:
                known[op.result] = Const(scope[op.args[1].value])
                region.ops.remove(op)
    substitute(function.body, known)
    return function


def make_twin(function: Function, make_procedure: Callable[[Function], Any], is_loop: bool = False) -> Function:
    """`twin(sweep, x, s_x, ...) -> (y, s_y, ...)`. `make_procedure` gives the object that runs an outlined loop."""
    builder = TwinBuilder(make_procedure, function.body.ops[-1] if is_loop else None)
    body = builder.transform(function.body, [builder.sweep, *builder.define(function.body.params)])
    return Function(f"{function.name}_twin", body, function.loc)
