"""Memory and time for the gradient of a long nonlinear simulation, against its native forward run."""

import resource
import sys
from functools import partial

import numba
import numpy as np

import ssagrad
from benchmarks.timing import Table, first_call, parser_for, require_agreement
from benchmarks.workloads import normal


def simulate(initial, steps, snapshots):
    """The Allen-Cahn equation."""
    u = initial.copy()
    for _ in ssagrad.checkpointed(range(steps), snapshots=snapshots):
        inner = u[1:-1, 1:-1]
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * inner
        inner += 1e-4 * (laplacian + inner - inner * inner * inner)
    return np.sum(u * u)


@numba.njit
def simulate_natively(initial, steps):
    """The same, as scalar loops with no temporary arrays."""
    u, new = initial.copy(), initial.copy()
    for _ in range(steps):
        for i in range(len(u) - 2):
            for j in range(len(u) - 2):
                inner = u[i + 1, j + 1]
                laplacian = u[i + 2, j + 1] + u[i, j + 1] + u[i + 1, j + 2] + u[i + 1, j] - 4 * inner
                new[i + 1, j + 1] = inner + 1e-4 * (laplacian + inner - inner * inner * inner)
        u, new = new, u
    return np.sum(u * u)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--snapshots", type=int, nargs="*", default=[500], help="tried after the default schedule")
    options = parser.parse_args()
    initial, steps = 0.5 * normal(options.size, options.size), options.steps
    derived, schedules = ssagrad.value_and_grad(simulate, backend=options.backend), [None, *sorted(options.snapshots)]

    simulate_natively(initial, 1)
    for snapshots in schedules:  # compile before measuring
        derived(initial, 50, snapshots)
    baseline = peak_megabytes()

    title = f"Checkpoints: {steps:,} steps on a {options.size}x{options.size} grid, {options.backend} backend"
    table = Table(title, "snapshots", "rise in peak MB", "forward s", "gradient s", "gradient / forward")
    for snapshots in schedules:  # the peak only ever rises, so the smallest goes first
        value, forward = first_call(partial(simulate_natively, initial, steps))
        result, seconds = first_call(partial(derived, initial, steps, snapshots))
        require_agreement(result[0], value)
        table.add(snapshots or "default", peak_megabytes() - baseline, forward, seconds, seconds / forward)
    tape = steps * initial.nbytes / 1e6
    print(f"\nThe peak was {baseline:.0f} MB before. One field for each step would take {tape:,.0f} MB.")


if __name__ == "__main__":
    main()
