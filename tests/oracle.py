"""Judge derivatives by finite differences of the plain function, with no help from ssagrad."""

import copy

import numpy as np

import ssagrad


def is_leaf(value):
    return isinstance(value, float | complex | np.inexact) or type(value) is np.ndarray and value.dtype.kind in "fc"


def children(value):
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    if callable(value) or type(value).__module__.partition(".")[0] in ("numpy", "scipy", "builtins", "pandas"):
        return {}
    slots = {name: getattr(value, name) for name in getattr(type(value), "__slots__", ())}
    return {**getattr(value, "__dict__", {}), **slots}


def leaves(value, like=None):
    """The floating-point leaves of `value`, or those that stand where `like` has its own."""
    like = value if like is None else like
    if is_leaf(like):
        return [value]
    return [leaf for key, part in children(like).items() if leaves(part) for leaf in leaves(children(value)[key], part)]


def with_leaves(value, new, rest=copy.deepcopy):
    """A copy of `value` whose leaves come from the iterator `new`."""
    if is_leaf(value):
        return next(new)
    if not leaves(value):
        return rest(value)
    parts = {key: with_leaves(part, new, rest) for key, part in children(value).items()}
    if isinstance(value, tuple):
        return tuple.__new__(type(value), parts.values())
    result = copy.copy(value)
    for key, part in parts.items():
        result.__setitem__(key, part) if isinstance(value, list | dict) else object.__setattr__(result, key, part)
    return result


def random_like(parts, rng):
    def one(leaf):
        noise = rng.standard_normal(np.shape(leaf))
        noise = noise + 1j * rng.standard_normal(np.shape(leaf)) if np.iscomplexobj(leaf) else noise
        return np.asarray(noise, leaf.dtype) if type(leaf) is np.ndarray else type(leaf)(noise)

    return [one(leaf) for leaf in parts]


def inner(first, second):
    return sum(np.sum(np.real(np.conj(a) * np.asarray(b, complex))) for a, b in zip(first, second, strict=True))


def moved(args, direction, step):
    """Fresh arguments in double precision, `step` along `direction`."""

    def one(leaf, change):
        if type(leaf) is not np.ndarray:
            return (complex if np.iscomplexobj(leaf) else float)(leaf) + step * np.asarray(change).item()
        result = leaf.astype(np.result_type(leaf, float))
        result += step * change.astype(result.dtype)
        return result

    return with_leaves(args, map(one, leaves(args), direction))


def slopes(function, args, direction, like, step):
    """Fourth-order central differences of each leaf of the result."""
    far, near, back, far_back = (leaves(function(*moved(args, direction, k * step)), like) for k in (2, 1, -1, -2))
    return [(8 * (b - c) - (a - d)) / (12 * step) for a, b, c, d in zip(far, near, back, far_back)]


def assert_close(got, want, rtol, floor=1.0):
    for a, b in zip(got, want, strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, rtol=rtol, atol=rtol * max(floor, np.max(np.abs(b), initial=0.0)))


def check(function, *args, backend="python", order=1, rtol=1e-6, step=1e-4):
    """Check the value, the effect on the arguments and both modes, in a random direction of every float in `args`."""
    rng = np.random.default_rng(0)
    plain_args, own_args = copy.deepcopy(args), copy.deepcopy(args)
    want = function(*plain_args)
    direction, weights = random_like(leaves(args), rng), random_like(leaves(want), rng)
    assert direction and weights, "nothing to differentiate"
    expected = slopes(function, args, direction, want, step)

    tangents = with_leaves(args, iter(direction), lambda _: None)
    y, tangent = ssagrad.jvp(function, own_args, tangents, backend=backend)
    assert [np.result_type(leaf) for leaf in leaves(y, want)] == [np.result_type(leaf) for leaf in leaves(want)]
    assert_close(leaves(y, want) + leaves(own_args), leaves(want) + leaves(plain_args), rtol * 1e-2)
    assert_close(leaves(tangent, want), expected, rtol)

    y, back = ssagrad.pullback(function, *copy.deepcopy(args), backend=backend)
    assert_close(leaves(y, want), leaves(want), rtol * 1e-2)
    cotangents = leaves(back(with_leaves(want, iter(weights), lambda _: None)), args)
    assert [(np.shape(c), np.result_type(c)) for c in cotangents] == [
        (np.shape(a), np.result_type(a)) for a in leaves(args)
    ]
    assert_close(
        [inner(cotangents, direction)],
        [inner(weights, expected)],
        rtol,
        inner(map(np.abs, weights), map(np.abs, expected)) + 1,
    )

    if order > 1:
        seed = with_leaves(want, iter(weights), lambda _: None)
        active = [k for k, arg in enumerate(args) if is_leaf(arg)]

        def pulled(*args):
            cotangents = ssagrad.pullback(function, *args, backend=backend)[1](seed)
            return [cotangents[k] for k in active]

        like = pulled(*copy.deepcopy(args))
        got = ssagrad.jvp(pulled, copy.deepcopy(args), tangents, backend=backend)[1]
        assert_close(leaves(got, like), slopes(pulled, args, direction, like, step), 10 * rtol)
