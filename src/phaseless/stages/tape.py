"""Reverse-mode differentiation. A stage records how a gradient goes back to each of its inputs.

The gradient by a complex array has the derivatives by its real and imaginary parts as its own.
"""

import heapq
import itertools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from phaseless.backend import Array

Value: TypeAlias = Any
"""A plain array, or a `Traced` one."""
Values: TypeAlias = Mapping[str, Value]
Link: TypeAlias = tuple[Value, Callable[[Array], Array]]
"""An input of a stage, and the map from a gradient by the output to one by that input."""

_clock = itertools.count()


class Traced:
    """An array that remembers the stages that made it."""

    __slots__ = ("links", "time", "value")

    def __init__(self, value: Array, *links: Link) -> None:
        self.value, self.links, self.time = value, links, next(_clock)

    def __lt__(self, other: "Traced") -> bool:
        return self.time > other.time  # a heap gives the latest first


def plain(value: Value) -> Array:
    return value.value if isinstance(value, Traced) else value


def output(value: Array, *links: Link) -> Value:
    """The result of a stage. It is a plain array unless one of the inputs is traced."""
    traced = [link for link in links if isinstance(link[0], Traced)]
    return Traced(value, *traced) if traced else value


def gradients(result: Traced, by_result: Array, inputs: Values) -> dict[str, Array]:
    """A gradient by `result`, taken back to each of the traced `inputs` that it depends on."""
    found, waiting = {result: by_result}, [result]
    while waiting:
        node = heapq.heappop(waiting)
        by_node = found.pop(node) if node.links else None
        for source, back in node.links:
            if source in found:
                found[source] = found[source] + back(by_node)
            else:
                found[source] = back(by_node)
                heapq.heappush(waiting, source)
    return {name: found[one] for name, one in inputs.items() if one in found}
