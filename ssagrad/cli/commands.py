"""What `compile`, `inspect` and `check` do. Each returns what is to be printed."""

import contextlib
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ssagrad import api, pipeline
from ssagrad.checking import check_grad
from ssagrad.cli import files
from ssagrad.cli.errors import CommandError
from ssagrad.cli.targets import Target
from ssagrad.derived import Tangent
from ssagrad.exporting.function import Request
from ssagrad.exporting.writer import export_module
from ssagrad.inspection.graph import draw
from ssagrad.inspection.report import missing_rules
from ssagrad.inspection.stages import inspect
from ssagrad.inspection.subject import Subject
from ssagrad.runtime.errors import UnsupportedError
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.structures import Layout, zero_like

DERIVATIVES = ("grad", "jvp", "jacobian", "hessian", "hvp")


def direction(example: Any) -> Any:
    layout = Layout(example)
    return layout.build([zero_like(leaf) for leaf in layout.leaves])


def request(subject: Subject, kind: str) -> Request:
    function, wrt = subject.function, subject.wrt
    if kind == "grad":
        return Request(subject.derived if subject.is_derived else function, subject.given, wrt=wrt)
    if kind in ("jacobian", "hessian"):
        return Request(getattr(api, kind)(function, wrt), subject.given)
    args = subject.examples.args if subject.given is None else subject.given
    positions = subject.plain_call(subject.examples)[2]
    if kind == "jvp":
        tangents = tuple(direction(arg) if k in positions else None for k, arg in enumerate(args))
        return Request(Tangent(function, "auto"), (tuple(args), tangents))
    if positions != (0,):
        raise CommandError("hvp is taken with respect to the first parameter, so --wrt cannot name another")
    return Request(api.hvp(function), (args[0], direction(args[0]), *args[1:]))


def calls_without_rules(subjects: list[Subject]) -> list[str]:
    lines = []
    for subject in subjects:
        try:
            subject.typed
        except pipeline.reasons_to_stay_untyped():
            with contextlib.suppress(Exception):  # whatever the function raises, exporting it reports
                lines += missing_rules(subject)
    return list(dict.fromkeys(lines))


def run_compile(options: Namespace) -> str:
    target = Target(options.target)
    subjects = [Subject(f, target.arguments(options.args, f), options.wrt) for f in target.functions()]
    output = Path(options.output or os.path.relpath(target.path.with_name(f"{target.path.stem}_grad.py")))
    if not options.check:
        files.require_replaceable(output, target.path, options.force)
    with Headroom():
        for subject in subjects:
            subject.validate()
        notes = calls_without_rules(subjects)
        try:
            exported = export_module([request(s, kind) for s in subjects for kind in options.derive], options.backend)
        except UnsupportedError as error:
            raise CommandError("\n".join([str(error), *notes])) from error
    if options.check:
        if not output.is_file() or files.read(output) != exported.text:
            state = "is out of date" if output.exists() else "does not exist"
            raise CommandError(f"{output} {state}; run the same command without --check")
        return f"{output} is up to date\n"
    files.write(output, exported.text)
    if exported.imports:
        notes.append(f"{output} imports {', '.join(exported.imports)}, for what cannot be written out.")
    print(*notes, sep="\n", end="\n" * bool(notes), file=sys.stderr)
    return f"wrote {output}\n"


def run_inspect(options: Namespace) -> str:
    target = Target(options.target)
    function, output = target.function(), options.output and Path(options.output)
    args, kind = target.arguments(options.args, function), output and output.suffix.lower()[1:]
    if not output:
        dump: Any = inspect(function, args, wrt=options.wrt, stage=options.stage or "ssa")
        return dump.coloured() if options.is_terminal and not os.environ.get("NO_COLOR") else dump
    files.require_replaceable(output, target.path, options.force)
    if kind in ("html", "htm"):
        from ssagrad.inspection.page import page  # only now, since Pygments is slow to import

        with Headroom():
            text = page(Subject(function, args, options.wrt), "native" if options.stage == "native" else "python")
        kind = "html"
    elif kind == "svg":
        if options.stage not in (None, "graph"):
            raise CommandError(f"only the stage `graph` can be drawn, not `{options.stage}`")
        text = draw(inspect(function, args, wrt=options.wrt, stage="graph")) or ""
        if not text:
            raise CommandError("drawing needs Graphviz's `dot`; install it, or write the DOT text with --stage graph")
    else:
        kind = options.stage or "ssa"
        text = inspect(function, args, wrt=options.wrt, stage=kind)
    files.write(output, files.signed(text, kind))
    return f"wrote {output}\n"


def run_check(options: Namespace) -> str:
    target, lines = Target(options.target), []
    for function in target.functions():
        name = getattr(function, "__name__", type(function).__name__)
        try:
            check_grad(function, *target.arguments(options.args, function) or ())
        except AssertionError as error:
            raise CommandError(str(error) or f"an assertion in `{name}` failed") from error
        lines.append(f"The derivative of `{name}` agrees with central differences in every entry.\n")
    return "".join(lines)
