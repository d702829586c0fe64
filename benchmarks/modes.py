"""`jvp` and `hvp` against the gradient, and `jacobian` and `hessian` against jitted JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import ssagrad
from benchmarks.jitted import jitted_call
from benchmarks.timing import Table, best_seconds, parser_for, require_agreement
from benchmarks.workloads import LOOPS, normal


def relax(x, steps):
    """A chain of coupled pendulums in syrup."""
    u = x.copy()
    for _ in range(steps):
        u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2] - np.sin(u[1:-1]))
    return u


def relax_in_jax(x, steps):
    def step(u, _):
        return u + jnp.pad(0.1 * (u[2:] - 2 * u[1:-1] + u[:-2] - jnp.sin(u[1:-1])), 1), None

    return jax.lax.scan(step, x, length=steps)[0]


def smooth(x, steps):
    """A nonlinear recursive filter, run over the signal many times."""
    y, level = x.copy(), 0.0
    for _ in range(steps):
        for i in range(len(y)):
            level = 0.5 * level / (1.0 + level * level) + 0.6 * y[i]
            y[i] = level
    return y


def smooth_in_jax(x, steps):
    def sample(level, value):
        return (0.5 * level / (1.0 + level * level) + 0.6 * value,) * 2

    return jax.lax.scan(lambda state, _: (jax.lax.scan(sample, *state), None), (0.0, x), length=steps)[0][1]


def energy_of(function):
    return lambda x, steps: (function(x, steps) ** 2).sum()


def directional(backend, workloads):
    table = Table(f"One direction, {backend} backend", "workload", "size", "grad µs", "jvp / grad", "hvp / grad")
    for workload in workloads:
        make_args, _, size = LOOPS[workload]
        x, *rest = args = make_args(size)
        v = normal(*np.shape(x), seed=3) if np.ndim(x) else 1.0
        grad = partial(ssagrad.grad(workload, backend=backend), *args)
        jvp = partial(ssagrad.jvp, workload, args, (v, *[None] * len(rest)), backend=backend)
        require_agreement(jvp()[1], np.vdot(grad(), v))
        reverse, forward, second = best_seconds(grad, jvp, partial(ssagrad.hvp(workload, backend=backend), x, v, *rest))
        table.add(workload.__name__, size, 1e6 * reverse, forward / reverse, second / reverse)
    table.summarise("jvp / grad")
    table.summarise("hvp / grad")


def matrices(backend, sizes):
    table = Table(f"Matrices, {backend} backend", "derivative", "inputs", "JAX µs", "ssagrad µs", "JAX / ssagrad")
    for function, rewrite in ((relax, relax_in_jax), (smooth, smooth_in_jax)):
        contests = {
            "jacobian": (ssagrad.jacobian(function, backend=backend), [jax.jacfwd(rewrite), jax.jacrev(rewrite)]),
            "hessian": (ssagrad.hessian(energy_of(function), backend=backend), [jax.hessian(energy_of(rewrite))]),
        }
        for title, (derived, versions) in contests.items():
            for size in sizes:
                args = normal(size), 50
                ours, peers = partial(derived, *args), [jitted_call(version, args) for version in versions]
                require_agreement(ours(), peers[0]())
                own, *theirs = 1e6 * best_seconds(ours, *peers)
                table.add(f"{title} of {function.__name__}", size, min(theirs), own, min(theirs) / own)
    table.summarise("JAX / ssagrad")


def main():
    parser, by_name = parser_for(__doc__), {workload.__name__: workload for workload in LOOPS}
    parser.add_argument("--only", nargs="*", choices=by_name, default=list(by_name), help="workloads for jvp and hvp")
    parser.add_argument("--inputs", nargs="*", type=int, default=[10, 200], help="sizes for jacobian and hessian")
    options = parser.parse_args()
    if options.only:
        directional(options.backend, [by_name[name] for name in options.only])
    if options.inputs:
        matrices(options.backend, options.inputs)


if __name__ == "__main__":
    main()
