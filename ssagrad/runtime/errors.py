"""Source positions, and the error that points at one."""

import os
import sys
from typing import Any, NamedTuple


class Location(NamedTuple):
    file: str
    line: int
    text: str
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"

    def excerpt(self) -> str:
        """The line, with carets under the part that is meant."""
        text = self.text.lstrip()
        carets = " " * (self.start - len(self.text) + len(text)) + "^" * (self.end - self.start)
        return f"    {text}\n    {carets}".rstrip()


class UnsupportedError(Exception):
    """A derivative that ssagrad cannot give. The message names the line, and says what to write instead."""


def refusal(chain: list[Location], problem: str, remedy: str) -> UnsupportedError:
    """The error for a problem at `chain[0]`, which the rest of the chain called."""
    lines = [f"{chain[0]}: {problem}", chain[0].excerpt()] if chain else [problem]
    lines += [f"  called from {loc}: {loc.text.strip()}" for loc in list(dict.fromkeys(chain))[1:]]
    return UnsupportedError("\n".join([*lines, remedy]))


def call_chain() -> list[Location]:
    """The user's lines that generated code is now running, innermost first."""
    chain: list[Location] = []
    frame: Any = sys._getframe()
    while frame is not None and len(chain) < 12:
        loc = frame.f_globals.get("SOURCE_LINES", {}).get(frame.f_lineno)
        if loc is not None:
            chain.append(Location(*loc))
        frame = frame.f_back
    return chain
