"""The effects of code that may give up and be run again: its messages wait, and its random draws can be taken back."""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

CURRENT = threading.local()


def is_message(callee: Any) -> bool:
    return callee is print or str(getattr(callee, "__module__", "")).strip("_") in ("logging", "warnings")


class Journal:
    def __init__(self) -> None:
        self.messages: list[Callable[[], Any]] = []
        self.undoings: dict[int, Callable[[], Any]] = {}

    def note_state(self, source: Any) -> None:
        if id(source) in self.undoings:
            return
        if isinstance(source, np.random.RandomState):
            self.undoings[id(source)] = functools.partial(source.set_state, source.get_state(legacy=False))
        elif isinstance(source, np.random.Generator):
            stream = source.bit_generator
            self.undoings[id(source)] = functools.partial(setattr, stream, "state", stream.state)


def as_it_stands(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(as_it_stands, value))
    return value.copy() if type(value) is np.ndarray else value


def journalled(callee: Any, /, *args: Any, **options: Any) -> Any:
    """Write a message or draw random numbers, under `tentatively`."""
    if callee is warnings.warn and any(action == "error" for action, *_ in warnings.filters):
        raise ArithmeticError("a warning that may be raised cannot wait")
    if is_message(callee):
        return CURRENT.journal.messages.append(functools.partial(callee, *as_it_stands(args), **options))
    for source in (getattr(callee, "__self__", None), *args[:1]):
        CURRENT.journal.note_state(source)
    return callee(*args, **options)


def tentatively(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, whose journalled calls leave no trace if it raises."""

    def run(*inputs: Any) -> Any:
        outer, journal = getattr(CURRENT, "journal", None), Journal()
        CURRENT.journal = journal
        try:
            results = function(*inputs)
        except BaseException:
            for undo in reversed(journal.undoings.values()):
                undo()
            raise
        finally:
            CURRENT.journal = outer
        for message in journal.messages:
            message()
        return results

    return run
