"""Image error of a sphere-traced scene made from signed distance function combinators."""

import numpy as np

EYE = np.array([0.0, 0.6, -3.0])


def unit(v):
    return v / np.sqrt(v @ v)


def sphere(centre, radius):
    return lambda p: np.linalg.norm(p - centre) - radius


def floor(height):
    return lambda p: p[1] - height


def blend(f, g, k):
    def field(p):
        a, b = f(p), g(p)
        h = max(k - abs(a - b), 0.0) / k
        return min(a, b) - h**3 * k / 6

    return field


def march(scene, direction, far=7.0):
    t = 0.0
    for _ in range(40):
        d = scene(EYE + t * direction)
        if d < 1e-3:
            return t
        t += d
        if t > far:
            break
    return None


def shade(scene, direction, light):
    t = march(scene, direction)
    if t is None:
        return 0.6 + 0.3 * direction[1]
    p = EYE + t * direction
    normal = unit(np.array([scene(p + e) - scene(p - e) for e in 1e-2 * np.eye(3)]))
    return (0.1 + max(0.0, normal @ unit(light - p))) * np.exp(-0.05 * t)


def image_error(blobs, light, softness, target):
    scene = floor(-0.7)
    for *centre, radius in blobs:
        scene = blend(scene, sphere(np.array(centre), radius), softness)
    rows, cols = target.shape
    image = [
        [shade(scene, unit(np.array([u, v, 1.0])), light) for u in np.linspace(-0.3, 0.3, cols)]
        for v in np.linspace(0.1, -0.5, rows)
    ]
    return np.mean((np.array(image) ** (1 / 2.2) - target) ** 2)


def arguments():
    blobs = np.array([[-0.35, 0.05, 0.1, 0.62], [0.5, -0.1, -0.15, 0.45]])
    return blobs, np.array([2.0, 3.0, -2.5]), 0.4, np.random.default_rng(19).uniform(0.3, 0.9, (13, 16))


MODEL, WRT = image_error, (0, 1, 2)
