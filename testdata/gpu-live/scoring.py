"""Compares loadline's reports with the real runs, and prints the figures."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from checker import describe
from hide import SITE
from layout import Json
from one_run import Outcome

LEAST_OWN_ERRORS = 0.9
GRADES = ["own error", "other error", "warning", "unverified", "verified"]
ERRORS = GRADES[:2]
FRAME = re.compile(r'^  File "([^<"][^"]*)", line (\d+)', re.M)
TRACEBACK = "Traceback (most recent call last):\n"


@dataclass
class Case:
    program: str
    # None for the healthy program.
    hidden: str | None
    outcome: Outcome
    report: Json

    def findings(self) -> list[Json]:
        """Return the errors and then the warnings, with those by the program's own path first."""
        found = [it for it in self.report["findings"] if it["severity"] != "note"]
        return sorted(found, key=lambda it: (it["severity"] != "error", not self.is_own(it)))

    def is_own(self, finding: Json) -> bool:
        """Say whether a finding's path is the command's: the interpreter, and then the program."""
        start = [PurePosixPath(step).name for step in finding["path"][:2]]
        return finding["purpose"] == "entry" and f"{self.program}.py" in start

    def news(self, healthy: "Case") -> list[Json]:
        known = {(it["fingerprint"], it["severity"]) for it in healthy.findings()}
        return [it for it in self.findings() if (it["fingerprint"], it["severity"]) not in known]

    def grade(self, healthy: "Case") -> str:
        if not (news := self.news(healthy)):
            return "verified" if self.report["verdict"] == "verified" else "unverified"
        if news[0]["severity"] == "warning":
            return "warning"
        return "own error" if self.is_own(news[0]) else "other error"


def failure(outcome: Outcome) -> str:
    """Return the exception that ended a run, or the one that it was raised from, with its innermost frames."""
    if not outcome.status:
        return "it works" if outcome.status == 0 else "it ran out of time"
    tracebacks = outcome.stderr.split(TRACEBACK)
    while len(tracebacks) > 1 and "was the direct cause" in tracebacks[-2]:
        tracebacks.pop()
    frames = list(FRAME.finditer(tracebacks[-1]))
    if not frames:
        return f"exit {outcome.status}: {outcome.stderr[-200:]!r}"
    below = tracebacks[-1][frames[-1].end() :].splitlines()[1:]
    exception = " ".join([line for line in below if line and not line.startswith(" ")][:1])
    places = [f"{frame[1].removeprefix(f'{SITE}/')}:{frame[2]}" for frame in reversed(frames[-2:])]
    return f"{exception[:200]} at {' < '.join(places)}"


def summary(finding: Json) -> str:
    return f"{finding['severity']}[{finding['rule']}] {finding['message']} ({' → '.join(finding['path'])})"


def print_healthy(case: Case) -> None:
    counts = Counter(it["severity"] for it in case.findings())
    print(f"{case.program}: {case.report['verdict']}, {counts['error']} errors, {counts['warning']} warnings")
    for finding in case.findings():
        print(f"  {summary(finding)}")
    for gap in case.report["gaps"]:
        print(f"  gap {describe(gap)}")


def print_row(name: str, broken: Counter[str], harmless: Counter[str]) -> None:
    cells = [broken.total(), *(broken[it] for it in GRADES), harmless.total(), *(harmless[it] for it in ERRORS)]
    print(f"{name:18}" + "".join(f"{cell:12}" for cell in cells))


def score(cases: list[Case]) -> bool:
    """Print all figures, and say whether the goal is met."""
    healthy = {case.program: case for case in cases if not case.hidden}
    broken: dict[str, Counter[str]] = {name: Counter() for name in healthy}
    harmless: dict[str, Counter[str]] = {name: Counter() for name in healthy}
    print("Healthy programs")
    for case in healthy.values():
        print_healthy(case)
    print("\nDisagreements")
    for case in cases:
        if not case.hidden:
            continue
        grade, news = case.grade(healthy[case.program]), case.news(healthy[case.program])
        if case.outcome.status is not None:
            (broken if case.outcome.status else harmless)[case.program][grade] += 1
        if case.outcome.status is None or (grade != "own error" if case.outcome.status else grade in ERRORS):
            said = summary(news[0]) if news else "no finding"
            print(f"{case.program} without {case.hidden}: {grade} | {failure(case.outcome)} | {said}")
    print(f"\n{'':18}" + "".join(f"{it:>12}" for it in ["BREAKING", *GRADES, "HARMLESS", *ERRORS]))
    for name in healthy:
        print_row(name, broken[name], harmless[name])
    all_broken, all_harmless = sum(broken.values(), Counter[str]()), sum(harmless.values(), Counter[str]())
    print_row("all", all_broken, all_harmless)
    share = all_broken["own error"] / max(all_broken.total(), 1)
    false_errors = sum(all_harmless[it] for it in ERRORS)
    print(f"\n{share:.1%} of the breaking mutants are errors by the program's own path")
    print(f"{false_errors} of the harmless mutants are errors")
    sound = all(case.report["verdict"] != "fails" for case in healthy.values())
    complete = all(case.outcome.status is not None for case in cases)
    return sound and complete and share >= LEAST_OWN_ERRORS and not false_errors
