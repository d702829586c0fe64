"""Any failure of a command, in a few lines."""

import os
import traceback

from ssagrad.runtime.errors import Location, UnsupportedError
from ssagrad.runtime.origins import is_library_module, is_own_module


class CommandError(Exception):
    """A failure whose message says all that there is to say."""


def users_line(error: BaseException) -> str:
    """Where the user's code was when it raised."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module, file = frame.f_globals.get("__name__"), frame.f_code.co_filename
        if loc := frame.f_globals.get("SOURCE_LINES", {}).get(line):
            return f"{Location(*loc)}: "
        if not is_own_module(module) and not is_library_module(module) and not file.startswith("<"):
            return f"{os.path.basename(file)}:{line}: "
    return ""


def describe_error(error: BaseException) -> str:
    if isinstance(error, CommandError | UnsupportedError):
        text = str(error)
    elif isinstance(error, SyntaxError) and error.filename:
        text = f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    else:
        text = f"{users_line(error)}{type(error).__name__}: {error}"
    return "\n".join([text, *getattr(error, "__notes__", [])])
