"""Miss distance of a space probe in a planar n-body system built from small vector and body classes."""

import math
from itertools import combinations

G = 4 * math.pi**2  # au, years, solar masses


class Vec:
    __slots__ = ("x", "y")

    def __init__(self, x=0.0, y=0.0):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __neg__(self):
        return Vec(-self.x, -self.y)

    def __sub__(self, other):
        return self + -other

    def __mul__(self, k):
        return Vec(k * self.x, k * self.y)

    __rmul__ = __mul__

    def __abs__(self):
        return math.hypot(self.x, self.y)


class Body:
    def __init__(self, mass, pos, vel):
        self.mass, self.pos, self.vel = mass, pos, vel

    @classmethod
    def circular(cls, mass, radius, phase):
        c, s = math.cos(phase), math.sin(phase)
        return cls(mass, radius * Vec(c, s), math.sqrt(G / radius) * Vec(-s, c))

    def drift(self, dt):
        self.pos += self.vel * dt


def kick(bodies, dt):
    for a, b in combinations(bodies, 2):
        r = b.pos - a.pos
        pull = r * (G * dt / abs(r) ** 3)
        a.vel += b.mass * pull
        b.vel -= a.mass * pull


def miss_distance(burn, planet_mass, flight_time, steps=600):
    sun, target = Body(1.0, Vec(), Vec()), Body.circular(planet_mass, 1.52, 0.8)
    probe = Body.circular(0.0, 1.0, 0.0)
    probe.vel += burn
    bodies = [sun, target, probe]
    dt = flight_time / steps
    for _ in range(steps):
        for body in bodies:
            body.drift(dt / 2)
        kick(bodies, dt)
        for body in bodies:
            body.drift(dt / 2)
    return abs(probe.pos - target.pos) + 0.01 * abs(burn)


def arguments():
    return (Vec(0.1, 0.5), 0.001, 0.65)


MODEL, WRT = miss_distance, (0, 1, 2)
