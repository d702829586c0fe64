"""Long runs of the fuzzer: `python -m tests.fuzz --seed 0 --count 1000 --backend python`."""

import argparse
import faulthandler
import gc
import sys
from collections import Counter

import tests.conftest  # noqa: F401  (the same switches as under pytest)
from ssagrad.native import parallel, threads
from tests.fuzz import front_end
from tests.fuzz.campaign import failures
from tests.fuzz.grammar import PROFILES


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description="Test ssagrad on random programs.")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="programs for each profile")
    parser.add_argument("--backend", choices=["python", "native", "auto", "erased"], default="python")
    parser.add_argument("--profile", choices=list(PROFILES), action="append", help="default: all of them")
    parser.add_argument("--shrink", type=int, default=400, help="attempts to shrink each failure")
    parser.add_argument("--thorough", action="store_true", help="every check on each program, not one by turns")
    parser.add_argument("--split", action="store_true", help="cut even the shortest native array loops into chunks")
    parser.add_argument("--front-end", action="store_true", help="compile library code instead of random programs")
    options = parser.parse_args()
    faulthandler.enable()
    if options.split:
        threads.GRAIN = threads.PER_WORD = parallel.GRAIN = parallel.PADDING = 1
        parallel.PER_WORD, threads.MOST_THREADS = 0, 2
    gc.set_threshold(50_000)  # compiling makes many objects and few cycles
    seeds, has_failed = range(options.seed, options.seed + options.count), False
    for name in ["front end"] if options.front_end else options.profile or PROFILES:
        tally = Counter()
        if options.front_end:
            reports = (report for module in front_end.all_modules() for report in front_end.crashes(module, tally))
        else:
            reports = failures(seeds, name, options.backend, tally, options.shrink, options.thorough)
        for report in reports:
            has_failed = True
            print(f"=== {report}", flush=True)
        print(f"{name}: {', '.join(f'{count} {what}' for what, count in sorted(tally.items()))}", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
