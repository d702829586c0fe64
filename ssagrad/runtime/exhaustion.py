"""Say which loop's tape has used up the memory."""

import linecache
import traceback
from types import FrameType

import numpy as np

from ssagrad.runtime.errors import Location


class TapeTooLong(MemoryError):
    def __init__(self, loop: Location) -> None:
        super().__init__(
            f"{loop}: Memory ran out while the trips of this loop were being stored for the derivative.\n"
            f"    {loop.text.strip()}\n"
            "Write it as `for ... in ssagrad.checkpointed(range(...))`, which recomputes them instead."
        )


def outermost_loop(frame: FrameType, line: int) -> Location | None:
    """The user's loop around a line of generated code."""
    lines, loop = linecache.getlines(frame.f_code.co_filename), None
    margin = float("inf")
    for number in range(min(line, len(lines)), frame.f_code.co_firstlineno, -1):
        code = lines[number - 1].lstrip()
        if code and (indent := len(lines[number - 1]) - len(code)) < margin:
            margin = indent
            if code.startswith(("for ", "while ")):
                loop = frame.f_globals.get("SOURCE_LINES", {}).get(number, loop)
    return loop


def explained(error: MemoryError) -> MemoryError:
    """`error` itself if no loop was running, or if it asked for more than there is even without the tape."""
    loops = [outermost_loop(*place) for place in traceback.walk_tb(error.__traceback__)]
    traceback.clear_frames(error.__traceback__)
    if isinstance(error, TapeTooLong) or not any(loops):
        return error
    try:
        np.empty(getattr(error, "shape", 0), getattr(error, "dtype", float))
    except MemoryError:
        return error
    return TapeTooLong(next(filter(None, loops)))
