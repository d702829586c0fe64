"""One self-contained web page with the stages side by side, linked by the user's lines."""

import html
import linecache
import os

from pygments import highlight
from pygments.formatters import HtmlFormatter

from ssagrad.codegen import syntax
from ssagrad.frontend.source import parse_file
from ssagrad.inspection.display import lexer_for
from ssagrad.inspection.listings import Lines, stage_lines
from ssagrad.inspection.subject import Subject
from ssagrad.runtime.errors import Location

STYLE = """
body { margin: 0; height: 100vh; display: flex; flex-direction: column; font: 14px system-ui, sans-serif; }
body { color: #0f172a; background: white; }
header { padding: 10px 14px; border-bottom: 1px solid #cbd5e1; color: #475569; }
h1 { display: inline; margin-right: 12px; font-size: 18px; color: #0f172a; }
main { flex: 1; display: flex; min-height: 0; overflow-x: auto; }
section { flex: 1; min-width: 280px; display: flex; flex-direction: column; border-right: 1px solid #cbd5e1; }
h2 { margin: 0; padding: 6px 14px; font-size: 13px; background: #f1f5f9; }
.pane { flex: 1; overflow: auto; position: relative; }
.code { width: max-content; min-width: 100%; padding: 8px 0; font: 12px/1.5 ui-monospace, monospace; }
.code div { padding: 0 14px; min-height: 1.5em; white-space: pre; }
.code [data-number]::before { content: attr(data-number); display: inline-block; width: 4ch; color: #64748b; }
.code .lit { background: #fef08a; }
"""
SCRIPT = """
function light(event) {
  const line = event.target.closest("[data-from]");
  if (!line) return;
  document.querySelectorAll(".lit").forEach(each => each.classList.remove("lit"));
  for (const pane of document.querySelectorAll(".pane")) {
    const same = [...pane.querySelectorAll(`[data-from="${line.dataset.from}"]`)];
    same.forEach(each => each.classList.add("lit"));
    const inView = each => each.offsetTop + 18 > pane.scrollTop && each.offsetTop < pane.scrollTop + pane.clientHeight;
    if (same.length && !same.some(inView)) pane.scrollTop = same[0].offsetTop - pane.clientHeight / 3;
  }
}
document.addEventListener("mouseover", light);
document.addEventListener("focusin", light);
"""


def source_lines(locations: list[Location]) -> Lines:
    """The whole of each function that holds one of `locations`."""
    lines: Lines = []
    for file in dict.fromkeys(loc.file for loc in locations):
        source = parse_file(file, "".join(linecache.getlines(file)))
        wanted = {loc.line for loc in locations if loc.file == file}
        scopes = (range(first, node.end_lineno + 1) for (_, first), nodes in source.scopes.items() for node in nodes)
        spans = sorted(scopes, key=len)
        shown = {number for line in wanted for number in next((span for span in spans if line in span), ())}
        lines.append((syntax.comment(os.path.basename(file)), None))
        for number in sorted(shown):
            text = source.lines[number - 1]
            lines += [("", None)] * (number - 1 not in shown) + [(text, Location(file, number, text))]
    return lines


def pane(title: str, stage: str, lines: Lines, keys: dict[tuple, int], numbered: bool = False) -> str:
    rows, lexer, formatter = [], lexer_for(stage), HtmlFormatter(nowrap=True)
    for text, loc in lines:
        marks = f' data-from="{keys.setdefault(loc[:2], len(keys))}"' if loc else ""
        marks += f' data-number="{loc.line}" tabindex="0"' if loc and numbered else ""
        rows.append(f"<div{marks}>{highlight(text, lexer, formatter).rstrip()}</div>")
    return f'<section><h2>{title}</h2><div class="pane"><div class="code">{"".join(rows)}</div></div></section>'


def page(subject: Subject, generated: str = "python") -> str:
    """`generated` is the stage in the last column."""
    subject.validate()
    stages = {"SSA": "ssa", "Adjoint": "adjoint", f"Generated ({generated})": generated}
    listings = {title: stage_lines(subject, stage) for title, stage in stages.items()}
    locations = [subject.lowered.loc, *(loc for lines in listings.values() for _, loc in lines)]
    keys: dict[tuple, int] = {}
    panes = [pane("Source", "python", source_lines([loc for loc in locations if loc]), keys, numbered=True)]
    panes += [pane(title, stages[title], lines, keys) for title, lines in listings.items()]
    name, colours = html.escape(subject.name), "\n".join(HtmlFormatter().get_token_style_defs(".code"))
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{name}: ssagrad</title>\n'
        f"<style>{STYLE}{colours}</style></head>\n"
        f"<body><header><h1>{name}</h1>Point at a line to light up what came from it.</header>\n"
        f"<main>{''.join(panes)}</main>\n<script>{SCRIPT}</script></body></html>\n"
    )
