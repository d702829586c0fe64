"""Value and gradient of each workload, beside the plain call and the fastest rewrite for jitted JAX."""

import functools
import os
import types

import autograd
import autograd.numpy
import jax
import numpy as np

import ssagrad
from benchmarks import chart, jax_peer, workloads
from benchmarks.jitted import jitted_call
from benchmarks.timing import Table, best_seconds, first_call, parser_for, require_agreement

GROUPS = {"loops": workloads.LOOPS, "arrays": workloads.ARRAYS}
WARM_UP_SECONDS = 3.0  # for "auto", which compiles only after repeated calls
TIMES = "plain µs", "JAX µs", "ssagrad µs", "JAX / ssagrad", "ssagrad / plain", "JAX first s", "ssagrad first s"


def measure(workload, args, backend):
    """The numbers that `TIMES` names."""
    ours = functools.partial(ssagrad.value_and_grad(workload, backend=backend), *args)
    peers = [jitted_call(jax.value_and_grad(version), args) for version in jax_peer.VERSIONS[workload.__name__]]
    results, firsts = zip(*map(first_call, [ours, *peers]))
    spent = firsts[0]
    while backend == "auto" and spent < WARM_UP_SECONDS:
        spent += first_call(ours)[1]
    for result in (ours(), *results[1:]):
        require_agreement(result, results[0])
    plain, own, *theirs = 1e6 * best_seconds(functools.partial(workload, *args), ours, *peers)
    return plain, min(theirs), own, min(theirs) / own, own / plain, firsts[1 + np.argmin(theirs)], firsts[0]


def autograd_cost(workload, args):
    """The cost in plain calls, with autograd's NumPy in place of both NumPy and `math`."""
    namespace = {"np": autograd.numpy, "math": autograd.numpy}
    for name, value in vars(workloads).items():
        if isinstance(value, types.FunctionType):
            namespace[name] = types.FunctionType(value.__code__, namespace)
    derived = functools.partial(autograd.value_and_grad(namespace[workload.__name__]), *args)
    try:
        derived()
    except (AttributeError, TypeError, ValueError):  # it can neither copy an array by its method nor write to one
        return "fails"
    return np.divide(*best_seconds(derived, functools.partial(workload, *args)))


def main():
    parser = parser_for(__doc__)
    names = [workload.__name__ for group in GROUPS.values() for workload in group]
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, *names], metavar="NAME", help="groups or workloads")
    parser.add_argument("--small", action="store_true", help="leave out the large sizes")
    parser.add_argument("--chart", metavar="FILE", help="also draw the ratios")
    options, rows = parser.parse_args(), []
    os.environ["SSAGRAD_CACHE"] = ""  # so that first calls include compiling
    for title, group in GROUPS.items():
        chosen = [each for each in group if not options.only or {title, each.__name__} & set(options.only)]
        if not chosen:
            continue
        table = Table(
            f"{title.capitalize()}, {options.backend} backend", "workload", "size", *TIMES, "autograd / plain"
        )
        for workload in chosen:
            make_args, small, large = group[workload]
            for size in [small] if options.small else [small, large]:
                args = make_args(size)
                taped = autograd_cost(workload, args) if size == small or title == "arrays" else "not run"
                table.add(workload.__name__, size, *measure(workload, args, options.backend), taped)
        table.summarise("JAX / ssagrad")
        table.summarise("ssagrad / plain")
        rows += table.rows
    if options.chart:
        chart.draw(rows, options.chart)


if __name__ == "__main__":
    main()
