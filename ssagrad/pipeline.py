"""The order of the passes from typed IR to functions that run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from ssagrad.analysis.activity import find_active
from ssagrad.analysis.aliases import Aliases, flows
from ssagrad.analysis.effects import all_ops, all_regions, follows_numpy, is_view
from ssagrad.analysis.inference import Untypable, is_double
from ssagrad.autodiff.forward import Tangents
from ssagrad.autodiff.sweeps import Sweeps, fuse, make_sweeps, separate
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.ir.builder import Builder, copy_function
from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Value, reachable
from ssagrad.ir.types import Array, Tuple
from ssagrad.ir.verifier import verify_if_asked
from ssagrad.optimize.cleanup import optimise
from ssagrad.optimize.overlaps import check_overlaps
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.journal import journalled, tentatively
from ssagrad.runtime.units import Signature
from ssagrad.specialize.calls import Specialiser
from ssagrad.specialize.entry import Specialisation
from ssagrad.specialize.guards import Guards


def types_are_erased() -> bool:
    """A switch for tests: with it on, nothing is specialised."""
    return bool(os.environ.get("SSAGRAD_ERASE_TYPES"))


def reasons_to_stay_untyped() -> tuple[type[Exception], ...]:
    """Specialising is only an optimisation, so not even a fault in it may cost the user a result.

    Under `SSAGRAD_VERIFY`, faults are raised.
    """
    return (Untypable, RecursionError) if os.environ.get("SSAGRAD_VERIFY") else (Exception,)


def optimised(function: Function) -> Function:
    function = copy_function(function)
    optimise(function.body)
    verify_if_asked(function)
    return function


def asks_for_silence(op: Op) -> bool:
    return any(each.prim is primitives.silence for each in all_ops(Region(ops=[op])))


def may_warn(body: Region) -> bool:
    has_numpy = any(follows_numpy(value.type) for each in reachable(body) for value in each.defined())
    return has_numpy or any(op.prim in (primitives.divide, primitives.power) for op in all_ops(body))


def for_python(function: Function) -> Function:
    """The function as it is printed. NumPy is silenced once, where the first derivative starts, if it could warn."""
    function = copy_function(function)
    body, marker = function.body, Op(primitives.silence, [], [])
    check_overlaps(body)
    start = next((k for k, op in enumerate(body.ops) if asks_for_silence(op)), None)
    if start is not None and may_warn(body):
        body.ops.insert(start, marker)
    for region in all_regions(body):
        region.ops = [op for op in region.ops if op.prim is not primitives.silence or op is marker]
        for op in region.ops:
            if op.prim is primitives.scale and is_double(op.result.type):
                op.prim = primitives.scale_numbers
    if len(body.results) < 2:
        body.results = [Builder(body, derived=True).emit(intrinsics.make_tuple, *body.results, type=Tuple(()))]
    return function


def load_python(function: Function, may_decline: bool = False) -> Callable[..., tuple]:
    module, function = Module(), for_python(function)
    effects = [op for op in all_ops(function.body) if op.prim is intrinsics.external and may_decline]
    for op in effects:
        op.args.insert(0, Const(journalled))
    name = write_function(module, function)
    loaded = module.load(function.name)[name]
    return tentatively(loaded) if effects else loaded


def compiler() -> Specialiser:
    """What a transform needs to inline rules."""
    return Specialiser(Guards(Module()))


def signature_of(typed: Specialisation) -> Signature:
    inputs = [k for k, param in enumerate(typed.function.body.params) if param in typed.guards.active]
    return roles_of(typed.function, inputs, typed.outputs.may_decline)


def require_no_shared_view(body: Region, aliases: Aliases, results: Sequence[Operand]) -> None:
    """For results that untyped code gets as copies, or with shadows of their own."""
    views = {op.result for op in all_ops(body) if is_view(op)}
    moves = list(flows(body))
    while more := {target for _, target, source in moves if source in views} - views:
        views |= more
    roots = [aliases.root(value) for value in (*body.params, *body.results)]
    if any(result in views and roots.count(aliases.root(result)) > 1 for result in results):
        raise Untypable("a result is a view of memory that the caller has too")


def roles_of(function: Function, inputs: Sequence[int], may_decline: bool) -> Signature:
    """How a function meets untyped code, if its parameters at `inputs` are active."""
    body = function.body
    aliases = Aliases(body)
    active = find_active(body, [body.params[k] for k in inputs], aliases)
    require_no_shared_view(body, aliases, [result for result in body.results if result in active])
    errors = [op for op in all_ops(body) if isinstance(op.prim, type) and issubclass(op.prim, BaseException)]
    written = [k for k, param in enumerate(body.params) if aliases.is_written(param)]
    return Signature(
        shadowed=[k for k, param in enumerate(body.params) if param in active and isinstance(param.type, Array)],
        numbers=[k for k, param in enumerate(body.params) if param in active and not isinstance(param.type, Array)],
        written=written,
        seeded=[k for k, result in enumerate(body.results) if result in active],
        is_tidy=not (written or may_decline or any(arg in active for op in errors for arg in op.args)),
        may_decline=may_decline,
    )


def sweeps_of(function: Function, signature: Signature) -> Sweeps:
    body = copy_function(function).body
    inputs = [body.params[k] for k in sorted([*signature.shadowed, *signature.numbers])]
    return make_sweeps(compiler(), body, inputs, signature.seeded, given_shadows=True)


def forward_and_pullback(function: Function, signature: Signature) -> tuple[Function, Function, Sequence[int], bool]:
    """The two sweeps, the arrays that the tape keeps, and whether the pullback can run more than once."""
    sweeps = sweeps_of(function, signature)
    forward, reverse, kept = separate(sweeps)
    values = [*forward.params[1 : len(function.body.params) + 1], *forward.results]
    positions = [k for k, value in enumerate(values) if value in kept and k not in signature.written]
    copied = [result for result, own in zip(function.body.results, forward.results) if own in kept]
    require_no_shared_view(function.body, Aliases(function.body), copied)
    reverse.ops.insert(0, Op(primitives.silence, [], []))
    pair = Function(f"{function.name}_forward", forward), Function(f"{function.name}_pullback", reverse)
    for each in pair:
        verify_if_asked(each)
    return *pair, positions, not sweeps.shadows_in_forward


def recomputing_pullback(function: Function, signature: Signature) -> Function:
    """`(*inputs, *shadows, *seeds) -> cotangents`, for a call that is known to have succeeded."""
    sweeps = sweeps_of(function, signature)
    sweeps.forward.results = []
    result = Function(f"{function.name}_pullback", fuse(sweeps, frugal=True))
    verify_if_asked(result)
    return result


def with_tangents(function: Function, signature: Signature) -> Function:
    function = optimised(function)
    body, code = function.body, compiler()
    inputs: list[Value] = [body.params[k] for k in (*signature.shadowed, *signature.numbers)]
    code.derived = True
    transform = Tangents(code, body, inputs, 1)
    body.params += transform.define(inputs)
    transform.transform(body)
    with code.inside(body):
        body.results += [transform.of(body.results[k], transform.directions[0]) for k in signature.seeded]
    body.ops.insert(0, Op(primitives.silence, [], []))
    return optimised(replace(function, name=f"{function.name}_tangent"))
