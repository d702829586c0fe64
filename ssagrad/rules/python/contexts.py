"""Context managers that are written as generators."""

import contextlib
from typing import Any

from ssagrad.rules.registry import constant, define


def manager_of(generator: Any) -> Any:
    return contextlib.contextmanager(lambda: generator)()


constant(manager_of, pure=False)
Manager = type(manager_of(None))


@define(contextlib.contextmanager(iter).__code__)
def make_manager(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return manager_of(function.__wrapped__(*args, **keywords))


@define(Manager.__enter__, lazy=True)
def enter(manager: Any) -> Any:
    for value in manager.gen:
        return value
    raise RuntimeError("generator didn't yield")


@define(Manager.__exit__, lazy=True)
def leave(manager: Any, kind: Any, error: Any, traceback: Any) -> bool:
    try:
        next(manager.gen) if error is None else manager.gen.throw(error)
    except StopIteration:
        return error is not None
    raise RuntimeError("generator didn't stop")
