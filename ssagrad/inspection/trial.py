"""Run a derivative on a copy of its arguments, to learn what only untyped code can tell."""

import contextlib
import io
import types
import warnings
from collections.abc import Sequence
from typing import Any

from ssagrad.checking import copy_of, same_draws
from ssagrad.inspection.subject import Subject
from ssagrad.ir.nodes import Function
from ssagrad.program import LiveProcedure, Program
from ssagrad.runtime import drivers
from ssagrad.runtime.errors import Location, UnsupportedError
from ssagrad.runtime.reverse import Reverse
from ssagrad.runtime.sweep import Poison
from ssagrad.specialize.entry import Specialisation


class Watched(LiveProcedure):
    """A procedure that remembers the inputs for which it was first typed."""

    inputs: Sequence[Any] | None = None

    def outline(self, loop: Function) -> LiveProcedure:
        return watch(super().outline(loop))

    def unit_lines(self, typed: Specialisation, *options: Any) -> list[str]:
        if not self.outcomes:
            self.inputs = [source.example for source in typed.guards.inputs.values()]
        return super().unit_lines(typed, *options)


def watch(procedure: Any) -> Any:
    if type(procedure) is LiveProcedure:
        procedure.__class__ = Watched
    return procedure


class Listening(Reverse):
    def unknown(self, value: Any, poison: Poison) -> Any:
        self.program.note(poison)
        return super().unknown(value, poison)


class Trial(Program):
    """Only the forward sweep runs, so one call without a rule does not hide the next."""

    def __init__(self, subject: Subject) -> None:
        super().__init__("python", Listening)
        self.without_rules: dict[tuple[Location, str], None] = {}
        self.refusal: UnsupportedError | None = None
        args, names, positions = subject.plain_call(subject.examples)
        with same_draws(), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            try:
                drivers.vjp(self, subject.function, copy_of(args), names, positions)
            except UnsupportedError as error:
                self.refusal = error

    def note(self, poison: Poison) -> None:
        if poison.chain:
            self.without_rules[poison.chain[0], poison.problem] = None

    def procedure(self, function: types.FunctionType) -> Any:
        return watch(super().procedure(function))

    def watched(self) -> list[Watched]:
        """The user's functions that ran, and the loops of those that ran untyped."""
        found: list[Any] = [each for each in self.procedures.values() if isinstance(each, Watched)]
        for procedure in found:
            found += procedure.loops
        return [each for each in found if each.function.loc is not None]
