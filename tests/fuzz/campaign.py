"""Try many seeds, and describe each failure by a small program."""

import warnings

from tests.fuzz.generate import generate
from tests.fuzz.judge import judge, plan_for
from tests.fuzz.shrink import shrink


def failures(seeds, profile, backend, tally, attempts=400, is_thorough=False):
    """A report for each seed that fails. `tally` counts the programs by how they fared."""
    for seed in seeds:
        source = generate(seed, profile)
        if failure := judge(source, seed, plan_for(seed, backend, is_thorough), tally):
            tally["failed"] += 1
            with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
                source, failure = smallest(source, seed, failure, attempts)
            title = f"{profile} seed {seed}: {failure.check} on {failure.backend}: {failure.kind}"
            yield f"{title}\n{failure.detail}\n{source}"


def smallest(source, seed, failure, attempts):
    alike = [failure]

    def still_fails(candidate):
        found = judge(candidate, seed, [(failure.check, failure.backend)])
        if found and found.kind == failure.kind:
            alike.append(found)
        return found is alike[-1]

    return shrink(source, still_fails, attempts), alike[-1]
