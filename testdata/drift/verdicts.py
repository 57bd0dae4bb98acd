"""Sets loadline's report on each mutant beside its real run, and counts how they agree."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from checker import Checker, Finding, Report
from figures import Figures, share

from drift import images, runs
from drift.corpus import WHOLE, Mutant

GROUPS = {
    "broken": ("error", "warning", "unverified", "verified"),
    "working": ("error", "warning", "silent"),
    WHOLE: ("error", "warning", "silent"),
    "errors": ("1", "2", "3+"),
}
COLUMNS = [f"{group}: {label}" for group, labels in GROUPS.items() for label in labels]
MUST_NOT_FALL = ("broken: error", "errors: 1")
MUST_NOT_RISE = ("broken: verified", "working: error", "whole: error", "whole: warning")
TITLES = ("broken mutants", "working mutants", "whole applications", "errors in a broken one")
WIDTH = 11


@dataclass
class Verdict:
    mutant: Mutant
    reference: str
    outcome: runs.Outcome
    report: Report
    new: list[Finding]  # A mutant is judged by the findings that the whole application does not have.

    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.new)

    def column(self) -> str:
        if self.outcome.status:
            group, otherwise = "broken", "verified" if self.report.verdict == "verified" else "unverified"
        else:
            group, otherwise = WHOLE if self.mutant.tag == WHOLE else "working", "silent"
        return f"{group}: {self.new[0].severity if self.new else otherwise}"

    def agrees(self) -> bool:
        return self.errors() == 1 if self.outcome.status else not self.new

    def __str__(self) -> str:
        said = " ".join(self.new[0].message.split())[:200] if self.new else "nothing new"
        several = f", {self.errors()} errors" if self.errors() > 1 else ""
        return f"{self.mutant} [{self.column()}{several}] | {self.outcome} | {said} | {self.reference}"


def judge(out: Path, mutants: list[Mutant], checker: Checker) -> list[Verdict]:
    verdicts: list[Verdict] = []
    for mutant, outcome in zip(mutants, runs.outcomes(out, mutants), strict=True):
        reference = images.reference(out, mutant)
        report = checker.report(reference)
        known = verdicts[0].report.findings if verdicts else []
        new = [finding for finding in report.findings if finding not in known]
        verdicts.append(Verdict(mutant, reference, outcome, report, new))
    return verdicts


def count(verdicts: list[Verdict]) -> dict[str, int]:
    counts = Counter(verdict.column() for verdict in verdicts)
    for verdict in verdicts:
        if verdict.outcome.status and (errors := verdict.errors()):
            counts[f"errors: {errors if errors < 3 else '3+'}"] += 1
    return {column: counts[column] for column in COLUMNS}


def show(figures: Figures) -> None:
    spans = [WIDTH * len(labels) for labels in GROUPS.values()]
    print(
        f"\n{'':20}" + "".join(f"{f' {title} ':-^{span - 2}}".rjust(span) for title, span in zip(TITLES, spans))
    )
    print(f"{'':20}" + "".join(f"{column.split()[1]:>{WIDTH}}" for column in COLUMNS))
    for row, counts in figures.items():
        print(f"{row:20}" + "".join(f"{counts[column]:{WIDTH}}" for column in COLUMNS))


def show_shares(counts: dict[str, int]) -> None:
    print()
    for text, column in (
        ("broken mutants that are errors", "broken: error"),
        ("broken mutants that are verified", "broken: verified"),
        ("working mutants that are errors", "working: error"),
        ("whole applications that are errors", "whole: error"),
        ("failed broken mutants with one error", "errors: 1"),
    ):
        group = column.partition(":")[0]
        total = sum(counts[f"{group}: {label}"] for label in GROUPS[group])
        print(f"{text + ':':38}{share(counts[column], total)}")
