"""For each loop and call: how it runs and why, and what its tape stores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ssagrad import pipeline
from ssagrad.analysis.effects import all_ops
from ssagrad.checkpointing import CheckpointedLoop
from ssagrad.inspection.calls import call_sites, calls_without_rules, has_custom_rule
from ssagrad.inspection.listings import build_kernel
from ssagrad.inspection.subject import Subject, explain
from ssagrad.inspection.trial import Trial, Watched
from ssagrad.ir.nodes import Form, Function, Op, Region, callees
from ssagrad.ir.printer import describe
from ssagrad.kernels import Meter
from ssagrad.recomputation import PairKernel
from ssagrad.runtime import intrinsics
from ssagrad.runtime.errors import Location

UNTYPED_TAPE = "tape: a pullback for each operation on active values"


def pushes(region: Region) -> Iterator[Op]:
    """The pushes that one pass through a region can make, apart from those of its loops."""
    for op in region.ops:
        if op.prim is intrinsics.push:
            yield op
        elif op.prim is Form.IF:
            yield from (push for inner in op.regions for push in pushes(inner))


def tape_of(regions: Sequence[Region], makers: dict[Any, Op], unit: str) -> str:
    def name(value: Any) -> str:
        op = makers.get(value)
        if getattr(value, "name", "") or op is None:
            return getattr(value, "name", "") or "a temporary"
        if op.loc is None:
            return f"a result of {describe(op.prim)}"
        return f"{'a value for ' * op.derived}`{op.loc.text[op.loc.start : op.loc.end].strip()}`"

    saved = [f"{name(value)}: {value.type}" for region in regions for op in pushes(region) for value in op.args[2:]]
    return f"tape, for each {unit}: {', '.join(saved)}" if saved else "tape: nothing"


class Report:
    def __init__(self) -> None:
        self.findings: dict[Location, list[str]] = {}

    def add(self, loc: Location | None, *facts: str) -> None:
        if loc is not None:
            known = self.findings.setdefault(loc._replace(start=0, end=0), [])
            known += [fact for fact in facts if fact not in known]

    def add_typed(self, frugal: Function, generous: Function, inputs: Sequence[Any] | None, kernel: Any) -> str:
        """Describe the loops and recursions of typed code, and tell how it runs as a whole."""
        function, how = frugal, "native"
        if isinstance(kernel, Exception):
            function, how, meter = generous, f"Python, not native: {explain(kernel)}", Meter(frugal, "native", False)
            meter.obstacle = kernel
            if inputs is not None and meter.gains_from_splitting(inputs):
                how += "; the loops that are clear of that go native one by one"
        else:
            for site in kernel.sites:
                self.add(site.op.loc, f"`{site.name}`: called in Python from native code")
        ops = list(all_ops(function.body))
        makers, repeated = {result: op for op in ops for result in op.results}, defaultdict(list)
        for op in ops:
            if op.is_loop:
                repeated[op.loc, "loop", "trip"].append(op.regions[0])
        for callee in callees(function.body):
            repeated[callee.loc, "recursion", "call"].append(callee.body)
        for (loc, kind, unit), bodies in repeated.items():
            self.add(loc, f"{kind}: {how}", tape_of(bodies, makers, unit))
        return how

    def add_procedure(self, procedure: Watched) -> None:
        function, kind = procedure.function, "loop" if procedure.is_loop else "function"
        outcome = procedure.outcomes[0] if procedure.outcomes else None
        if isinstance(outcome, PairKernel):
            both = pipeline.recomputing_pullback(outcome.function, outcome.signature)
            kernel = build_kernel(outcome.function, procedure.inputs)
            if not any(op.is_loop or isinstance(op.prim, Function) for op in all_ops(outcome.function.body)):
                kernel = Exception("it has no loop to gain from")
            self.add(function.loc, f"{kind}: {self.add_typed(both, outcome.sweeps[0], procedure.inputs, kernel)}")
        elif isinstance(outcome, CheckpointedLoop):
            self.add(function.loc, "loop: checkpointed", "tape: snapshots, from which each stretch is run again")
        elif isinstance(outcome, Exception):
            self.add(function.loc, f"{kind}: untyped Python: {explain(outcome)}", UNTYPED_TAPE)
        else:
            self.add(function.loc, f"{kind}: not typed in this run")

    def add_calls(self, function: Any, procedures: Sequence[Watched] = ()) -> None:
        separate = {each.function for each in procedures}
        for site in call_sites(function):
            if has_custom_rule(site.callee):
                self.add(site.loc, f"call of `{describe(site.callee)}`: Python, through its rule")
            elif site.body:
                how = f"see {site.body.loc}" if site.body in separate else "inlined wherever typed code reaches it"
                self.add(site.loc, f"call of `{site.body.name}`: {how}")

    def lines(self) -> Iterator[str]:
        for loc, facts in sorted(self.findings.items()):
            yield from ("", f"{loc}  {loc.text.strip()}", *(f"    {fact}" for fact in facts))


def missing_rules(subject: Subject, trial: Trial | None = None) -> list[str]:
    """All the calls that have no rule. With example arguments the function runs; without, its names are looked up."""
    if subject.given is None:
        found = calls_without_rules(subject.function)
    else:
        found = list((trial or Trial(subject)).without_rules)
    lines = [f"  {loc}: {problem}" for loc, problem in sorted(found)]
    return ["Calls without a rule, which are refused if the result depends on them:", *lines] if lines else []


def report(subject: Subject) -> str:
    findings, ending = Report(), []
    try:
        frugal, inputs = subject.optimised(frugal=True)
    except pipeline.reasons_to_stay_untyped() as reason:
        how, trial = f"untyped Python: {explain(reason)}", None if subject.given is None else Trial(subject)
        for procedure in trial.watched() if trial else ():
            findings.add_procedure(procedure)
        if trial is None:
            ending = ["Give example arguments to see how its loops and calls run."]
        else:
            findings.add_calls(subject.function, trial.watched())
            ending = [f"The run was refused: {trial.refusal}"] if trial.refusal else []
        ending += missing_rules(subject, trial)
    else:
        how = findings.add_typed(frugal, subject.optimised()[0], inputs, build_kernel(frugal, inputs))
        findings.add_calls(subject.function)
    return "\n".join([f"{subject.name}: {how}", *findings.lines(), *[""] * bool(ending), *ending, ""])
