import numpy as np
import pytest

import ssagrad
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import normal, rule_test

X, M, V = normal(2, 3, 4), normal(3, 4), normal(4)
MASK = M > 0
PICKS = np.array([[2, 0], [1, 1], [3, 0]])


def writing(write):
    def apply(x, m, v):
        write(m, v)
        return m * m

    return apply


def flat_writes(x, m, v):
    ridge = np.eye(3, dtype=v.dtype)
    ridge.flat[::4] += v[0]
    m.T.flat[[1, 5, 7]] = v[:2]
    m.flat[-1] = v[3] * m.flat[2]
    return ridge, m.flat[1:9:2], np.sum(m.flat), m.flat.copy()


def diagonal_sees_later_writes(x, m, v):
    diagonal = np.diag(m)
    m[1, 1] = v[0] ** 2
    return diagonal * v[1:]


CASES = [
    *calls(X, M, V, complex=True)(
        take=lambda x, m, v: (
            np.take(m, 5),
            m.take(1, 0),
            np.take(x, PICKS, -1),
            v.take([5, -6], mode="wrap"),
            np.take(v, [9, -1], mode="clip"),
        ),
        take_along_axis=lambda x, m, v: (
            np.take_along_axis(m, PICKS, 1),
            np.take_along_axis(m, PICKS[0], None),
            np.take_along_axis(m[:1], PICKS, -1),
        ),
        compress=lambda x, m, v: (np.compress([True, False, True], m, 1), m.compress([0, 1]), np.extract(MASK, m)),
        choose=lambda x, m, v: (np.choose([0, 2, 1, 1], m), np.choose(MASK, [v, 1.0]), np.choose(4, v, mode="wrap")),
        select=lambda x, m, v: (np.select([MASK, M > -1], [m, v], v[0]), np.select([MASK], [m])),
        put=writing(lambda m, v: np.put(m, [0, 5, 5, -1, 2], v[:3])),
        put_method=writing(lambda m, v: m.T.put(20, v, mode="clip")),
        put_along_axis=writing(lambda m, v: np.put_along_axis(m, PICKS, v[:2], 1)),
        place=writing(lambda m, v: np.place(m, MASK, v[:3])),
        putmask=writing(lambda m, v: np.putmask(m, MASK, v[:3])),
        copyto=writing(lambda m, v: np.copyto(m, v, where=MASK)),
        fill=writing(lambda m, v: m[0].fill(v[0])),
        fill_diagonal=writing(lambda m, v: (np.fill_diagonal(m, v[:2]), np.fill_diagonal(m.T[:, 1:], v[3], wrap=True))),
        sort_in_place=writing(lambda m, v: m.sort(0)),
        partition_in_place=writing(lambda m, v: m.partition(2)),
        flat=flat_writes,
        ndenumerate=lambda x, m, v: sum(i * j * value for (i, j), value in np.ndenumerate(m)),
        trim_zeros=lambda x, m, v: (
            np.trim_zeros(np.r_[0, 0, v, 0]),
            np.trim_zeros(np.r_[0, v, 0], "b"),
            np.trim_zeros(v),
        ),
        diag=lambda x, m, v: (
            np.diag(v),
            np.diag(v, -2),
            np.diag(m, 1),
            np.diagflat(m[:2, :2], 1),
            x.diagonal(-1, 2, 0),
            np.diag([v[0], 1]),
        ),
        trace=lambda x, m, v: (np.trace(m), x.trace(1, 1, 2), np.trace(m, dtype=complex)),
        triangles=lambda x, m, v: (np.tril(x), np.triu(m, 1), np.tril(v, -1)),
        diagonal_sees_later_writes=diagonal_sees_later_writes,
        sort=lambda x, m, v: (np.sort(x), np.sort(m, None), np.sort(list(v), kind="stable"), np.sort_complex(v)),
        partition=lambda x, m, v: (np.partition(x, 7, None), np.partition(m, (0, 2), axis=0)),
        unique=lambda x, m, v: (
            np.unique(np.r_[v, v]),
            np.unique(m, True, True, True),
            np.unique(m[[0, 1, 0]], axis=0, return_counts=True),
        ),
        unique_standard=lambda x, m, v: (np.sort(np.unique_values(m)), np.unique_all(v), np.unique_counts(v).values),
        sets=lambda x, m, v: (
            np.union1d(m, v),
            np.intersect1d(v, v[1:], return_indices=True),
            np.setdiff1d(v, v[:1]),
            np.setxor1d(v, ar2=np.r_[v[0], m[0]]),
        ),
    ),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


@pytest.mark.parametrize("spacing", [1.0, 1e-15, np.inf], ids=["apart", "nearly-tied", "infinite"])
def test_partition_follows_each_entry(spacing):
    x = np.random.default_rng(0).permutation(3000) * min(spacing, 1.0) + 1.0
    x[7] = 0.5 * spacing
    y, back = ssagrad.pullback(lambda x: np.partition(x, 1000), x)
    places = back(np.arange(3000.0))[0].astype(int)
    assert y.tolist() == np.partition(x, 1000).tolist() and y[places].tolist() == x.tolist()


def test_unique_follows_the_first_of_equal_entries():
    x = np.random.default_rng(0).integers(50, size=400).astype(float)
    slopes = ssagrad.grad(lambda x: np.sum(np.unique(x)))(x)
    assert np.flatnonzero(slopes).tolist() == sorted(np.unique(x, return_index=True)[1])
