"""Python's iterators and `itertools`, as generators and `regroup`."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

from ssagrad.rules.registry import define
from ssagrad.runtime.iterators import regroup


@define(zip, lazy=True)
def zipped(*iterables: Any, strict: bool = False) -> Any:
    return regroup(zip, iterables, (), {"strict": strict})


@define(enumerate, lazy=True)
def enumerated(iterable: Any, start: int = 0) -> Any:
    return regroup(zip, (range(start, start + 2**62), iterable), (), {})


@define(reversed, lazy=True)
def backwards(sequence: Any, /) -> Any:
    if isinstance(sequence, range):
        return iter(sequence[::-1])
    if isinstance(sequence, (list, tuple)) or not hasattr(sequence, "__reversed__"):
        return (sequence[position] for position in range(len(sequence) - 1, -1, -1))
    if type(sequence).__module__ in ("builtins", "collections"):
        return iter(list(sequence)[::-1])
    return sequence.__reversed__()


@define(map, lazy=True)
def mapped(function: Any, /, *iterables: Any) -> Any:
    return (function(*items) for items in zip(*iterables))


@define(filter, lazy=True)
def filtered(test: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if (item if test is None else test(item)))


@define(itertools.filterfalse, lazy=True)
def filtered_out(test: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if not (item if test is None else test(item)))


@define(itertools.product, lazy=True)
def product(*iterables: Any, repeat: int = 1) -> Any:
    return regroup(itertools.product, iterables, (), {"repeat": repeat})


@define(itertools.combinations, lazy=True)
def combinations(iterable: Any, r: int) -> Any:
    return regroup(itertools.combinations, (iterable,), (r,), {})


@define(itertools.combinations_with_replacement, lazy=True)
def combinations_with_replacement(iterable: Any, r: int) -> Any:
    return regroup(itertools.combinations_with_replacement, (iterable,), (r,), {})


@define(itertools.permutations, lazy=True)
def permutations(iterable: Any, r: int | None = None) -> Any:
    return regroup(itertools.permutations, (iterable,), (r,), {})


@define(itertools.pairwise, lazy=True)
def pairwise(iterable: Any, /) -> Any:
    return regroup(itertools.pairwise, (iterable,), (), {})


@define(itertools.islice, lazy=True)
def islice(iterable: Any, /, *bounds: Any) -> Any:
    return (item for (item,) in regroup(sliced_singly, (iterable,), bounds, {}))


def sliced_singly(items: Any, *bounds: Any) -> Any:
    return zip(itertools.islice(items, *bounds))


@define(itertools.zip_longest, lazy=True)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    sources, end = [iter(iterable) for iterable in iterables], object()
    while True:
        items = [next(source, end) for source in sources]
        if all([item is end for item in items]):
            return
        yield tuple([fillvalue if item is end else item for item in items])


@define(itertools.chain, lazy=True)
def chain(*iterables: Any) -> Any:
    return flattened(iterables)


@define(itertools.chain.from_iterable, lazy=True)
def flattened(iterables: Any, /) -> Any:
    return (item for iterable in iterables for item in iterable)


@define(itertools.starmap, lazy=True)
def starmap(function: Any, iterable: Any, /) -> Any:
    return (function(*items) for items in iterable)


@define(itertools.accumulate, lazy=True)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    started, total = initial is not None, initial
    if started:
        yield total
    for item in iterable:
        total = (func or operator.add)(total, item) if started else item
        started = True
        yield total


@define(itertools.repeat)
def repeat(object: Any, times: int | None = None) -> Any:
    return (object for _ in range(2**62 if times is None else times))


@define(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


@define(itertools.cycle, lazy=True)
def cycle(iterable: Any, /) -> Iterator[Any]:
    seen = []
    for item in iterable:
        seen.append(item)
        yield item
    while seen:
        yield from seen


@define(itertools.takewhile, lazy=True)
def take_while(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not test(item):
            return
        yield item


@define(itertools.dropwhile, lazy=True)
def drop_while(test: Any, iterable: Any, /) -> Iterator[Any]:
    dropping = True
    for item in iterable:
        dropping = dropping and test(item)
        if not dropping:
            yield item


@define(itertools.compress, lazy=True)
def compress(data: Any, selectors: Any) -> Any:
    return (item for item, selected in zip(data, selectors) if selected)


@define(itertools.groupby, lazy=True)
def group_by(iterable: Any, key: Any = None) -> Iterator[Any]:
    current = None
    group: list[Any] = []
    for item in iterable:
        label = item if key is None else key(item)
        if group and label != current:
            yield current, iter(group)
            group = []
        current = current if group else label
        group.append(item)
    if group:
        yield current, iter(group)


@define(itertools.tee, lazy=True)
def tee(iterable: Any, n: int = 2, /) -> tuple:
    source, end = iter(iterable), object()
    seen: list[Any] = []

    def branch() -> Iterator[Any]:
        for position in range(2**62):
            if position == len(seen):
                seen.append(next(source, end))
            if seen[position] is end:
                return
            yield seen[position]

    return tuple([branch() for _ in range(n)])
