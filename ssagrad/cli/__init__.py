"""The `ssagrad` command."""

import contextlib
import io
import os
import sys
from collections.abc import Sequence

from ssagrad.cli.errors import describe_error
from ssagrad.cli.options import make_parser


def main(argv: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(argv)
    options.is_terminal = sys.stdout.isatty()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.dont_write_bytecode = True  # nothing but the output is written among the user's files
    try:
        with contextlib.redirect_stdout(sys.stderr):  # what the user's code prints is not part of the output
            output = options.run(options)
        print(output, end="", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 141
    except KeyboardInterrupt:
        return 130
    except (Exception, SystemExit) as error:
        if options.traceback:
            raise
        print(f"ssagrad: {describe_error(error)}", file=sys.stderr)
        return 1
    return 0
