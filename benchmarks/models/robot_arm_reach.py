"""Inverse kinematics cost of a five-joint arm: pose error, joint limits and manipulability."""

from math import cos, pi, sin

import numpy as np

#            a     alpha    d
DH_TABLE = [(0.05, pi / 2, 0.35), (0.42, 0.0, 0.0), (0.36, 0.0, 0.02), (0.0, pi / 2, 0.11), (0.0, 0.0, 0.09)]
LIMIT = np.deg2rad([170, 60, 140, 120, 175])


def link_transform(theta, a, alpha, d):
    ct, st, ca, sa = cos(theta), sin(theta), cos(alpha), sin(alpha)
    T = np.eye(4)
    T[:3, :3] = [[ct, -st * ca, st * sa], [st, ct * ca, -ct * sa], [0, sa, ca]]
    T[:3, 3] = a * ct, a * st, d
    return T


def frames(q):
    chain = [np.eye(4)]
    for theta, row in zip(q, DH_TABLE):
        chain += [chain[-1] @ link_transform(theta, *row)]
    return chain


def reach_cost(q, goal_position, goal_rotation, weights=(1.0, 0.2, 5.0, 0.01)):
    chain = frames(q)
    flange = chain.pop()
    tip = flange[:3, -1]
    J = np.column_stack([np.cross(T[:3, 2], tip - T[:3, 3]) for T in chain])
    cos_angle = (np.trace(goal_rotation.T @ flange[:3, :3]) - 1) / 2
    terms = {
        "position": np.linalg.norm(tip - goal_position),
        "attitude": np.arccos(np.clip(cos_angle, -1.0, 1.0)),
        "limits": np.sum(np.fmax(np.fabs(q) - LIMIT, 0) ** 2),
        "dexterity": -np.log(np.sqrt(np.linalg.det(J @ J.T))),
    }
    return np.dot(weights, list(terms.values()))


def arguments():
    return np.array([0.4, 1.2, -1.3, 0.5, -0.7]), np.array([0.5, 0.1, 0.4]), np.diag([1.0, -1.0, -1.0])


MODEL, WRT = reach_cost, (0, 1)
