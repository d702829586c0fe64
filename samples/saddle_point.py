"""Find a saddle point by nested gradient descent: the outer gradient goes through the inner optimiser."""

import ssagrad


def payoff(x, y):
    """Convex in x and concave in y, with its saddle at (1, 2)."""
    return (x - 1) ** 2 - (y - 2) ** 2 + (x - 1) * (y - 2)


def descend(f, start, steps):
    point = start
    for _ in range(steps):
        point = point - 0.3 * ssagrad.grad(f)(point)
    return point


def best_reply(x):
    return descend(lambda y: -payoff(x, y), 0.0, 20)


def worst_case(x):
    return payoff(x, best_reply(x))


def main():
    x = 5.0
    for steps in range(3, 16, 3):
        x = descend(worst_case, x, 3)
        print(f"after {steps:2} steps: x = {x:.6f}, y = {best_reply(x):.6f}")
    return x, best_reply(x)


if __name__ == "__main__":
    main()
