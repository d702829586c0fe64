"""Which of a call's arguments `wrt` means."""

import inspect
from typing import Any

Wrt = int | str | tuple[int | str, ...]


def locate_wrt(
    function: Any, wrt: Wrt, count: int, names: tuple[str, ...]
) -> tuple[tuple[int, ...], tuple[str, ...], tuple]:
    """Positions among `count` positional arguments and then those with `names`.

    A parameter that was left to its default is added to the call, so the other two results are names and values to add.
    """
    wanted: tuple[Any, ...] = wrt if isinstance(wrt, tuple) else (wrt,)
    if all(type(each) is int and 0 <= each < count for each in wanted):
        return wanted, (), ()
    parameters = inspect.signature(function).parameters
    ordered = [
        name for name, each in parameters.items() if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    title = getattr(function, "__name__", "the function")
    positions: list[int] = []
    added: dict[str, Any] = {}
    for each in wanted:
        position = ordered.index(each) if each in ordered else each
        if isinstance(position, int) and position < 0:
            position += count
        name: Any = ordered[position] if isinstance(position, int) and 0 <= position < len(ordered) else position
        if isinstance(position, int) and 0 <= position < count:
            positions.append(position)
        elif name in names:
            positions.append(count + names.index(name))
        elif name in parameters and parameters[name].default is not inspect.Parameter.empty:
            added[name] = parameters[name].default
            positions.append(count + len(names) + list(added).index(name))
        elif name in parameters:
            raise TypeError(f"{title}() missing 1 required argument: {name!r}")
        else:
            raise TypeError(f"wrt={each!r} is not a parameter of {title}({', '.join(parameters)})")
    return tuple(positions), tuple(added), tuple(added.values())
