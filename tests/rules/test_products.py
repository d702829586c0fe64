import numpy as np

from tests.rules.table import case, normal, rule_test

SHAPES = [(3,), (3, 3), (2, 3, 3)]
EINSUMS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("kj, ji", (2, 3), (3, 4)),
    ("ij,ij->", (2, 3), (2, 1)),
    ("ij,ij->i", (1, 3), (2, 3)),
    ("ij,k->i", (2, 3), (4,)),
    ("...ij,...j->...i", (2, 1, 3, 2), (4, 2)),
    ("a...,...B", (2, 3), (3, 4)),
    ("ii", (3, 3)),
    ("iji->ji", (3, 2, 3)),
    ("ij->j", (2, 3)),
    ("iij,j->i", (2, 2, 3), (3,)),
    (",i->i", (), (3,)),
    ("i,i,i->", (3,), (3,), (3,)),
    ("ia,jb,kc,abc->kij", (2, 3), (2, 2), (4, 2), (3, 2, 2)),
]


def scale_diagonal(a):
    np.einsum("ii->i", a)[...] *= a[0, 1]
    return a


test_rule = rule_test(
    [
        *(
            case(f"matmul-{a}-{b}", lambda a, b: a @ b, normal(*a), normal(*b, seed=1), complex=True)
            for a in SHAPES
            for b in SHAPES
        ),
        case("outer", np.outer, normal(3), normal(2), complex=True),
        *(
            case(f"{f.__name__}-{a}-{b}", f, normal(*a), normal(*b, seed=1), complex=True)
            for f in (np.dot, np.inner, np.kron)
            for a, b in [((), (3,)), ((3,), (3,)), ((2, 3), (2, 3, 3)), ((2, 2, 3), (3,))]
        ),
        *(
            case(f"{f.__name__}-square", f, normal(3, 3), normal(3, 3, seed=1), complex=True)
            for f in (np.vdot, np.vecdot, np.tensordot, np.cross, np.linalg.matmul, np.linalg.cross)
        ),
        *(
            case(name, getattr(np, name), normal(3, 3), normal(3, 3, seed=1), complex=True)
            for name in ("matvec", "vecmat")
        ),
        case("linalg.outer", np.linalg.outer, normal(3), normal(2)),
        case("vecdot-axis", lambda a, b: np.vecdot(a, b, axis=0), normal(3, 2), normal(3), complex=True),
        case("tensordot-axes", lambda a, b: np.tensordot(a, b, ([2, 0], [0, 1])), normal(2, 3, 4), normal(4, 2)),
        case("tensordot-outer", lambda a, b: np.tensordot(a, b, 0), normal(2), normal(3)),
        case("cross-axes", lambda a, b: np.cross(a, b, axisa=0, axisc=0), normal(3, 2), normal(3)),
        case("cross-list", lambda a: np.cross([0, 0, 1], a), normal(3)),
        *(
            case(
                f"einsum-{subscripts}",
                lambda *arrays, subscripts=subscripts: np.einsum(subscripts, *arrays),
                *(normal(*shape, seed=k) for k, shape in enumerate(shapes)),
                complex=True,
            )
            for subscripts, *shapes in EINSUMS
        ),
        case("einsum-large", lambda a, b: np.einsum("ij,kj", a, b, optimize=True), normal(30, 20), normal(40, 20)),
        case("einsum-sublists", lambda a, b: np.einsum(a, [0, 1], b, [..., 1], [..., 0]), normal(2, 3), normal(4, 3)),
        case("einsum-view", scale_diagonal, normal(3, 3)),
        case("einsum-unread-nan", lambda a: np.einsum("ij,j", [[1, 2], [np.nan, 1]], a)[0], normal(2)),
        *(
            case(
                f"{f.__name__}-{mode}-{m}-{n}",
                lambda a, v, f=f, mode=mode: f(a, v, mode),
                normal(m),
                normal(n),
                complex=True,
            )
            for f in (np.convolve, np.correlate)
            for mode in ("full", "same", "valid")
            for m, n in [(6, 3), (5, 4), (2, 5)]
        ),
        case("convolve-number", np.convolve, 2.0, normal(3)),
        case("inv", np.linalg.inv, normal(2, 3, 3), complex=True),
        case("solve", np.linalg.solve, normal(3, 3), normal(3), complex=True),
    ]
)
