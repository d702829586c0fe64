import numpy as np

from tests.rules.table import case, normal, rule_test

SHAPES = [(3,), (3, 3), (2, 3, 3)]

test_rule = rule_test(
    [
        *(
            case(f"matmul-{a}-{b}", lambda a, b: a @ b, normal(*a), normal(*b, seed=1), complex=True)
            for a in SHAPES
            for b in SHAPES
        ),
        case("outer", np.outer, normal(3), normal(2), complex=True),
        case("inv", np.linalg.inv, normal(2, 3, 3), complex=True),
        case("solve", np.linalg.solve, normal(3, 3), normal(3), complex=True),
    ]
)
