"""Whatever happens to the cache or to a compilation, the answer is right and the next run works."""

import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numba.core.compiler
import pytest

import ssagrad
from ssagrad.derived import forget_compiled_code
from ssagrad.native import cache
from tests.native.tiers import native_as_a_whole

SLOPE = 5 * 1.5**4
SCRIPT = """
import os, signal, sys
import ssagrad
from tests.native.test_cache import power
if sys.argv[1:]:
    os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
print(ssagrad.grad(power, backend="native")(1.5, 5))
"""


def power(x, n):
    y = 1.0
    for _ in range(n):
        y *= x
    return y


def compilations():
    """How many kernels Numba compiles for a first call, which must be native and right."""
    forget_compiled_code()
    with mock.patch.object(numba.core.compiler, "compile_extra", wraps=numba.core.compiler.compile_extra) as compiler:
        with native_as_a_whole():
            assert ssagrad.grad(power, backend="native")(1.5, 5) == SLOPE
    return sum("kernel" in call.args[2].__name__ for call in compiler.call_args_list)


def start(*args):
    root = Path(__file__).parents[2]
    return subprocess.Popen([sys.executable, "-c", SCRIPT, *args], stdout=subprocess.PIPE, text=True, cwd=root)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SSAGRAD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def filled(folder):
    assert compilations() == 1
    return folder


def flip_a_byte(data):
    position = data.find(b"\x7fELF") + 70 if b"\x7fELF" in data else len(data) // 2
    return data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :]


def test_a_kernel_is_compiled_once_and_the_cache_can_move(filled, monkeypatch):
    assert compilations() == 0
    monkeypatch.setenv("SSAGRAD_CACHE", shutil.move(filled, f"{filled} moved"))
    assert compilations() == 0


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi", "kernel.py"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], flip_a_byte, None])
def test_damage_is_repaired(filled, pattern, damage):
    [file] = filled.rglob(pattern)
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert compilations() == 1
    assert compilations() == 0


@pytest.mark.parametrize(
    ("name", "value"), [("numba.__version__", "0.0"), ("numba.core.codegen.JITCPUCodegen.magic_tuple", lambda _: ())]
)
def test_code_from_another_version_or_processor_is_not_used(filled, monkeypatch, name, value):
    monkeypatch.setattr(name, value)
    assert compilations() == 1


@pytest.mark.parametrize("error", [PermissionError(13, "read-only"), OSError(28, "no space left")])
@pytest.mark.parametrize("call", ["os.makedirs", "tempfile.mkdtemp", "pathlib.Path.write_text", "os.replace"])
def test_a_cache_that_cannot_be_written(folder, error, call):
    with mock.patch(call, side_effect=error):
        assert compilations() >= 1
    compilations()
    assert compilations() == 0


@pytest.mark.skipif(os.name != "posix", reason="it relies on POSIX permissions")
def test_code_is_private_and_never_loaded_from_a_shared_place(filled):
    assert filled.stat().st_mode & 0o077 == 0
    for exposed in (filled, filled.parent):
        mode = exposed.stat().st_mode
        exposed.chmod(0o777)
        assert compilations() == 1
        exposed.chmod(mode)
    assert compilations() == 0


def test_the_cache_is_bounded(filled, monkeypatch):
    [old] = filled.iterdir()
    monkeypatch.setattr(cache, "MOST_BYTES", 1000)
    ssagrad.grad(lambda x, n: math.sin(power(x, n)), backend="native")(1.5, 5)
    assert not old.exists() and len(list(filled.iterdir())) == 1


def test_eight_threads_compile_one_function(folder):
    forget_compiled_code()
    barrier = threading.Barrier(8)

    def slope(_):
        barrier.wait()
        return ssagrad.grad(power, backend="native")(1.5, 5)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(slope, range(8))) == [SLOPE] * 8


def test_eight_processes_compile_one_function(folder):
    assert [float(process.communicate()[0]) for process in [start() for _ in range(8)]] == [SLOPE] * 8
    assert compilations() == 0


def test_a_kill_while_writing(folder):
    assert start("kill").wait() == -signal.SIGKILL
    compilations()
    assert compilations() == 0


@pytest.mark.parametrize(
    "during", ["ssagrad.autodiff.sweeps.store", "ssagrad.native.kernel.Splitter", "numba.core.lowering.BaseLower.lower"]
)
def test_ctrl_c_while_compiling(folder, during):
    forget_compiled_code()
    slope, limit = ssagrad.grad(power, backend="native"), sys.getrecursionlimit()
    with mock.patch(during, side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        slope(1.5, 5)
    assert slope(1.5, 5) == SLOPE and sys.getrecursionlimit() == limit
