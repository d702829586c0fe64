"""The two ways in which a primitive that is not elementwise becomes native, and the words that declare them."""

from collections.abc import Callable
from functools import partial
from typing import Any

# A form builds loops. It takes the lowering, the machine type of the result, and then the primitive's own arguments.
FORMS: dict[Any, Callable[..., Any]] = {}
# A definition is plain Python, which is inlined after differentiation.
DEFINITIONS: dict[Any, Callable[..., Any]] = {}


def entered_in(table: dict[Any, Callable[..., Any]], *prims: Any) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        table.update(dict.fromkeys(prims, function))
        return function

    return register


form, defines = partial(entered_in, FORMS), partial(entered_in, DEFINITIONS)
