"""Keep machine code on disk, in one folder for each kernel, named after a hash of its source.

The cache is only ever a shortcut: if it is off, unsafe, unwritable or damaged, the kernel is compiled anew.
"""

import contextlib
import functools
import hashlib
import inspect
import itertools
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target

from ssagrad.codegen.module import Module
from ssagrad.native import doubles, elementary, support, threads

MOST_BYTES = 256 << 20
SOURCE, SEAL = "kernel.py", "sha256"
SERIAL = itertools.count()


def is_private(folder: Path) -> bool:
    """Whether nobody else can write to the folder, or put another in its place."""
    for each in (folder, *folder.parents) if os.name == "posix" else ():
        status = each.stat()
        is_guarded = each != folder and status.st_mode & stat.S_ISVTX  # as /tmp is
        others = stat.S_IWOTH | stat.S_IWGRP * (each == folder or status.st_gid != os.getgid())
        if status.st_uid not in (0, os.getuid()) or status.st_mode & others and not is_guarded:
            return False
    return True


def cache_folder() -> Path | None:
    """The cache, unless it is turned off or someone else could put code in it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ssagrad")
    folder = os.environ.get("SSAGRAD_CACHE", default)
    is_diverted = any(getattr(numba.config, name, None) for name in ("CACHE_DIR", "CACHE_LOCATOR_CLASSES"))
    if not folder or is_diverted or os.environ.get("NUMBA_CACHE_DIR"):  # to a place that is not checked
        return None
    os.makedirs(folder, 0o700, exist_ok=True)
    return real if is_private(real := Path(folder).resolve()) else None


@functools.cache
def support_source() -> str:
    return "".join(map(inspect.getsource, (support, doubles, elementary, threads)))


def folder_name(text: str) -> str:
    machine = sys.version, numba.__version__, cpu_target.target_context.codegen().magic_tuple()
    return f"kernel_{hashlib.sha256(f'{machine}{support_source()}{text}'.encode()).hexdigest()[:32]}"


def digest_of(folder: Path) -> bytes:
    """Numba would run damaged machine code, so a folder is used only while its files are as they were sealed."""
    files = [folder / SOURCE, *sorted(folder.glob("__pycache__/*"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def is_sound(folder: Path) -> bool:
    try:
        return (folder / SEAL).read_bytes() == digest_of(folder)
    except OSError:
        return False


def trim(cache: Path) -> None:
    """Remove the kernels that have gone unused for longest, until the rest fit."""
    total = 0
    for folder in sorted(cache.glob("kernel_*"), key=os.path.getmtime, reverse=True):
        total += sum(file.stat().st_size for file in folder.rglob("*"))
        if total > MOST_BYTES:
            shutil.rmtree(folder, ignore_errors=True)


def through_cache(folder: Path, text: str, load: Callable[[Path], Any]) -> Any:
    """Numba files machine code beside its source. That happens in a draft, which takes its name only when whole."""
    if is_sound(folder):
        with contextlib.suppress(OSError):
            os.utime(folder)
        return load(folder / SOURCE)
    with contextlib.suppress(OSError):  # another process may be trimming too
        trim(folder.parent)
    draft = Path(tempfile.mkdtemp(prefix="kernel_draft_", dir=folder.parent))
    try:
        (draft / SOURCE).write_text(text, encoding="utf-8")
        os.utime(draft / SOURCE, (0, 0))  # Numba goes by this time, which a copy of the cache might round
        call = load(draft / SOURCE)
        with contextlib.suppress(OSError):
            (draft / SEAL).write_bytes(digest_of(draft))
            if not is_sound(folder):  # or another process was first
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
        return call
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def load_kernel(write: Callable[[Module, bool], tuple[str, str]], title: str) -> Any:
    """Compile what `write(module, cached)` adds to a module, and give the first function that it names."""

    def compiled(module: Module, names: tuple[str, str], file: Any, module_name: str) -> Any:
        namespace = module.load(title, str(file), module_name)
        namespace[names[1]]()
        return namespace[names[0]]

    with contextlib.suppress(OSError, RuntimeError):  # the second is Numba's, for a folder that it cannot write to
        if cache := cache_folder():
            names = write(module := Module(), True)
            name = folder_name(text := module.text())
            return through_cache(cache / name, text, lambda file: compiled(module, names, file, name))
    return compiled(module := Module(), write(module, False), "", f"kernel_{next(SERIAL)}")
