"""Differentiate the smearing of a lattice field: with no rule, with a wrong rule, and with the right one."""

from dataclasses import dataclass

import numpy as np

import ssagrad


@dataclass
class Field:
    """A real matrix at each site."""

    sites: np.ndarray

    def __add__(self, other):
        return Field(self.sites + other.sites)

    def __mul__(self, other):
        return Field(self.sites @ other.sites)

    def __rmul__(self, weight):
        return Field(weight * self.sites)

    def transpose(self):
        return Field(self.sites.swapaxes(-1, -2))

    def trace(self):
        return np.trace(self.sites, axis1=-2, axis2=-1).sum()


def smear(w1, w2, field):
    return w1 * field + w2 * field * field


def action(w1, w2, field):
    smeared = smear(w1, w2, field)
    return (smeared * smeared).trace()


def rule_with(field_cotangent):
    def rule(w1, w2, field):
        def back(dy):
            return (
                ssagrad.thunk(lambda: (dy.transpose() * field).trace()),
                ssagrad.thunk(lambda: (dy.transpose() * field * field).trace()),
                ssagrad.thunk(lambda: field_cotangent(w1, w2, field, dy)),
            )

        return smear(w1, w2, field), back

    return rule


def tempting(w1, w2, field, dy):
    """This is the forward derivative. As a pullback it lacks two transposes."""
    return w1 * dy + w2 * (field * dy + dy * field)


def right(w1, w2, field, dy):
    return w1 * dy + w2 * (field.transpose() * dy + dy * field.transpose())


def report(title, args):
    d_w1, d_w2, d_field = gradients = ssagrad.gradient(action, *args)
    print(f"{title}: d/dw1 = {d_w1:.4f}, d/dw2 = {d_w2:.4f}, |d/dF| = {np.linalg.norm(d_field.sites):.4f}")
    try:
        ssagrad.check_grad(smear, *args)
        print("  check_grad passes")
    except AssertionError as error:
        print(f"  check_grad fails: {error}")
    return gradients


def main():
    args = 0.8, 0.2, Field(np.random.default_rng(0).normal(size=(2, 2, 3, 3)))
    automatic = report("no rule", args)
    ssagrad.rrule(smear)(rule_with(tempting))
    report("tempting rule", args)
    ssagrad.rrule(smear)(rule_with(right))
    return automatic, report("right rule", args)


if __name__ == "__main__":
    main()
