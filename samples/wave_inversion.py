"""Recover wave speeds from a recording at the surface, with checkpoints in place of a tape.

The gradient needs the wave field of every step. With `--size 256 --steps 100000` those would take 52 GB.
"""

import argparse

import numpy as np
from scipy.optimize import minimize

import ssagrad

SNAPSHOTS = 20


def record(speed, steps, listen):
    """The sum of `listen(step, surface)` as a source near the top shakes the ground."""
    now, before, total = np.zeros_like(speed), np.zeros_like(speed), 0.0
    for step in ssagrad.checkpointed(range(steps), snapshots=SNAPSHOTS):
        laplacian = now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2] - 4 * now[1:-1, 1:-1]
        after = 1.98 * now - 0.98 * before
        after[1:-1, 1:-1] += speed[1:-1, 1:-1] ** 2 * laplacian
        after[2, len(speed) // 2] += np.sin(0.3 * step)
        before, now = now, after
        total += listen(step, now[1])
    return total


def observe(speed, steps):
    recording = np.zeros((steps, len(speed)))

    def store(step, surface):
        recording[step] = surface
        return 0.0

    record(speed, steps, store)
    return recording


def misfit(flat_speed, recording):
    steps, size = recording.shape
    return record(flat_speed.reshape(size, size), steps, lambda step, surface: np.sum((surface - recording[step]) ** 2))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=48, help="grid points along a side")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--iterations", type=int, default=10)
    options = parser.parse_args(argv)

    depth, across = np.indices((options.size, options.size)) / options.size
    truth = 0.5 + 0.08 * np.exp(-40 * ((depth - 0.35) ** 2 + (across - 0.5) ** 2))
    recording, start = observe(truth, options.steps), np.full(truth.size, 0.5)
    tape, snapshots = options.steps * truth.nbytes / 1e6, SNAPSHOTS * 2 * truth.nbytes / 1e6
    print(f"one field for each step would take {tape:.1f} MB; the snapshots take {snapshots:.1f} MB")

    first = misfit(start, recording)
    print(f"misfit {first:.5f}")
    fit = minimize(
        ssagrad.value_and_grad(misfit),
        start,
        args=(recording,),
        jac=True,
        bounds=[(0.4, 0.65)] * start.size,  # faster waves would make the scheme unstable
        options={"maxiter": options.iterations},
        callback=lambda intermediate_result: print(f"misfit {intermediate_result.fun:.5f}"),
    )
    return first, fit.fun


if __name__ == "__main__":
    main()
