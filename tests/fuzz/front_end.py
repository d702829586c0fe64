"""Put the functions of existing modules through the front end, the twin transform and the code generator."""

import importlib
import inspect
import sys
import traceback
import warnings
from pathlib import Path

from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource, nested_codes
from ssagrad.ir.verifier import verify
from ssagrad.program import LiveProcedure, Program

PACKAGES = (
    "argparse ast asyncio calendar collections configparser contextlib csv dataclasses difflib email.message enum "
    "fractions functools heapq inspect json logging pathlib pickle pprint random statistics tarfile textwrap typing "
    "unittest zipfile numpy numpy.ma numpy.polynomial scipy.integrate scipy.interpolate scipy.linalg scipy.optimize "
    "scipy.signal scipy.sparse scipy.stats"
).split()


def all_modules():
    """The modules of `PACKAGES`, with everything that importing those brings in from the same packages."""
    for name in PACKAGES:
        importlib.import_module(name)
    roots = {name.partition(".")[0] for name in PACKAGES}
    loaded = [(name, module) for name, module in sys.modules.items() if name.partition(".")[0] in roots]
    return sorted(name for name, module in loaded if (getattr(module, "__file__", None) or "").endswith(".py"))


def function_codes(module):
    with warnings.catch_warnings(action="ignore"):
        top = compile(Path(module.__file__).read_bytes(), module.__file__, "exec", dont_inherit=True)
    return [code for _, code in nested_codes(top) if code.co_flags & inspect.CO_OPTIMIZED]


def generate_code(procedure):
    verify(procedure.function)
    assert callable(procedure.untyped())
    for loop in procedure.loops:
        generate_code(loop)


def crashes(name, tally):
    """A report for each function of a module that neither compiles nor is declined."""
    module = importlib.import_module(name)
    for code in function_codes(module):
        try:
            generate_code(LiveProcedure(Program(), lower(code, vars(module)), name))
            tally["compiled"] += 1
        except NoSource:
            tally["declined"] += 1
        except Exception:
            tally["failed"] += 1
            yield f"{code.co_filename}:{code.co_firstlineno} {code.co_qualname}\n{traceback.format_exc(limit=-2)}"
