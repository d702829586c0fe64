"""The public `inspect`."""

from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.inspection.formula import formula
from ssagrad.inspection.graph import graph
from ssagrad.inspection.listings import LISTINGS, stage_lines
from ssagrad.inspection.report import report
from ssagrad.inspection.subject import Subject
from ssagrad.runtime.arguments import Wrt
from ssagrad.runtime.headroom import Headroom

STAGES = (*LISTINGS, "formula", "graph", "report")


def inspect(
    f: Callable[..., Any], args: Sequence[Any] | None = None, *, wrt: Wrt | None = None, stage: str = "ssa"
) -> str:
    """One stage of the compilation of the derivative of `f`, as text that a notebook highlights, typesets or draws.

    The stages are "ssa", "typed", "adjoint", "optimized", "python", "native", "formula", "graph" and "report". `args`
    are examples, which give the types; without them the types are guessed. `wrt` is by default 0, or what was given
    to `differentiate`. `f` is not called, except that the report on a function that cannot be typed as a whole runs
    it once on a copy of `args`.
    """
    from ssagrad.inspection.display import Dump  # only now, since Pygments is slow to import

    if stage not in STAGES:
        raise ValueError(f"stage must be one of {', '.join(STAGES)}, not {stage!r}")
    subject = Subject(f, args, wrt)
    with Headroom():
        subject.validate(with_examples=stage != "ssa")
        if stage == "formula":
            text, latex = formula(subject)
            return Dump.of(text, stage, latex)
        if stage in LISTINGS:
            return Dump.of("".join(f"{line}\n" for line, _ in stage_lines(subject, stage)), stage)
        return Dump.of(graph(subject) if stage == "graph" else report(subject), stage)
