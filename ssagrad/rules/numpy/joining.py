"""Joining, splitting, repeating and padding arrays."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ssagrad.rules.numpy.options import into, plain, present, refused
from ssagrad.rules.numpy.shapes import along, positions, with_rank
from ssagrad.rules.registry import constant, define, members
from ssagrad.runtime.primitives import spread, stack_items


@define(np.concatenate)
def concatenate(arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None) -> Any:
    parts = [np.ravel(array) if axis is None else np.asarray(array) for array in arrays]
    ndim = parts[0].ndim
    axis = normalize_axis_index(axis or 0, ndim)
    before, after, total = parts[0].shape[:axis], parts[0].shape[axis + 1 :], 0
    for part in parts:
        if part.ndim != ndim or part.shape[:axis] != before or part.shape[axis + 1 :] != after:
            raise ValueError("all the input array dimensions except for the concatenation axis must match exactly")
        total += part.shape[axis]
    dtype = np.result_type(*[part.dtype for part in parts]) if dtype is None else dtype
    result, start = np.empty((*before, total, *after), dtype), 0
    for part in parts:
        result[along(axis, ndim, slice(start, start + part.shape[axis]))] = part
        start += part.shape[axis]
    return into(out, result)


@define(np.stack)
def stack(arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None) -> Any:
    stacked = stack_items(*[np.asarray(array, dtype) for array in arrays])
    return into(out, stacked if axis == 0 else np.moveaxis(stacked, 0, axis).copy())


@define(np.hstack)
def stack_horizontally(tup: Any, *, dtype: Any = None) -> Any:
    parts = [with_rank(part, 1) for part in tup]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@define(np.vstack, *present(np, "row_stack"))
def stack_vertically(tup: Any, *, dtype: Any = None) -> Any:
    return concatenate([with_rank(part, 2) for part in tup], 0, dtype=dtype)


@define(np.dstack)
def stack_in_depth(tup: Any) -> Any:
    return concatenate([np.atleast_3d(part) for part in tup], 2)


def as_columns(a: Any) -> Any:
    return with_rank(a, 2).T if np.ndim(a) < 2 else a


@define(np.column_stack)
def stack_columns(tup: Any) -> Any:
    return concatenate([as_columns(part) for part in tup], 1)


def block_ranks(arrays: Any) -> tuple[int, int]:
    """How deep the lists are nested, and the highest rank of what they hold."""
    if isinstance(arrays, tuple):
        raise TypeError("Only lists can be used to arrange blocks")
    if not isinstance(arrays, list):
        return 0, np.ndim(arrays)
    found = [block_ranks(part) for part in arrays]
    if not found or any([depth != found[0][0] for depth, _ in found]):
        raise ValueError("List depths are mismatched.")
    return found[0][0] + 1, max([rank for _, rank in found])


def join_blocks(arrays: Any, depth: int, rank: int) -> Any:
    if depth == 0:
        return with_rank(arrays, rank)
    return concatenate([join_blocks(part, depth - 1, rank) for part in arrays], -depth)


@define(np.block)
def block(arrays: Any) -> Any:
    depth, rank = block_ranks(arrays)
    return join_blocks(arrays, depth, max(depth, rank)) if depth else np.array(arrays)


@define(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate((arr, values), axis)


@define(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    arr = np.asarray(arr)
    places = plain(np.insert, positions(arr.shape), obj, arr.size + positions(np.shape(values)), axis)
    return concatenate((arr, values), None, dtype=arr.dtype)[places]


@define(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    return np.take(arr, plain(np.delete, np.arange(np.size(arr, axis)), obj), axis)


@define(np.array_split)
def split_unevenly(ary: Any, indices_or_sections: Any, axis: int = 0) -> list:
    ary = np.asarray(ary)
    if np.ndim(indices_or_sections):
        bounds = [0, *indices_or_sections, ary.shape[axis]]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        size, longer = divmod(ary.shape[axis], count)
        bounds = [k * size + min(k, longer) for k in range(count + 1)]
    return [ary[along(axis, ary.ndim, slice(bounds[k], bounds[k + 1]))] for k in range(len(bounds) - 1)]


@define(np.split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list:
    if np.ndim(indices_or_sections) == 0 and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return split_unevenly(ary, indices_or_sections, axis)


@define(np.hsplit)
def split_horizontally(ary: Any, indices_or_sections: Any) -> list:
    return split(ary, indices_or_sections, 1 if np.ndim(ary) > 1 else 0)


@define(np.vsplit)
def split_vertically(ary: Any, indices_or_sections: Any) -> list:
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@define(np.dsplit)
def split_in_depth(ary: Any, indices_or_sections: Any) -> list:
    return split(ary, indices_or_sections, normalize_axis_index(2, np.ndim(ary)))


@define(np.unstack)
def unstack(x: Any, /, *, axis: int = 0) -> tuple:
    return tuple(np.moveaxis(x, axis, 0))


@define(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return roll(a, shift, 0) if a.ndim == 1 else np.reshape(roll(np.ravel(a), shift, 0), a.shape)
    if np.ndim(shift) or np.ndim(axis):
        for step, k in zip(*np.broadcast_arrays(shift, axis)):
            a = roll(a, step, int(k))
        return a
    size, result = a.shape[normalize_axis_index(axis, a.ndim)], np.empty_like(a)
    step = int(shift) % max(size, 1)
    result[along(axis, a.ndim, slice(step, None))] = a[along(axis, a.ndim, slice(None, size - step))]
    result[along(axis, a.ndim, slice(None, step))] = a[along(axis, a.ndim, slice(size - step, None))]
    return result


@define(np.tile)
def tile(A: Any, reps: Any) -> Any:
    reps = tuple(reps) if np.ndim(reps) else (reps,)
    a = with_rank(A, len(reps))
    pairs = list(zip((1,) * (a.ndim - len(reps)) + reps, a.shape))
    copies = spread(a[(None, slice(None)) * a.ndim], tuple([size for pair in pairs for size in pair]))
    return np.reshape(copies, tuple([count * size for count, size in pairs]))


@define(np.repeat, *members("repeat"))
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a = np.ravel(a) if axis is None else np.asarray(a)
    axis = normalize_axis_index(axis or 0, a.ndim)
    if np.ndim(repeats):
        return np.take(a, plain(np.repeat, np.arange(a.shape[axis]), repeats), axis)
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    copies = spread(np.expand_dims(a, axis + 1), (*before, size, int(repeats), *after))
    return np.reshape(copies, (*before, size * int(repeats), *after))


@define(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    a = np.ravel(a)
    return np.asarray(a[plain(np.resize, np.arange(a.size), new_shape)]) if a.size else np.zeros(new_shape, a.dtype)


def pad_widths(pad_width: Any, ndim: int) -> tuple[tuple[int, int], ...]:
    """How much goes before and after, on each axis."""
    if isinstance(pad_width, dict):
        given = {normalize_axis_index(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(given.get(k, 0), 2) for k in range(ndim)]
    widths = np.broadcast_to(pad_width, (ndim, 2))
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    if np.any(widths < 0):
        raise ValueError("index can't contain negative values")
    return tuple(map(tuple, widths.tolist()))


constant(pad_widths)
STATISTICS: dict[str, Any] = {"mean": np.mean, "median": np.median, "maximum": np.max, "minimum": np.min}
# The modes that are covered, each with the option that gives its values.
PAD_MODES = {
    **dict.fromkeys(("edge", "wrap", "reflect", "symmetric", *STATISTICS), ""),
    "constant": "constant_values",
    "linear_ramp": "end_values",
}
pad_otherwise = refused(np.pad, "this mode or option is not covered. Build the margins with np.concatenate.")


def margin(inside: Any, axis: int, side: int, widths: tuple[int, int], mode: Any, value: Any) -> Any:
    """What goes before (side 0) or after (side 1) the entries `inside`."""
    if mode == "constant":
        return value
    if mode in STATISTICS:
        return STATISTICS[mode](inside, axis, keepdims=True)
    if mode == "linear_ramp":
        ramp = np.linspace(value, np.take(inside, -side, axis), widths[side], endpoint=False, axis=axis)
        return np.flip(ramp, axis) if side else ramp
    size = inside.shape[axis]
    if size == 0:
        raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'")
    places = np.arange(widths[side]) + (size if side else -widths[0])
    return inside[along(axis, inside.ndim, folded_into(places, size, mode))]


def folded_into(places: Any, size: int, mode: str) -> Any:
    """The entries that stand at `places`, which lie outside an axis."""
    if mode == "edge":
        return np.minimum(np.maximum(places, 0), size - 1)
    if mode == "wrap":
        return places % size
    period = 2 * size if mode == "symmetric" else max(2 * size - 2, 1)
    return np.minimum(places % period, period - int(mode == "symmetric") - places % period)


@define(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    a = np.asarray(array)
    if mode not in PAD_MODES or options and list(options) != [PAD_MODES[mode]]:
        return pad_otherwise(a, pad_width, mode, **options)
    widths = pad_widths(pad_width, a.ndim)
    result: Any = np.zeros(tuple([before + size + after for (before, after), size in zip(widths, a.shape)]), a.dtype)
    inner = tuple([slice(before, before + size) for (before, _), size in zip(widths, a.shape)])
    result[inner] = a
    if mode != "constant" or options:
        values = np.broadcast_to(options.get(PAD_MODES[mode], 0), (a.ndim, 2))
        for axis in range(a.ndim):
            # Earlier axes are padded already, so the corners come from the later ones.
            inside = result[(..., *inner[axis:])]
            for side, place in enumerate((slice(None, inner[axis].start), slice(inner[axis].stop, None))):
                if widths[axis][side]:
                    filling = margin(inside, axis, side, widths[axis], mode, values[axis, side])
                    result[(..., place, *inner[axis + 1 :])] = filling
    return result
