"""The minimum cut of a four-connected grid, by the search trees of Boykov and Kolmogorov (2004).

An edge array has shape `(2, H, W)`: plane 0 joins each pixel to the one below, plane 1 to the one
on its right. Edges that would leave the grid must be zero. All numbers are integers, so the cut is
exact and the search always ends.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseless.backend import inlined, kernel

Integers = NDArray[np.int64]

# A node's arcs lead down, right, up and left, so `arc ^ 2` is the way back.
_TERMINAL, _ORPHAN = 4, 5  # parents that are not arcs
_SOURCE, _FREE, _SINK = 1, 0, -1
_FAR = 1 << 30
_UNLIMITED = 1 << 62


class _Forest(NamedTuple):
    """The residual graph, and the trees that grow in it from the source and from the sink."""

    steps: Integers  # from a node's index to its neighbour's, for each arc
    residual: Integers  # (nodes, 4)
    excess: Integers  # what the source can still send to a node or, if negative, the sink take
    tree: NDArray[np.int8]
    parent: NDArray[np.int8]
    depth: NDArray[np.int32]  # arcs between a node and its terminal ...
    checked: Integers  # ... as of this augmentation
    following: NDArray[np.int32]  # the queue of active nodes as a linked list; 0 if not in it
    orphans: NDArray[np.int32]  # a ring: first come, first served keeps the trees shallow


def minimum_cut(forward: Integers, backward: Integers, flow: Integers) -> NDArray[np.bool_]:
    """The smallest set of pixels whose boundary costs least. It is empty if none costs below zero.

    Parameters
    ----------
    forward, backward
        What an edge costs if only its first pixel is in the set, and if only its second is.
        Either may be negative, but not their sum.
    flow
        Any flow along the edges to start from, overwritten with the maximum flow. That of a
        similar problem saves most of the work.
    """
    _, height, width = flow.shape
    # Moving flow f along an edge takes f from one cost, adds it to the other, and leaves the rest
    # to the terminals. Within these limits no capacity is negative.
    np.clip(flow, -backward, forward, out=flow)
    nodes = (height + 2) * width + 1  # idle rows above and below spare all checks of bounds
    forest = _Forest(
        steps=np.array([width, 1, -width, -1], np.int64),
        residual=np.zeros((nodes, 4), np.int64),
        excess=np.zeros(nodes, np.int64),
        tree=np.zeros(nodes, np.int8),
        parent=np.full(nodes, _TERMINAL, np.int8),
        depth=np.zeros(nodes, np.int32),
        checked=np.zeros(nodes, np.int64),
        following=np.zeros(nodes, np.int32),
        orphans=np.empty(nodes, np.int32),
    )
    pixels = slice(width, (height + 1) * width)
    _connect(forest, forward.reshape(2, -1), backward.reshape(2, -1), flow.reshape(2, -1))
    _saturate(forest)
    np.subtract(forward, forest.residual[pixels, :2].T.reshape(flow.shape), out=flow)
    return forest.tree[pixels].reshape(height, width) == _SOURCE


@kernel
def _connect(forest: _Forest, forward: Integers, backward: Integers, flow: Integers) -> None:
    """Fill in the capacities that `flow` leaves."""
    for pixel in range(flow.shape[1]):
        node = pixel + forest.steps[0]
        for arc in range(2):
            other, sent = node + forest.steps[arc], flow[arc, pixel]
            forest.residual[node, arc] = forward[arc, pixel] - sent
            forest.residual[other, arc ^ 2] = backward[arc, pixel] + sent
            forest.excess[node] -= sent
            forest.excess[other] += sent


@kernel
def _saturate(forest: _Forest) -> None:
    """Grow both trees, and send flow wherever they touch, until neither can grow."""
    tree, following = forest.tree, forest.following
    last = 0  # Node 0 is idle, and heads the queue. The last node follows itself.
    for node in range(len(tree)):
        if forest.excess[node] != 0:
            tree[node] = _SOURCE if forest.excess[node] > 0 else _SINK
            last = _activate(following, last, node)

    clock = 0
    while last != 0:
        node = following[0]
        arc = -1
        if tree[node] != _FREE:
            arc, last = _grow(forest, node, last)
        if arc < 0:
            if node == last:
                last = 0
            following[0], following[node] = following[node], 0
            continue
        if tree[node] == _SINK:
            node, arc = node + forest.steps[arc], arc ^ 2
        clock += 1
        last = _adopt(forest, _augment(forest, node, arc), clock, last)


@inlined
def _activate(following: NDArray[np.int32], last: int, node: int) -> int:
    """Queue a node unless it is queued, and return the queue's last."""
    if following[node] != 0:
        return last
    following[last] = following[node] = node
    return node


@inlined
def _outward(forest: _Forest, side: int, node: int, arc: int) -> int:
    """The capacity that would let the tree `side` reach from `node` along `arc`."""
    if side == _SOURCE:
        return forest.residual[node, arc]
    return forest.residual[node + forest.steps[arc], arc ^ 2]


@inlined
def _grow(forest: _Forest, node: int, last: int) -> tuple[int, int]:
    """Claim a node's free neighbours. Return an arc into the other tree, or −1, and `last`."""
    tree, depth, checked = forest.tree, forest.depth, forest.checked
    side = tree[node]
    for arc in range(4):
        if _outward(forest, side, node, arc) == 0:
            continue
        other = node + forest.steps[arc]
        if tree[other] == -side:
            return arc, last
        if tree[other] == _FREE:
            tree[other] = side
            last = _activate(forest.following, last, other)
        elif checked[other] > checked[node] or depth[other] <= depth[node]:
            continue  # its own way to the terminal is no longer
        forest.parent[other] = arc ^ 2
        depth[other], checked[other] = depth[node] + 1, checked[node]
    return -1, last


@inlined
def _augment(forest: _Forest, tail: int, bridge: int) -> int:
    """Fill the path through the arc `bridge` out of `tail`. Return how many orphans that makes."""
    head = tail + forest.steps[bridge]
    amount = min(
        forest.residual[tail, bridge],
        _bottleneck(forest, _SOURCE, tail),
        _bottleneck(forest, _SINK, head),
    )
    forest.residual[tail, bridge] -= amount
    forest.residual[head, bridge ^ 2] += amount
    count = _send(forest, _SOURCE, tail, amount, 0)
    return _send(forest, _SINK, head, amount, count)


@inlined
def _bottleneck(forest: _Forest, side: int, node: int) -> int:
    """The most that can flow between a node and its terminal."""
    amount = _UNLIMITED
    while forest.parent[node] != _TERMINAL:
        arc = forest.parent[node]
        node += forest.steps[arc]
        amount = min(amount, _outward(forest, side, node, arc ^ 2))
    return min(amount, side * forest.excess[node])


@inlined
def _send(forest: _Forest, side: int, node: int, amount: int, count: int) -> int:
    """Send flow between a node and its terminal. Add those whom it cuts off to `count` orphans."""
    while forest.parent[node] != _TERMINAL:
        arc = forest.parent[node]
        above = node + forest.steps[arc]
        forest.residual[node, arc] += side * amount
        forest.residual[above, arc ^ 2] -= side * amount
        if _outward(forest, side, above, arc ^ 2) == 0:
            count = _orphan(forest, count, node)
        node = above
    forest.excess[node] -= side * amount
    return _orphan(forest, count, node) if forest.excess[node] == 0 else count


@inlined
def _orphan(forest: _Forest, count: int, node: int) -> int:
    forest.parent[node] = _ORPHAN
    forest.orphans[count % len(forest.orphans)] = node
    return count + 1


@inlined
def _adopt(forest: _Forest, count: int, clock: int, last: int) -> int:
    """Give each orphan the parent nearest to its terminal, or set it free. Return `last`."""
    steps, tree, parent = forest.steps, forest.tree, forest.parent
    done = 0
    while done < count:
        node = forest.orphans[done % len(forest.orphans)]
        done += 1
        side, nearest = tree[node], _FAR
        choice = _ORPHAN
        for arc in range(4):
            other = node + steps[arc]
            if tree[other] == side and _outward(forest, side, other, arc ^ 2) > 0:
                depth = _depth(forest, other, clock)
                if depth < nearest:
                    choice, nearest = arc, depth
        if choice != _ORPHAN:
            parent[node], forest.depth[node], forest.checked[node] = choice, nearest + 1, clock
            continue
        tree[node] = _FREE
        for arc in range(4):
            other = node + steps[arc]
            if tree[other] == side:
                if _outward(forest, side, other, arc ^ 2) > 0:
                    last = _activate(forest.following, last, other)
                if parent[other] == arc ^ 2:
                    count = _orphan(forest, count, other)
    return last


@inlined
def _depth(forest: _Forest, start: int, clock: int) -> int:
    """How far a node is from its terminal, or `_FAR` if cut off. The way up remembers it."""
    steps, parent, depth, checked = forest.steps, forest.parent, forest.depth, forest.checked
    node, distance = start, 0
    while checked[node] != clock and parent[node] < _TERMINAL:
        node += steps[parent[node]]
        distance += 1
    if parent[node] == _ORPHAN:
        return _FAR
    if parent[node] == _TERMINAL:
        depth[node] = 0
    total = distance + depth[node]
    node = start
    for climbed in range(distance):
        depth[node], checked[node] = total - climbed, clock
        node += steps[parent[node]]
    return total
