"""What EXPLAIN says of a statement."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]


class Plan:
    """`"Index Scan" in plan` tells whether it has such a node, and `plan["Index Scan"]` is the first one's properties.

    A custom scan goes by its provider's name.
    """

    def __init__(self, explained: dict[str, Any]) -> None:
        self.explained = explained
        self.nodes = list(_walk(explained["Plan"]))

    @property
    def names(self) -> list[str]:
        """The nodes' names, each parent before its children."""
        return [_name(node) for node in self.nodes]

    def all(self, name: str) -> list[Node]:
        return [node for node in self.nodes if _name(node) == name]

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Node:
        if name not in self:
            raise KeyError(f"no {name} in {self.names}")
        return self.all(name)[0]

    def __repr__(self) -> str:
        return f"Plan({self.names})"

    def __str__(self) -> str:
        return json.dumps(self.explained, indent=2)


def _name(node: Node) -> str:
    return str(node.get("Custom Plan Provider", node["Node Type"]))


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", []):
        yield from _walk(child)
