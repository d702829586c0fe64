"""`heapq` and `bisect`."""

import bisect
import heapq
from typing import Any

from ssagrad.rules.registry import constant, define


def sift_up(heap: list, position: int, top: int) -> None:
    item = heap[position]
    while position > top and item < heap[(position - 1) // 2]:
        heap[position] = heap[(position - 1) // 2]
        position = (position - 1) // 2
    heap[position] = item


def sift_down(heap: list, top: int) -> None:
    """Sink to a leaf and climb back, as the library does, so that ties end up in the same places."""
    item, position = heap[top], top
    while (child := 2 * position + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[position], position = heap[child], child
    heap[position] = item
    sift_up(heap, position, top)


@define(heapq.heappush)
def push(heap: list, item: Any, /) -> None:
    heap.append(item)
    sift_up(heap, len(heap) - 1, 0)


@define(heapq.heapreplace)
def replace(heap: list, item: Any, /) -> Any:
    smallest, heap[0] = heap[0], item
    sift_down(heap, 0)
    return smallest


@define(heapq.heappop)
def pop(heap: list, /) -> Any:
    last = heap.pop()
    return replace(heap, last) if heap else last


@define(heapq.heappushpop)
def push_pop(heap: list, item: Any, /) -> Any:
    return replace(heap, item) if heap and heap[0] < item else item


@define(heapq.heapify)
def heapify(heap: list, /) -> None:
    for position in reversed(range(len(heap) // 2)):
        sift_down(heap, position)


@define(heapq.nsmallest)
def smallest(n: int, iterable: Any, key: Any = None) -> list:
    return sorted(iterable, key=key)[: max(n, 0)]


@define(heapq.nlargest)
def largest(n: int, iterable: Any, key: Any = None) -> list:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


@define(bisect.insort_right)
def insert_right(a: list, x: Any) -> None:
    a.insert(bisect.bisect_right(a, x), x)


@define(bisect.insort_left)
def insert_left(a: list, x: Any) -> None:
    a.insert(bisect.bisect_left(a, x), x)


constant(bisect.bisect_left, bisect.bisect_right)
