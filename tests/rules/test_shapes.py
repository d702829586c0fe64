import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ssagrad
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import case, normal, rule_test

X, M, V = normal(2, 3, 4), normal(3, 4), normal(4)


def padded(mode, **options):
    return lambda m: (np.pad(m, ((1, 4), (2, 0)), mode, **options), np.pad(m[0], 2, mode=mode, **options))


def writes_through_views(x, m, v):
    np.split(m, 2, axis=1)[1][0] = v[:2]
    np.rot90(m)[0] *= v[1:]
    stacked = np.stack([v, v], axis=1)
    stacked.reshape(-1)[3] = m[0, 0]
    return m, stacked


CASES = [
    *calls(X, M, V, complex=True)(
        transposes=lambda x, m, v: (x.T, x.mT, x.transpose(1, 2, 0), np.swapaxes(x, 0, 1), np.moveaxis(x, 0, -1)),
        rollaxis=lambda x, m, v: (np.rollaxis(x, 2), np.rollaxis(x, 0, 3), np.rollaxis(x, 0, -1)),
        reshapes=lambda x, m, v: (
            x.reshape(4, -1),
            np.reshape(m, (2, 6), "F"),
            m.reshape(12, copy=True),
            m.T.ravel("K"),
            m.flatten("F"),
        ),
        unit_axes=lambda x, m, v: (
            np.expand_dims(m, (0, 2)),
            np.squeeze(x[:1]),
            np.atleast_1d(v[0]),
            np.atleast_2d(v, v[0]),
            np.atleast_3d(v, m, x),
        ),
        flips=lambda x, m, v: (
            np.flip(x),
            np.flipud(m),
            np.fliplr(m),
            np.rot90(x, 3, (2, 0)),
            np.rot90(m, -2),
            np.rot90(m, 4),
        ),
        broadcasts=lambda x, m, v: (np.broadcast_to(v, (2, 4)), np.broadcast_arrays(m, v, 2.0)),
        windows=lambda x, m, v: (sliding_window_view(m, (2, 2)), sliding_window_view(x, 3, axis=-1)),
        concatenate=lambda x, m, v: (
            np.concatenate([m, [v]]),
            np.concatenate((m, v), None, dtype=complex),
            np.append(m, v),
            np.append(v, 1),
        ),
        stacks=lambda x, m, v: (
            np.stack([m, m], -1),
            np.hstack([v, v[0], 1]),
            np.hstack((m, m)),
            np.vstack([m, v]),
            np.dstack([v, v]),
            np.column_stack([v, m.T]),
        ),
        block=lambda x, m, v: (np.block([[m, np.eye(3)], [v, np.ones(2), v[0]]]), np.block([v, 1.0]), np.block(v)),
        splits=lambda x, m, v: (
            np.split(v, 2),
            np.array_split(m, 3, 1),
            np.hsplit(m, [1, 3]),
            np.vsplit(m, 3),
            np.dsplit(x, [-1]),
            np.unstack(m, axis=1),
        ),
        insert=lambda x, m, v: (
            np.insert(v, 1, m[0, 0]),
            np.insert(m, 1, v[:3], 1),
            np.insert(m, [0, 2], v, 0),
            np.insert(m, slice(1, 3), 2),
        ),
        delete=lambda x, m, v: (np.delete(m, 1), np.delete(m, [0, -1], 1), np.delete(x, slice(1, None), axis=-2)),
        roll=lambda x, m, v: (
            np.roll(v, -1),
            np.roll(m, 5),
            np.roll(x, (1, -6), (0, 2)),
            np.roll(m, 1, (0, 1)),
            np.roll(v[:0], 2),
        ),
        tile=lambda x, m, v: (
            np.tile(v, 2),
            np.tile(v, (2, 1, 2)),
            np.tile(x, [2, 1]),
            np.tile(v[0], 3),
            np.tile(v, 1),
        ),
        repeat=lambda x, m, v: (np.repeat(m, 2), m.repeat(2, 0), np.repeat(m, [1, 0, 2], axis=0), np.repeat(v[0], 3)),
        resize=lambda x, m, v: (np.resize(v, (3, 3)), np.resize(m, 5)),
        pad=lambda x, m, v: (
            np.pad(m, 1),
            np.pad(m, (1, 2), constant_values=v[0]),
            np.pad(m, 1, constant_values=((v[0], 1), (v[1], v[2]))),
        ),
        writes_through_views=writes_through_views,
    ),
    *(
        case(f"pad-{mode}", padded(mode), M)
        for mode in "edge wrap reflect symmetric mean median maximum minimum".split()
    ),
    case("pad-ramp", padded("linear_ramp", end_values=(1.0, 2.0)), M),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


@pytest.mark.parametrize("function", [padded("reflect", reflect_type="odd"), padded("mean", stat_length=1)])
def test_uncovered_padding_is_refused(function):
    with pytest.raises(ssagrad.UnsupportedError, match="pad"):
        ssagrad.grad(lambda m: function(m)[0].sum())(M)


@pytest.mark.parametrize(
    "function",
    [lambda v: np.split(v, 3), lambda v: np.vstack([v, v[1:]]), lambda v: np.pad(v, -1), lambda v: np.block([v, [v]])],
)
def test_bad_arguments_raise_as_in_numpy(function):
    with pytest.raises(ValueError):
        ssagrad.pullback(function, V)
