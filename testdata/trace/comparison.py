"""Compares what a start really loaded with loadline's graph."""

import re
from collections import Counter
from dataclasses import dataclass, field
from trace.reader import Trace

from layout import Json

KINDS = ("program", "library", "module")
CERTAINTIES = ("possible", "likely", "sure")
# These come with every Python and every glibc, and their number would hide what is particular to an image.
STANDARD_LIBRARY = re.compile(r"/lib/python3\.\d+/(?!(site|dist)-packages/)|^/etc/python3[^/]*/sitecustomize")
GLIBC_OWN = re.compile(r"/ld-linux[^/]*$|/gconv/|/libnss_(compat|dns|files|hesiod)\.so")
SET_ASIDE = "set aside"

Edge = tuple[str, str]  # This is a parent that is in the graph, and its child that is not.


@dataclass
class Coverage:
    """Each counter is by kind of file."""

    loaded: Counter[str] = field(default_factory=Counter)
    in_graph: Counter[str] = field(default_factory=Counter)
    sure: Counter[str] = field(default_factory=Counter)
    sure_unloaded: list[str] = field(default_factory=list)
    lost: Counter[Edge] = field(default_factory=Counter)  # Each edge has the number of files that it hides.
    unsure: Counter[Edge] = field(default_factory=Counter)  # The same for the files that are not sure.

    def add(self, other: "Coverage") -> None:
        self.loaded += other.loaded
        self.in_graph += other.in_graph
        self.sure += other.sure
        self.sure_unloaded += other.sure_unloaded
        self.lost += other.lost
        self.unsure += other.unsure


def counted(counter: Counter[str]) -> int:
    return sum(counter[kind] for kind in KINDS)


def is_set_aside(path: str) -> bool:
    return bool(STANDARD_LIBRARY.search(path) or GLIBC_OWN.search(path))


def surest_nodes(graph: Json) -> dict[str, Json]:
    nodes = {}
    for node in sorted(graph["nodes"], key=lambda node: CERTAINTIES.index(node["certainty"])):
        if node.get("path"):
            nodes[node["path"]] = node
    return nodes


def first_lost_edge(path: str, trace: Trace, nodes: dict[str, Json]) -> Edge:
    """Climb from a file that the graph lacks to the nearest ancestor that it has."""
    parent = trace.items[path].parent
    while parent and parent not in nodes:
        path, parent = parent, trace.items[parent].parent
    return parent, path


def was_loaded(node: Json, trace: Trace) -> bool:
    # A sourced script, a jar or the code of another language shows in a trace only by being opened.
    # Such code may be a whole directory, as a package of R is.
    shows_by_opening = node["kind"] in ("code", "program")
    if shows_by_opening and node["path"] in trace.opened:
        return True
    if node["kind"] == "code" and any(path.startswith(f"{node['path']}/") for path in trace.opened):
        return True
    return node["path"] in trace.items


def compare(trace: Trace, graph: Json) -> Coverage:
    nodes = surest_nodes(graph)
    sure = {path: node for path, node in nodes.items() if node["certainty"] == "sure"}
    coverage = Coverage()
    for path, item in trace.items.items():
        kind = SET_ASIDE if is_set_aside(path) else item.kind
        coverage.loaded[kind] += 1
        if path in nodes:
            coverage.in_graph[kind] += 1
            coverage.sure[kind] += path in sure
            if path not in sure and kind != SET_ASIDE:
                coverage.unsure[first_lost_edge(path, trace, sure)] += 1
        elif kind != SET_ASIDE:
            coverage.lost[first_lost_edge(path, trace, nodes)] += 1

    for path, node in sorted(nodes.items()):
        if node["certainty"] == "sure" and not is_set_aside(path) and not was_loaded(node, trace):
            coverage.sure_unloaded.append(path)
    return coverage
