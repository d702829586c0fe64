"""The grammar of the command line, and its help."""

import argparse
import importlib.metadata
from typing import Any

from ssagrad.cli.commands import DERIVATIVES, run_check, run_compile, run_inspect
from ssagrad.inspection.stages import STAGES

EXAMPLES = {
    "compile": [
        "compile model.py                       # every @differentiate function, to model_grad.py",
        'compile model.py:loss --wrt w,b --backend native --args "np.ones(3), 0.5"',
        "compile physics.model:energy --derive grad,hessian -o derivatives.py",
        "compile model.py --check               # fail if model_grad.py is out of date",
    ],
    "inspect": [
        "inspect model.py:loss --stage python",
        'inspect model.py:loss --stage report --args "np.ones(3), 0.5"',
        "inspect model.py:loss -o page.html     # the stages side by side",
    ],
    "check": ['check model.py:loss --args "np.ones(3), 0.5"'],
}


def parse_wrt(text: str) -> Any:
    """One name or position, or with a comma a tuple of them."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    if not words:
        raise argparse.ArgumentTypeError("expected names or positions of parameters, such as x,y")
    items = tuple(int(word) if word.removeprefix("-").isdecimal() else word for word in words)
    return items if "," in text else items[0]


def parse_derivatives(text: str) -> list[str]:
    kinds = list(dict.fromkeys(word.strip() for word in text.split(",")))
    for kind in kinds:
        if kind not in DERIVATIVES:
            raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(DERIVATIVES)}")
    return kinds


def version() -> str:
    try:
        return importlib.metadata.version("ssagrad")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


def help_with(description: str, examples: list[str]) -> dict[str, Any]:
    epilog = "\n".join(["examples:", *(f"  ssagrad {line}" for line in examples)])
    return {"description": description, "epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}


def make_parser() -> argparse.ArgumentParser:
    firsts = [lines[0] for lines in EXAMPLES.values()]
    parser = argparse.ArgumentParser("ssagrad", **help_with("Differentiate ordinary Python and NumPy.", firsts))
    parser.add_argument("--version", action="version", version=f"ssagrad {version()}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)

    def command(name: str, run: Any, summary: str, names: str) -> Any:
        own = commands.add_parser(name, help=summary, **help_with(f"{summary.capitalize()}.", EXAMPLES[name]))
        own.set_defaults(run=run)
        own.add_argument("target", help=f"file.py{names} or package.module{names}")
        meaning = "example arguments, in Python; np, math and the module's own names can be used"
        own.add_argument("--args", metavar="EXPR", required=name == "check", help=meaning)
        own.add_argument("--traceback", action="store_true", help="show where an error came from")
        if name != "check":
            own.add_argument("--wrt", type=parse_wrt, metavar="x,y", help="what to differentiate by (default: first)")
            own.add_argument("--force", action="store_true", help="overwrite a file that ssagrad did not write")
        return own

    own = command("compile", run_compile, "write derivatives as a module that stands alone", "[:name[,name]]")
    own.add_argument("-o", "--output", metavar="FILE", help="where to write (default: <module>_grad.py beside it)")
    own.add_argument("--backend", choices=["python", "native"], default="python", help="native code needs Numba")
    kinds = f"any of {','.join(DERIVATIVES)} (default: grad)"
    own.add_argument("--derive", type=parse_derivatives, default=["grad"], metavar="KINDS", help=kinds)
    own.add_argument("--check", action="store_true", help="write nothing, and fail if the output is out of date")
    own = command("inspect", run_inspect, "show a stage of the compilation", ":name")
    own.add_argument("--stage", choices=STAGES, metavar="STAGE", help=f"{', '.join(STAGES)} (default: ssa)")
    own.add_argument("-o", "--output", metavar="FILE", help="where to write; .html gives a page and .svg the graph")
    command("check", run_check, "compare the derivative with finite differences", ":name")
    return parser
