"""Write derivatives as a module that stands without ssagrad."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ssagrad.codegen import syntax
from ssagrad.codegen.module import Module
from ssagrad.derived import Derived
from ssagrad.exporting.function import FunctionExporter, Request
from ssagrad.exporting.linker import CannotLink, Linker, NeedsImport
from ssagrad.exporting.untyped import ALWAYS, Reach, UntypedProgram, codes_of
from ssagrad.runtime import drivers
from ssagrad.runtime.arguments import Wrt
from ssagrad.runtime.errors import refusal
from ssagrad.runtime.headroom import Headroom

HEADER = "Written by ssagrad"  # how a generated module is recognised


@dataclass
class Exported:
    text: str
    imports: list[str]  # the user's modules that it needs


def attempt_export(
    requests: Sequence[Request], backend: str, user_modules: list[str] | None, found: dict[str, None]
) -> Exported:
    """Write the module, importing at most `user_modules`. The user's modules that it meets are noted in `found`."""
    module = Module()
    linker = Linker(module, user_modules)
    exporters = [FunctionExporter(linker, request, backend) for request in requests]
    for exporter in exporters:
        found[getattr(exporter.original, "__module__", "")] = None
        module.namer.taken.update(exporter.signature.parameters)
    for exporter in exporters:
        exporter.write()
    module.prepend(linker.flush())
    if untyped := [exporter for exporter in exporters if exporter.untyped]:
        write_untyped(linker, untyped, found)
    checks = linker.import_checks()
    for statement in [*linker.flush(), *checks]:
        module.define(statement, [])
    files = dict.fromkeys(
        os.path.basename(site.file) for exporter in exporters for site in drivers.definition_site(exporter.original)
    )
    docstring = syntax.docstring(f"{HEADER} from {', '.join(files) or 'a function'}. Do not edit it; write it again.")
    imports = "\n".join(module.import_lines())
    module.prepend([docstring, imports] if imports else [docstring])
    if untyped:
        module.define(f"SOURCE_LINES = {module.positions()!r}", [])
    return Exported(module.text().lstrip("\n"), list(linker.imported))


def write_untyped(linker: Linker, exporters: Sequence[FunctionExporter], found: dict[str, None]) -> None:
    """Add the untyped versions of some functions, and one program for all that they can reach."""
    reach, needed = Reach(), [each for exporter in exporters for each in exporter.needed]
    reach.add(
        *(exporter.derived.function for exporter in exporters),
        *(tuple(exporter.examples.values()) for exporter in exporters),
        *ALWAYS,
    )
    known = {id(code) for function in reach.functions.values() for code in codes_of(function).values()}
    reach.add(*(each for each in needed if id(getattr(each, "__code__", None)) not in known))
    found.update(reach.modules)
    if linker.user_modules is None and any(holds_users_code(exporter.examples) for exporter in exporters):
        raise NeedsImport("an argument holds the user's objects")
    program = UntypedProgram(linker, reach, needed)
    for exporter in exporters:
        exporter.write_untyped(program.name)
    for statement in [*linker.flush(), *program.statements]:
        linker.module.define(statement, [])


def holds_users_code(value: Any) -> bool:
    reach = Reach()
    reach.add(value)
    return bool(reach.modules)


def export_module(requests: Sequence[Request], backend: str = "python") -> Exported:
    if backend not in ("python", "native"):
        raise ValueError(f"the backend of an exported module must be 'python' or 'native', not {backend!r}")
    found: dict[str, None] = {}
    try:
        with Headroom():
            try:
                return attempt_export(requests, backend, None, found)
            except NeedsImport:
                importable = [
                    name for name in found if name != "__main__" and getattr(sys.modules.get(name), "__file__", None)
                ]
                return attempt_export(requests, backend, importable, found)
    except CannotLink as error:
        function = requests[0].function
        site = drivers.definition_site(function.innermost() if isinstance(function, Derived) else function)
        raise refusal(
            site,
            f"This cannot be exported: {error}.",
            "Define it at the top of a module that can be imported, or use it through ssagrad.",
        ) from None


def export(
    f: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: dict[str, Any] | None = None,
    *,
    wrt: Wrt = 0,
    backend: str = "python",
) -> str:
    """The text of a module that defines `grad_<name>` and `value_and_grad_<name>`, and never imports ssagrad.

    `args` and `kwargs` are examples, which give the types. If `f` is itself a derivative, the module defines that.
    """
    return export_module([Request(f, args, kwargs, wrt)], backend).text
