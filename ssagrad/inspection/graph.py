"""The computation and its adjoint as Graphviz DOT."""

import shutil
import subprocess
from collections.abc import Iterator

from ssagrad import pipeline
from ssagrad.inspection.subject import Subject, explain
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Value, callees
from ssagrad.ir.printer import ARMS, Printer, describe

FORWARD, REVERSE = "#dbeafe", "#ffedd5"


def quoted(*lines: str) -> str:
    """A DOT string that shows its lines as they are."""
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in printable)
    return '"' + "\\n".join(escaped) + '"'


class Drawing:
    def __init__(self) -> None:
        self.printer, self.count, self.colour = Printer(()), 0, FORWARD
        self.nodes: dict[Operand, tuple[str, str]] = {}  # the node that makes each value, and its colour
        self.edges: list[tuple[Operand, str, str]] = []

    def fresh(self) -> str:
        self.count += 1
        return f"n{self.count}"

    def node(self, label: list[str], made: list[Value], used: list[Operand], options: str = "") -> str:
        name = self.fresh()
        self.nodes.update(dict.fromkeys(made, (name, self.colour)))
        self.edges += [(value, name, self.colour) for value in dict.fromkeys(used)]
        return f'{name} [label={quoted(*label)}, fillcolor="{self.colour}"{options}];'

    def variable(self, value: Value, sources: list[Operand]) -> str:
        return self.node([self.printer.use(value)], [value], sources, ", shape=ellipse")

    def cluster(self, title: str, lines: Iterator[str] | list[str]) -> list[str]:
        return [f"subgraph cluster_{self.fresh()} {{", *(f"  {x}" for x in (f"label={quoted(title)};", *lines)), "}"]

    def operation(self, op: Op) -> Iterator[str]:
        if not op.regions:
            target = f"{self.printer.uses(op.results)} = " if op.results else ""
            label = f"{target}{describe(op.prim)} {self.printer.uses(op.args, op.keywords)}"
            hint = f", tooltip={quoted(f'{op.loc}  {op.loc.text.strip()}')}" if op.loc else ""
            yield self.node([label], op.results, op.args, hint)
            return
        sources: dict[Value, list[Operand]] = {}
        for target_value, source in op.joins():
            sources.setdefault(target_value, []).append(source)
        heads = op.args[: op.prim is not Form.WHILE]
        for label, region in zip(ARMS.get(op.prim, ("",)), op.regions):
            params = [self.variable(param, sources.get(param, heads)) for param in region.params]
            title = f"{describe(op.prim)} {self.printer.uses(heads)} {label}".strip() + f"  ({op.loc})" * bool(op.loc)
            yield from self.cluster(title, [*params, *self.body(region)])
        for result in op.results:
            if op.is_loop:
                self.nodes[result] = self.nodes[op.carried[op.results.index(result)]]
            else:
                yield self.variable(result, [*sources.get(result, []), *heads])

    def body(self, region: Region) -> Iterator[str]:
        for op in region.ops:
            yield from self.operation(op)

    def function(self, function: Function) -> list[str]:
        region = function.body
        lines = [*(self.variable(param, []) for param in region.params), *self.body(region)]
        lines.append(self.node([f"return {self.printer.uses(region.results)}"], [], region.results, ", penwidth=2"))
        return self.cluster(function.name, lines)

    def edge_lines(self) -> Iterator[str]:
        """A dashed edge is a forward value that the pullback needs."""
        for value, target, colour in self.edges:
            if not isinstance(value, Const) and value in self.nodes:
                source, own = self.nodes[value]
                is_forward = own == colour and int(source[1:]) < int(target[1:])
                style = "" if is_forward else f" [constraint=false{', style=dashed' * (own != colour)}]"
                yield f"{source} -> {target}{style};"


def graph(subject: Subject) -> str:
    drawing, lines = Drawing(), []
    try:
        sweeps = subject.sweeps()
        parts = {FORWARD: Function(subject.name, sweeps.forward), REVERSE: Function("pullback", sweeps.reverse)}
    except pipeline.reasons_to_stay_untyped() as reason:
        parts = {FORWARD: subject.lowered}
        lines.append(f"label={quoted(f'The adjoint is recorded at run time: {explain(reason)}')};")
    drawn: set[Function] = set()
    for drawing.colour, root in parts.items():
        for function in (root, *callees(root.body)):
            lines += [] if function in drawn else drawing.function(function)
            drawn.add(function)
    style = [
        'graph [fontname="Helvetica", fontsize=11, color="#94a3b8", style=rounded, labeljust=l, ranksep=0.3];',
        'node [fontname="Courier", fontsize=10, shape=box, style="filled,rounded", color="#64748b", height=0.3];',
        'edge [color="#64748b", arrowsize=0.6];',
    ]
    statements = (f"  {line}" for line in (*style, *lines, *drawing.edge_lines()))
    return "\n".join([f"digraph {quoted(subject.name)} {{", *statements, "}", ""])


def draw(dot: str) -> str | None:
    """The graph as SVG, if Graphviz is installed."""
    program = shutil.which("dot")
    done = program and subprocess.run([program, "-Tsvg"], input=dot, capture_output=True, encoding="utf-8")
    return done.stdout if done and done.returncode == 0 else None
