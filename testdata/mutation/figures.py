"""Counts verdicts, prints the counts, and compares them with recorded ones."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from checker import Report

WHOLE = "whole image"
COLUMNS = (
    "broken: error",
    "broken: warning",
    "broken: silent",
    "harmless: error",
    "harmless: warning",
    "harmless: silent",
)
MUST_NOT_FALL = ("broken: error", "whole: verified")
MUST_NOT_RISE = ("broken: silent", "harmless: error", "broken: verified")

Figures = dict[str, dict[str, int]]  # This holds a count for each row and column.


@dataclass
class Verdict:
    """What happened to one image when it ran, and the worst that loadline said about it."""

    application: str
    kind: str
    path: str
    broken: bool
    severity: str  # This is "error", "warning" or "silent".
    reason: str
    report: Report

    def column(self) -> str:
        return f"{'broken' if self.broken else 'harmless'}: {self.severity}"


def count(groups: dict[str, list[Verdict]]) -> Figures:
    figures = {}
    for row, verdicts in groups.items():
        figures[row] = dict.fromkeys(COLUMNS, 0)
        for verdict in verdicts:
            figures[row][verdict.column()] += 1
    return figures


def show(figures: Figures) -> None:
    print(f"\n{'':18}{'broken':>9}{'':18}{'harmless':>12}")
    print(f"{'':18}" + "".join(f"{column.split()[1]:>9}" for column in COLUMNS))
    for row, counts in figures.items():
        print(f"{row:18}" + "".join(f"{counts[column]:9}" for column in COLUMNS))


def count_verified(verdicts: list[Verdict]) -> dict[str, int]:
    counts = dict.fromkeys(("whole", "whole: verified", "broken", "broken: verified"), 0)
    for verdict in verdicts:
        if verdict.kind == WHOLE or verdict.broken:
            group = "broken" if verdict.broken else "whole"
            counts[group] += 1
            counts[f"{group}: verified"] += verdict.report.verdict == "verified"
    return counts


def share(part: int, total: int) -> str:
    return f"{part} of {total} ({part / total:.1%})" if total else "0 of 0"


def show_verified(counts: dict[str, int]) -> None:
    print(f"\nwhole images that are verified:   {share(counts['whole: verified'], counts['whole'])}")
    print(f"broken mutants that are verified: {share(counts['broken: verified'], counts['broken'])}")


def record(figures: Figures, file: Path) -> None:
    file.write_text(json.dumps(figures, indent=2) + "\n")


def hold_up(
    figures: Figures,
    file: Path,
    must_not_fall: Collection[str] = MUST_NOT_FALL,
    must_not_rise: Collection[str] = MUST_NOT_RISE,
) -> bool:
    """Print how the figures differ from the recorded ones, and return whether none is worse."""
    recorded: Figures = json.loads(file.read_text())
    held = True
    for row, counts in recorded.items():
        for column, before in counts.items():
            now = figures[row][column]
            fell = column in must_not_fall and now < before
            rose = column in must_not_rise and now > before
            if fell or rose:
                held = False
            if now != before:
                print(f"{'WORSE' if fell or rose else 'changed'}: {row}, {column}: {before} -> {now}")
    if figures != recorded:
        print(f"To accept these figures, --record writes them to {file.name}.")
    return held
