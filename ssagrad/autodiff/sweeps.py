"""The forward and reverse sweeps of a region, put together as one piece of code or as a pair of functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ssagrad.analysis.aliases import Aliases
from ssagrad.autodiff.linear import derivative_phis
from ssagrad.autodiff.reverse import Reversal
from ssagrad.ir.builder import substitute
from ssagrad.ir.nodes import Form, Op, Operand, Region, Value
from ssagrad.ir.types import TAPE, Array
from ssagrad.optimize.cleanup import optimise, prune
from ssagrad.optimize.simplify import simplify
from ssagrad.optimize.storage import Mirror, close_over, store
from ssagrad.runtime import intrinsics, primitives


@dataclass
class Sweeps:
    forward: Region  # (*params, *shadows) -> the original results
    reverse: Region  # (*seeds) -> the cotangents of those inputs that have no given shadow
    shadowed: list[Value]  # the parameters whose shadows are given
    tapes: list[Value]
    mirrors: list[Mirror]
    shadows_in_forward: bool  # so that the reverse sweep uses them up


def make_sweeps(
    code: Any, region: Region, inputs: Sequence[Value], outputs: Sequence[int], given_shadows: bool = False
) -> Sweeps:
    """Reverse `region`, in place, from its results at `outputs` to `inputs`.

    With `given_shadows`, the caller owns the shadows of array parameters and may write to the arrays later.
    """
    close_over(region)
    optimise(region)
    derived, code.derived, loc = code.derived, True, code.loc
    reversal = Reversal(code, region, inputs, region.params if given_shadows else ())
    arrays = [param for param in region.params if param in reversal.active and isinstance(param.type, Array)]
    shadowed = arrays if given_shadows else []
    shadows = derivative_phis(shadowed)
    reversal.shadows.update(zip(shadowed, shadows))
    reversal.buffered -= set(region.free())
    reversal.forward(region, given=region.free())
    region.params += shadows
    seeds = derivative_phis(region.results[k] for k in outputs)
    wanted = [value for value in inputs if value not in shadowed]

    def cotangents() -> list[Operand]:
        return [reversal.shadows.get(value) or reversal.take_all(value, region) for value in wanted]

    reverse = reversal.reverse(region, seeds, zip([region.results[k] for k in outputs], seeds), cotangents)
    code.derived, code.loc = derived, loc
    tapes = [Value("tape", TAPE), *reversal.tapes.values()]
    return Sweeps(region, reverse, shadowed, tapes, reversal.mirrored, reversal.shadows_in_forward)


def new_tapes(sweeps: Sweeps) -> list[Op]:
    return [Op(intrinsics.make_list, [], [tape], derived=True) for tape in sweeps.tapes]


def fuse(sweeps: Sweeps, frugal: bool, seeds: Sequence[Operand] | None = None) -> Region:
    """One region, `(*params, *shadows, *seeds) -> (*results, *cotangents)`. Seeds that are known are not parameters."""
    forward, reverse = sweeps.forward, sweeps.reverse
    if seeds is not None:
        substitute(reverse, dict(zip(reverse.params, seeds)))
    ops = [*forward.ops, Op(primitives.silence, [], [], derived=True), *reverse.ops]
    whole = Region(forward.params + (reverse.params if seeds is None else []), ops, forward.results + reverse.results)
    outside = [*whole.params, *forward.free()]
    simplify(whole)
    prune(whole, outside)
    store(whole, sweeps.mirrors, sweeps.tapes[0], frugal)
    whole.ops[:0] = new_tapes(sweeps)
    optimise(whole)
    return whole


def inline_pullback(
    code: Any, region: Region, args: Sequence[Operand], seeds: Sequence[Operand], frugal: bool = False
) -> tuple[list[Operand], list[Operand]]:
    """Append a call of `region` and of its pullback from its first results. Gives the results and the cotangents."""
    count = len(region.results)
    whole = fuse(make_sweeps(code, region, list(region.params), range(len(seeds))), frugal, seeds)
    results = splice(code, whole, args)
    return results[:count], results[count:]


def splice(code: Any, region: Region, args: Sequence[Operand]) -> list[Operand]:
    substitute(region, dict(zip(region.params, args)))
    code.region.ops += region.ops
    return region.results


def separate(sweeps: Sweeps) -> tuple[Region, Region, set[Operand]]:
    """The sweeps as two regions with the tape as their first parameter.

    The third result holds the parameters and results whose memory the tape may refer to.
    """
    forward, reverse = sweeps.forward, sweeps.reverse
    # As two regions of one operation, they can be cleaned up together without sharing any code.
    both = Op(Form.TRY, [], [], [forward, reverse])
    sinks = [Op(intrinsics.external, list(region.results), []) for region in (forward, reverse)]
    params = [*forward.params, *reverse.params]
    for region, sink in zip((forward, reverse), sinks):
        region.ops.append(sink)
        region.results = []
    whole = Region([], [both])
    simplify(whole)
    prune(whole, params)
    store(whole, [*sweeps.mirrors, Mirror(forward, reverse)], sweeps.tapes[0], False, params)
    prune(whole, params)
    aliases = Aliases(whole)
    for region, sink in zip((forward, reverse), sinks):
        region.ops.remove(sink)
        region.results = sink.args
    kept = {
        value
        for value in (*forward.params, *forward.results)
        if isinstance(value.type, Array) and aliases.root(value) in aliases.passed
    }
    tape = Value("tape", TAPE)
    substitute(reverse, {sweeps.tapes[0]: tape})
    forward.params.insert(0, sweeps.tapes[0])
    reverse.params.insert(0, tape)
    reverse.ops[:0] = new_tapes(sweeps)[1:]
    return forward, reverse, kept
