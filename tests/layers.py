#!/usr/bin/env python3
"""Fails if folders include each other, or if a folder includes one that it must not know.

A folder and its subfolder count as two.
"""

import argparse
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

CHECKED = ("app", "capture", "core", "ui")
# Rows and numbers know nothing of the words that they are shown in.
WORDLESS = ("core/analysis", "core/store")
WORDS = ("core/present", "core/report")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


class Include(NamedTuple):
    file: PurePosixPath
    line: int
    header: PurePosixPath

    def __str__(self) -> str:
        return f"  {self.file}:{self.line}: {self.header}"


# For each folder, the other folders that it includes, with the lines that do so.
Graph = dict[PurePosixPath, dict[PurePosixPath, list[Include]]]


def includes_under(root: Path) -> Iterator[Include]:
    """Those of the project's own headers, found as the compiler finds them."""
    files = (file for top in CHECKED for file in (root / top).rglob("*") if file.suffix in (".h", ".cpp"))
    for file in sorted(files):
        for line, text in enumerate(file.read_text().splitlines(), start=1):
            if match := INCLUDE.match(text):
                candidates = ((folder / match[1]).resolve() for folder in (file.parent, root))
                header = next((path for path in candidates if path.is_file()), None)
                if header and header.is_relative_to(root):
                    source, target = (PurePosixPath(path.relative_to(root)) for path in (file, header))
                    yield Include(source, line, target)


def graph_of(includes: list[Include]) -> Graph:
    graph: Graph = defaultdict(dict)
    for include in includes:
        if include.file.parent != include.header.parent:
            graph[include.file.parent].setdefault(include.header.parent, []).append(include)
    return dict(graph)


def shortest_cycle(graph: Graph, start: PurePosixPath) -> list[PurePosixPath]:
    """The folders of the shortest way from `start` back to it, or none."""
    ways, seen = deque([[start]]), {start}
    while ways:
        way = ways.popleft()
        for folder in graph.get(way[-1], {}):
            if folder == start:
                return way
            if folder not in seen:
                seen.add(folder)
                ways.append([*way, folder])
    return []


def cycles(graph: Graph) -> Iterator[str]:
    found = {frozenset(cycle): cycle for start in graph if (cycle := shortest_cycle(graph, start))}
    for cycle in found.values():
        closed = [*cycle, cycle[0]]
        lines = [str(include) for a, b in zip(cycle, closed[1:], strict=True) for include in graph[a][b]]
        yield "\n".join([f"Folders include each other: {' -> '.join(map(str, closed))}", *lines])


def forbidden(includes: list[Include]) -> Iterator[str]:
    for lower in WORDLESS:
        for upper in WORDS:
            lines = [
                str(include)
                for include in includes
                if include.file.is_relative_to(lower) and include.header.is_relative_to(upper)
            ]
            if lines:
                yield "\n".join([f"{lower} must not include {upper}:", *lines])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parents[1])
    includes = list(includes_under(parser.parse_args().root.resolve()))
    faults = [*cycles(graph_of(includes)), *forbidden(includes)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
