"""Transport planning: total travel time at a traffic equilibrium under tolls, with logit route choice."""

import heapq
from collections import Counter

import numpy as np
from scipy.special import softmax

ROADS = {"AB": (4, 30), "AC": (6, 40), "BC": (1.5, 20), "BD": (7, 35), "CD": (4, 30), "CE": (8, 25), "DE": (2, 45)}


def best_routes(costs, origin, destination, count=3):
    frontier, found = [(0.0, origin)], []
    while frontier and len(found) < count:
        cost, route = heapq.heappop(frontier)
        if route.endswith(destination):
            found.append((cost, route))
            continue
        for road, price in costs.items():
            if road[0] == route[-1]:
                heapq.heappush(frontier, (cost + price, route + road[1]))
    return zip(*found)


def travel_time(road, flow):
    free, capacity = ROADS[road]
    return free * (1 + 0.15 * pow(flow / capacity, 4))


def total_time(tolls, trips, sensitivity):
    flows = dict.fromkeys(ROADS, 0.0)
    for iteration in range(1, 7):
        costs = {road: travel_time(road, flow) + tolls.get(road, 0) for road, flow in flows.items()}
        loaded = Counter()
        for (origin, destination), travellers in trips.items():
            prices, routes = best_routes(costs, origin, destination)
            for route, share in zip(routes, softmax(-sensitivity * np.asarray(prices))):
                for start, end in zip(route, route[1:]):
                    loaded[start + end] += travellers * share
        flows = {road: flow + (loaded[road] - flow) / iteration for road, flow in flows.items()}
    return sum(flow * travel_time(road, flow) for road, flow in flows.items())


def cases():
    def args():
        return {"BC": 0.7, "CD": 1.1}, {("A", "D"): 35.0, ("A", "E"): 20.0, ("B", "E"): 15.0}, 0.6

    yield {"fn": total_time, "args": args, "wrt": (0, 1, 2)}
