"""The time of first calls, of exported modules, and of each way to call a derivative."""

import os
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np

import ssagrad
from benchmarks import jax_peer, workloads
from benchmarks.jitted import jitted_call
from benchmarks.timing import Table, best_seconds, first_call, require_agreement
from ssagrad.derived import forget_compiled_code


def exported(function, args, backend, folder):
    path = Path(folder, f"{function.__name__}_{backend}_grad.py")
    path.write_text(ssagrad.export(function, args, backend=backend), encoding="utf-8")
    sys.path.insert(0, folder)
    sys.modules.pop(path.stem, None)
    return getattr(__import__(path.stem), f"value_and_grad_{function.__name__}")


def first_seconds(function, args, backend):
    forget_compiled_code()
    return first_call(partial(ssagrad.value_and_grad(function, backend=backend), *args))[1]


def time_workloads(folder):
    columns = "JAX first s", "python first s", "native first s", "cached first s", "exported / in process"
    table = Table("First calls and exported native modules", "workload", "size", *columns)
    for workload, (make_args, *sizes) in {**workloads.LOOPS, **workloads.ARRAYS}.items():
        for size in sizes:
            args, versions = make_args(size), jax_peer.VERSIONS[workload.__name__]
            os.environ["SSAGRAD_CACHE"] = tempfile.mkdtemp(dir=folder)
            theirs = min(first_call(jitted_call(jax.value_and_grad(each), args))[1] for each in versions)
            firsts = [first_seconds(workload, args, backend) for backend in ("python", "native", "native")]
            ours = ssagrad.value_and_grad(workload, backend="native")
            written = exported(workload, args, "native", tempfile.mkdtemp(dir=folder))
            require_agreement(written(*args), ours(*args))
            ratio = np.divide(*best_seconds(partial(written, *args), partial(ours, *args)))
            table.add(workload.__name__, size, theirs, *firsts, ratio)
    for column in columns:
        table.summarise(column)


def product(x, y, z):
    return x[0] * y[0] * z[0]


def time_calls(folder):
    args, decorated = [np.ones(5) for _ in range(3)], ssagrad.differentiate(product, backend="native")
    ways = {
        "`@differentiate`": partial(decorated.value_and_grad, *args),
        "`value_and_grad(f)(x)` in a loop": lambda: ssagrad.value_and_grad(product, backend="native")(*args),
        "`pullback` and its call": lambda: ssagrad.pullback(product, *args)[1](1.0),
        "exported, python": partial(exported(product, args, "python", folder), *args),
        "exported, native": partial(exported(product, args, "native", folder), *args),
    }
    command = [sys.executable, "-m", "ssagrad", "compile", f"{workloads.__file__}:garch", "-o", f"{folder}/garch.py"]
    table = Table("A call with three arrays and almost no work", "way", "µs")
    for way, seconds in zip(ways, best_seconds(*ways.values())):
        table.add(way, 1e6 * seconds)
    seconds = first_call(partial(subprocess.run, [*command, "--args", "np.ones(3), np.ones(9)"], check=True))[1]
    assert runpy.run_path(command[-1])["grad_garch"]
    print(f"\n`ssagrad compile` takes {seconds:.2f} s for garch.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SSAGRAD_CACHE"] = ""
        time_calls(folder)  # which also gets the start-up of Numba out of the way
        first_call(jitted_call(jax.grad(jax.numpy.sin), [1.0]))
        time_workloads(folder)


if __name__ == "__main__":
    main()
