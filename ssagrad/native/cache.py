"""Keep machine code on disk, in one folder for each kernel, named after a hash of its source.

The cache is only ever a shortcut: if it is off, unsafe, unwritable or damaged, the kernel is compiled anew.
"""

import functools
import hashlib
import inspect
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ssagrad.codegen.module import Module
from ssagrad.native import elementary, support

MOST_BYTES = 256 << 20
SERIAL = itertools.count()


def cache_folder() -> Path | None:
    """The cache, unless it is turned off or someone else could put code in it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ssagrad")
    folder = os.environ.get("SSAGRAD_CACHE", default)
    if not folder or os.environ.get("NUMBA_CACHE_DIR"):  # which would send the code to a place that is not checked
        return None
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.stat(folder)
    is_private = (
        os.name != "posix" or status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )
    return Path(folder) if is_private else None


@functools.cache
def support_source() -> str:
    return inspect.getsource(support) + inspect.getsource(elementary)


def trim(cache: Path) -> None:
    """Remove the kernels that have gone unused for longest, until the rest fit."""
    total = 0
    entries = [folder for folder in cache.iterdir() if folder.name.startswith("kernel_")]
    for folder in sorted(entries, key=os.path.getmtime, reverse=True):
        total += sum(file.stat().st_size for file in folder.rglob("*"))
        if total > MOST_BYTES:
            shutil.rmtree(folder, ignore_errors=True)


def store_source(cache: Path, folder: Path, text: str) -> None:
    """Numba files its machine code beside the source, and trusts it while that file stays as it is."""
    if not (folder / "kernel.py").exists():
        trim(cache)
        draft = Path(tempfile.mkdtemp(prefix="kernel_draft_", dir=cache))
        (draft / "kernel.py").write_text(text, encoding="utf-8")
        try:
            draft.rename(folder)
        except OSError:  # another process was first
            shutil.rmtree(draft)
    os.utime(folder)


def compiled(namespace: dict[str, Any], call: str, compile_kernel: str) -> Any:
    namespace[compile_kernel]()
    return namespace[call]


def load_kernel(write: Callable[[Module, bool], tuple[str, str]], title: str) -> Any:
    """Compile what `write(module, cached)` adds to a module, and give the first function that it names."""
    module, folder = Module(), None
    names = write(module, True)
    try:
        if cache := cache_folder():
            folder = cache / f"kernel_{hashlib.sha256((support_source() + module.text()).encode()).hexdigest()[:32]}"
            store_source(cache, folder, module.text())
            return compiled(module.load(title, str(folder / "kernel.py"), folder.name), *names)
    except Exception:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
    module = Module()
    names = write(module, False)
    return compiled(module.load(title, name=f"kernel_{next(SERIAL)}"), *names)
