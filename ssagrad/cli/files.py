"""Write an output file whole or not at all, and never over the user's own work."""

import os
import re
import secrets
import shutil
from pathlib import Path

from ssagrad.cli.errors import CommandError
from ssagrad.exporting.writer import HEADER

GENERATED = re.compile(rf"""\W*(doctype html>\W*|xml [^>]*>\W*)?{HEADER}""")


def signed(text: str, kind: str) -> str:
    """A dump with a first comment by which it is later known to be generated."""
    if kind in ("html", "svg"):
        declaration, rest = text.split("\n", 1)
        return f"{declaration}\n<!-- {HEADER} -->\n{rest}"
    return f"{'//' if kind == 'graph' else '#'} {HEADER}\n{text}"


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def require_replaceable(path: Path, source: Path, force: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise CommandError(f"{path} is not a regular file")
    if path.samefile(source):
        raise CommandError(f"{path} is the input; choose another output with -o")
    if not force and path.stat().st_size and not GENERATED.match(read(path)):
        raise CommandError(f"{path} was not written by ssagrad; choose another output with -o, or pass --force")


def write(path: Path, text: str) -> None:
    real = path.resolve()  # a link stays a link
    draft = real.with_name(f".ssagrad-{secrets.token_hex(6)}.tmp")
    try:
        try:
            with open(draft, "x", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
