"""Counts and prints the measurements."""

import re
from collections import Counter, defaultdict
from trace.comparison import KINDS, SET_ASIDE, Coverage, Edge, counted
from trace.measure import Measurement

from checker import describe
from figures import Figures, share

VERDICTS = ("fails", "unverified", "verified")
STATES = ("healthy", "broken", "harmless")
# Misses are recorded rather than hits, so that a point release which loads one file less is no failure.
MUST_NOT_FALL = ("healthy: verified", "broken: fails")
MUST_NOT_RISE = (
    "not in the graph",
    "not sure",
    "sure, not loaded",
    "healthy: fails",
    "broken: verified",
    "harmless: fails",
)


def percent(part: int, total: int) -> str:
    return f"{part / total:.1%}" if total else "-"


def short(path: str) -> str:
    return re.sub(r".*/(site|dist)-packages/|^/usr/lib/x86_64-linux-gnu/", "", path) or "(the command)"


def show_heading() -> None:
    print(f"{'':30}{'in the graph, of those loaded':^36}{'':18}{'sure,':>12}")
    kinds = f"{'programs':>12}{'libraries':>12}{'modules':>12}"
    print(f"{'image':18}{'verdict':12}{kinds}{'in graph':>10}{'sure':>8}{'not loaded':>12}")


def show_row(name: str, verdict: str, coverage: Coverage) -> None:
    row = f"{name:18}{verdict:12}"
    for kind in KINDS:
        row += f"{coverage.in_graph[kind]}/{coverage.loaded[kind]}".rjust(12)
    loaded = counted(coverage.loaded)
    row += f"{percent(counted(coverage.in_graph), loaded):>10}{percent(counted(coverage.sure), loaded):>8}"
    print(f"{row}{len(coverage.sure_unloaded):12}", flush=True)


def by_group(measurements: list[Measurement]) -> dict[str, list[Measurement]]:
    groups = defaultdict(list)
    for measurement in measurements:
        groups[measurement.group].append(measurement)
    return groups | {"all": measurements} if len(groups) > 1 else groups


def total(measurements: list[Measurement]) -> Coverage:
    coverage = Coverage()
    for measurement in measurements:
        coverage.add(measurement.coverage)
    return coverage


def show_totals(measurements: list[Measurement]) -> None:
    print()
    for group, members in by_group(measurements).items():
        show_row(group, "", total(members))
    coverage = total(measurements)
    aside = share(coverage.in_graph[SET_ASIDE], coverage.loaded[SET_ASIDE])
    print("Not counted: Python's standard library, and glibc's loader, NSS and gconv modules.")
    print(f"Of those that were loaded, the graph has {aside}.")


def show_sure_unloaded(measurements: list[Measurement], most: int | None) -> None:
    for measurement in measurements:
        paths = measurement.coverage.sure_unloaded
        if paths:
            print(f"\nSure in {measurement.name}, and not loaded:")
            for path in paths[:most]:
                print(f"    {short(path)}")
            if most and len(paths) > most:
                print(f"    and {len(paths) - most} more, which -v lists")


def show_lost_edges(measurements: list[Measurement], most: int) -> None:
    show_edges("lost", {it.name: it.coverage.lost for it in measurements}, most)
    show_edges("unsure", {it.name: it.coverage.unsure for it in measurements}, most)


def show_edges(kind: str, by_image: dict[str, Counter[Edge]], most: int) -> None:
    """One edge of a package is the same edge in every image, wherever the package is installed."""
    hidden: dict[Edge, int] = defaultdict(int)
    images: dict[Edge, list[str]] = defaultdict(list)
    for name, edges in by_image.items():
        for (parent, child), files in edges.items():
            edge = (short(parent), short(child))
            hidden[edge] += files
            images[edge].append(name)
    ranked = sorted(hidden, key=lambda edge: (-hidden[edge], edge))[:most]
    print(f"\nThe first {kind} edges, by the files that they hide ({len(ranked)} of {len(hidden)}):")
    for edge in ranked:
        print(f"{hidden[edge]:7}  {edge[0]} -> {edge[1]}  ({', '.join(images[edge])})")


def count_verdicts(measurements: list[Measurement]) -> dict[str, int]:
    counts = {f"{state}: {verdict}": 0 for state in STATES for verdict in VERDICTS}
    for measurement in measurements:
        counts[f"healthy: {measurement.report.verdict}"] += 1
        for mutant, report in measurement.mutants:
            counts[f"{'harmless' if mutant.outcome.started else 'broken'}: {report.verdict}"] += 1
    return counts


def show_verdicts(measurements: list[Measurement]) -> None:
    for group, members in by_group(measurements).items():
        counts = count_verdicts(members)
        print(f"\n{group:18}" + "".join(f"{verdict:>16}" for verdict in VERDICTS))
        for state in STATES:
            cells = [counts[f"{state}: {verdict}"] for verdict in VERDICTS]
            row = "".join(f"{cell:7}{percent(cell, sum(cells)):>9}" for cell in cells)
            print(f"  {state:16}{row}")


def show_disagreements(measurement: Measurement) -> None:
    name, report = measurement.name, measurement.report
    if report.verdict != "verified":
        print(f"\n{name} is healthy, and its verdict is {report.verdict}")
        for finding in report.findings:
            if finding.severity == "error":
                print(f"    error: {finding.message}")
        for gap in report.gaps:
            print(f"    {describe(gap)}")
    for mutant, its_report in measurement.mutants:
        without = f"\n{name} without the {mutant.deletion.kind} {mutant.deletion.name}"
        if not mutant.outcome.started and its_report.verdict != "fails":
            print(f"{without} is broken, and {its_report.verdict}")
            for line in mutant.outcome.output.splitlines()[-2:]:
                print(f"    {line[-200:]}")
        elif mutant.outcome.started and its_report.verdict == "fails" and report.verdict != "fails":
            print(f"{without} is harmless, and fails")
            print(f"    error: {its_report.findings[0].message}")


def recordable(measurements: list[Measurement]) -> Figures:
    figures = {}
    for measurement in measurements:
        coverage = measurement.coverage
        figures[measurement.name] = {
            "not in the graph": counted(coverage.loaded) - counted(coverage.in_graph),
            "not sure": counted(coverage.loaded) - counted(coverage.sure),
            "sure, not loaded": len(coverage.sure_unloaded),
        }
    return figures | {"verdicts": count_verdicts(measurements)}
