"""A list of like items as arrays."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

Form = tuple[Any, tuple]  # an item's class, and the key and the form of each of its fields


def columns_of(items: Sequence[Any], form: Form) -> tuple[np.ndarray, ...]:
    """An array for each number in an item. Raises `ValueError` unless every item has the form."""
    cls, fields = form
    if set(map(type, items)) != {cls}:
        raise ValueError
    if not fields:
        try:
            return (np.array(items, cls),)
        except OverflowError:
            raise ValueError from None
    keys = tuple(key for key, _ in fields)
    if set(map(tuple, items)) != {keys} if cls is dict else set(map(len, items)) != {len(keys)}:
        raise ValueError
    parts = (columns_of(list(map(operator.itemgetter(key), items)), field) for key, field in fields)
    return tuple(column for part in parts for column in part)
