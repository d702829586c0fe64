"""What every ufunc has beyond a plain call: `where`, `dtype`, and the methods `outer`, `at`, `reduce` and so on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import ssagrad.rules.numpy.elementwise  # noqa: F401  (its rules say which ufuncs are covered here)
from ssagrad.rules.numpy.options import into, plain, refused
from ssagrad.rules.numpy.reductions import reduced_axes, restore_axes, with_options
from ssagrad.rules.numpy.scans import recur_backwards, shifted
from ssagrad.rules.numpy.shapes import along, positions
from ssagrad.rules.registry import ENTRIES, constant, define, primitive
from ssagrad.runtime.entries import entry_key
from ssagrad.runtime.primitives import scale, scatter_add


def define_keywords(ufunc: np.ufunc) -> None:
    on_foreign = refused(ufunc, "an argument is not made of plain numbers.")

    @define(ufunc)
    def call(*args: Any, out: Any = (), where: Any = None, dtype: Any = ()) -> Any:
        if type(out) is tuple and not out and where is None and type(dtype) is tuple:
            return on_foreign(*args)  # with no keyword, the rule has already turned the arguments down
        operands, out = args[: ufunc.nin], (out[0] if out else None) if type(out) is tuple else out
        out = args[-1] if len(args) > ufunc.nin else out
        if dtype is not None and type(dtype) is not tuple:
            operands = tuple([as_operand(each, dtype, ufunc, k) for k, each in enumerate(operands)])
        if where is None or where is True:
            return into(out, ufunc(*operands))
        if out is None:
            shape = np.broadcast_shapes(np.shape(where), *[np.shape(each) for each in operands])
        else:
            shape = out.shape
        # Entries that are masked out are not computed, so they cannot warn.
        mask = np.broadcast_to(np.asarray(where, bool), shape)
        values = ufunc(*[each if np.isscalar(each) and np.any(mask) else masked(each, mask) for each in operands])
        result = np.zeros(shape, values.dtype) if out is None else out
        result[mask] = values
        return result[()] if out is None else out


def as_operand(value: Any, dtype: Any, ufunc: np.ufunc, position: int) -> Any:
    """An operand in the precision that `dtype` asks for."""
    if ufunc is np.ldexp and position == 1:
        return value
    if ufunc is np.absolute and np.iscomplexobj(value):
        return np.asarray(value, np.result_type(dtype, 1j))
    if not np.can_cast(np.asarray(value).dtype, dtype, "same_kind"):
        plain(ufunc, *(value,) * ufunc.nin, dtype=dtype)  # raises, except for a Python number that fits
    return np.asarray(value, dtype)


def masked(value: Any, mask: Any) -> Any:
    return np.broadcast_to(value, mask.shape)[mask]


def rounds(shape: tuple[int, ...], index: Any) -> tuple[tuple[int, ...], list[tuple]]:
    """The shape that `index` selects, and its entries split into rounds that each name no place twice."""
    selected = positions(shape)[index]
    places = np.ravel(selected)
    order = np.argsort(places, kind="stable")
    repeats = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    groups = np.split(order[np.argsort(repeats, kind="stable")], np.cumsum(np.bincount(repeats))[:-1])
    return np.shape(selected), [(np.unravel_index(places[group], shape), group) for group in groups]


def define_at(ufunc: np.ufunc) -> None:
    @define(ufunc.at)
    def at(a: Any, indices: Any, /, *operands: Any) -> None:
        shape, steps = rounds(a.shape, indices)
        others = [np.ravel(np.broadcast_to(each, shape)).copy() for each in operands]
        for index, group in steps:
            a[index] = ufunc(a[index], *[each[group] for each in others])


def define_outer(ufunc: np.ufunc) -> None:
    @define(ufunc.outer)
    def outer(a: Any, b: Any, /, **options: Any) -> Any:
        return ufunc(np.asarray(a)[(..., *(None,) * np.ndim(b))], np.asarray(b), **options)


def stepwise(ufunc: np.ufunc) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A reduction and a scan that apply `ufunc` to one slice after another."""

    def scan(a: Any, axis: int) -> Any:
        result = np.array(a, plain(ufunc.accumulate, a, axis).dtype)
        slices = np.moveaxis(result, axis, 0)
        for k in range(1, len(slices)):
            slices[k] = ufunc(slices[k - 1], slices[k])
        return result

    def reduce(a: Any, axis: Any, keepdims: bool = False) -> Any:
        exact = plain(ufunc.reduce, a, axis, keepdims=keepdims)
        if np.size(a) == 0:
            return exact
        for k in reduced_axes(a.ndim, axis):
            if ufunc.identity is not None:
                a = np.insert(np.asarray(a, exact.dtype), 0, ufunc.identity, k)
            a = scan(a, k)[along(k, a.ndim, slice(-1, None))]
        return np.reshape(a, np.shape(exact)).copy()[()]

    return reduce, scan


def record_places(a: np.ndarray, records: np.ndarray, axis: int) -> np.ndarray:
    """For a running extreme, where each record was last reached."""
    steps: Any = np.indices(a.shape, sparse=True)[axis]
    return np.maximum.accumulate(np.where((a == records) | (a != a) & (records != records), steps, 0), axis)


constant(rounds, record_places)


def running_extreme(ufunc: np.ufunc) -> Callable[..., Any]:
    def scan(a: Any, axis: int) -> Any:
        return np.take_along_axis(a, record_places(a, plain(ufunc.accumulate, a, axis), axis), axis)

    return scan


def pull_log_sum(d: Any, array: Any, y: Any, axis: Any, keepdims: bool) -> Any:
    ndim = np.ndim(array)
    return scale(restore_axes(d, ndim, axis, keepdims), np.exp(array - restore_axes(y, ndim, axis, keepdims)))


def share_of_log_sum(part: Any, whole: Any) -> Any:
    return np.exp(part - np.where(whole == -np.inf, 0.0, whole))


def pull_running_log_sum(d: Any, array: Any, y: Any, axis: int) -> Any:
    return scale(recur_backwards(d, share_of_log_sum(shifted(y, axis, -np.inf), y), axis), share_of_log_sum(array, y))


primitive(np.logaddexp.reduce, signature=lambda array, axis=0, *, keepdims=False: None, array=pull_log_sum)
primitive(np.logaddexp.accumulate, signature=lambda array, axis=0: None, array=pull_running_log_sum)

# For each ufunc that has them: a reduction and a scan without a loop, and a value that the reduction ignores.
FOLDS: dict[np.ufunc, tuple[Any, Any, Any]] = {
    np.add: (np.sum, np.cumsum, 0),
    np.multiply: (np.prod, np.cumprod, 1),
    np.maximum: (np.max, running_extreme(np.maximum), -np.inf),
    np.minimum: (np.min, running_extreme(np.minimum), np.inf),
    np.fmax: (np.nanmax, running_extreme(np.fmax), np.nan),
    np.fmin: (np.nanmin, running_extreme(np.fmin), np.nan),
    np.logaddexp: (np.logaddexp.reduce, np.logaddexp.accumulate, -np.inf),
}


def define_folds(ufunc: np.ufunc) -> None:
    fold, scan, neutral = FOLDS.get(ufunc) or (*stepwise(ufunc), ufunc.identity)
    general, reduce_masked = (
        with_options(fold, neutral),
        refused(ufunc.reduce, "`where` is not covered for this ufunc."),
    )

    @define(ufunc.reduce)
    def reduce(
        array: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if where is not True and (neutral is None or initial is None and ufunc.identity is None):
            return reduce_masked(array, axis, dtype, out, keepdims, initial, where)
        return general(array, axis, dtype, out, keepdims, initial, where)

    @define(ufunc.accumulate)
    def accumulate(array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        return into(out, scan(np.asarray(array, dtype), normalize_axis_index(axis, np.ndim(array))))

    @define(ufunc.reduceat)
    def reduce_at(array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        result = plain(ufunc.reduceat, array, indices, axis, dtype)
        a, slices = np.moveaxis(np.asarray(array, result.dtype), axis, 0), np.moveaxis(result, axis, 0)
        firsts, others, owners = segments(indices, len(a))
        slices[...] = a[firsts]
        if ufunc is np.add:
            scatter_add(slices, owners, a[others])
        else:
            ufunc.at(slices, owners, a[others])
        return into(out, result)


def segments(indices: Any, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For `reduceat`: the first place of each segment, all the other places, and the segment of each of those."""
    firsts = np.array(indices, np.intp)
    counts = np.maximum(np.diff(firsts, append=size) - 1, 0)
    owners = np.repeat(np.arange(len(firsts)), counts)
    return firsts, np.arange(len(owners)) + (firsts + 1 + counts - np.cumsum(counts))[owners], owners


constant(segments)


def cover(ufunc: np.ufunc) -> None:
    entry = ENTRIES.get(entry_key(ufunc))
    if entry is None or entry.rule is None or ufunc.signature is not None:
        return
    define_keywords(ufunc)
    if ufunc not in (np.add, np.subtract):
        define_at(ufunc)
    if ufunc.nin == 2:
        define_outer(ufunc)
        define_folds(ufunc)


for member in dict.fromkeys(each for each in vars(np).values() if type(each) is np.ufunc):
    cover(member)
for member in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.floor_divide):
    constant(member.outer)
for member in (np.logical_and, np.logical_or, np.logical_xor):
    constant(member.outer, member.reduce, member.accumulate, member.reduceat)
