"""Reverse mode that stops at the first partial derivative that is not finite."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.entries import Pull, Rule
from ssagrad.runtime.errors import Location, call_chain, refusal
from ssagrad.runtime.opaque import describe_callee
from ssagrad.runtime.reverse import Reverse, cotangent_in
from ssagrad.runtime.sweep import Call


def pull_checked(step: tuple, name: str, chain: list[Location]) -> None:
    step[0](*step[1:])
    if not np.all(np.isfinite(cotangent_in(step[3]))):
        problem = f"The derivative of `{name}` is NaN or infinite here, and the result depends on it."
        raise FloatingPointError(*refusal(chain, problem, "Check its arguments for the edge of a domain.").args)


class Debugging(Reverse):
    def derive(self, callee: Any, rule: Rule, plan: Sequence[Pull], call: Call, y: Any) -> Any:
        start = len(self.steps)
        result = super().derive(callee, rule, plan, call, y)
        self.steps[start:] = [
            (pull_checked, step, describe_callee(callee), call_chain()) for step in self.steps[start:]
        ]
        return result
