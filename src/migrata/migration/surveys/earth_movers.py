"""The exact earth mover's distance, by the network simplex method (Ahuja, Magnanti and Orlin 1993).

A general linear programme gives the same figure a hundred times slower, and a score needs thousands.
"""

import numba
import numpy as np

from migrata.core.compiling import kernel


def earth_movers_distance(supply: np.ndarray, demand: np.ndarray, distances: np.ndarray) -> float:
    """The least mean distance that moves one distribution onto another, whatever their totals.

    `distances` is [supply, demand].
    """
    sources, sinks = supply > 0, demand > 0
    amounts = np.concatenate([supply[sources] / supply.sum(), demand[sinks] / demand.sum(), [0.0]])
    return _least_cost(amounts, np.ascontiguousarray(distances[np.ix_(sources, sinks)], float))


@kernel
def _least_cost(flow: np.ndarray, cost: np.ndarray) -> float:
    """The plan is a tree of the sources, the sinks and a root, with `flow` between each node and its parent.

    At first everything goes by way of the root, at a cost above that of any direct move.
    """
    sources, sinks = cost.shape
    root, dearest = sources + sinks, 2 * cost.max() + 1
    parent = np.full(root + 1, root)
    price = np.zeros(root + 1)
    price[sources:root] = dearest
    source, idle = 0, 0
    while idle < sources:
        source, idle = (source + 1) % sources, idle + 1
        sink = -1
        saving = 1e-13 * dearest
        for column in range(sinks):
            gain = price[sources + column] - price[source] - cost[source, column]
            if gain > saving:
                sink = sources + column
                saving = gain
        if sink >= 0:
            top = _pivot(parent, flow, sources, source, sink)
            _raise_branch(parent, price, top, saving if top == source else -saving)
            idle = 0
    total = 0.0
    for node in range(root):
        if parent[node] != root:
            total += flow[node] * cost[min(node, parent[node]), max(node, parent[node]) - sources]
    return total


@numba.njit
def _pivot(parent: np.ndarray, flow: np.ndarray, sources: int, source: int, sink: int) -> int:
    """Send all that can go round the loop that this link closes. Gives the end that has a new parent."""
    above_source = np.zeros(len(parent), np.bool_)
    node = source
    while not above_source[node]:
        above_source[node], node = True, parent[node]
    join = sink
    while not above_source[join]:
        join = parent[join]
    amount = np.inf
    emptied = -1
    top = -1
    for end in (source, sink):
        node = end
        while node != join:
            # Ties go to the last link round the loop, which keeps the method from cycling.
            falls = (node < sources) == (end == source)
            if falls and (flow[node] < amount or (flow[node] == amount and end == sink)):
                amount = flow[node]
                emptied = node
                top = end
            node = parent[node]
    for end in (source, sink):
        node = end
        while node != join:
            flow[node] += -amount if (node < sources) == (end == source) else amount
            node = parent[node]
    node = top
    above = source + sink - top
    while above != emptied:
        following, carried = parent[node], flow[node]
        parent[node], flow[node] = above, amount
        node, above, amount = following, node, carried
    return top


@numba.njit
def _raise_branch(parent: np.ndarray, price: np.ndarray, top: int, rise: float) -> None:
    within = np.zeros(len(parent), np.int8)  # 1 in the branch, -1 outside it, 0 not yet known
    within[top], within[-1] = 1, -1
    for start in range(len(parent)):
        known = start
        while not within[known]:
            known = parent[known]
        node = start
        while not within[node]:
            within[node], node = within[known], parent[node]
        price[start] += rise * (within[start] == 1)
