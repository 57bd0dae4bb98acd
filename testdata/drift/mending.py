"""Follows the lines that loadline prints for a broken mutant, and runs the mutant again."""

import hashlib
import tempfile
from collections import Counter
from pathlib import Path

from builder import BuildError
from figures import share
from fixes import recipe

from drift import runs
from drift.verdicts import Verdict


def sample(verdicts: list[Verdict], size: int, seed: int) -> list[Verdict]:
    """Choose among the broken mutants that loadline fails, taking from each application in turn."""
    failed = [verdict for verdict in verdicts if verdict.outcome.status and verdict.errors()]
    failed.sort(key=lambda verdict: hashlib.sha256(f"{seed} {verdict.mutant}".encode()).digest())
    taken: Counter[str] = Counter()
    turns = []
    for verdict in failed:
        taken[verdict.mutant.application.name] += 1
        turns.append((taken[verdict.mutant.application.name], verdict))
    return [verdict for _, verdict in sorted(turns, key=lambda turn: turn[0])[:size]]


def obstacle(out: Path, verdict: Verdict) -> str:
    """Return why the printed lines do not mend the mutant, or nothing if they do."""
    if not any(finding.lines for finding in verdict.new if finding.severity == "error"):
        return f"no error has a line to run: {verdict.new[0].fix}"
    lines = recipe(verdict.new)
    with (
        tempfile.TemporaryDirectory(dir=out) as trees,
        runs.assembled(out, verdict.mutant, Path(trees)) as build,
    ):
        try:
            for line in lines:
                build.follow(line)
        except BuildError as error:
            return f"a line fails: {' '.join(str(error).split())}"
        outcome = runs.run(build)
    return f"after {'; '.join(lines)}: {outcome}" if outcome.status else ""


def follow_fixes(out: Path, verdicts: list[Verdict], show_each: bool) -> None:
    print()
    mended = 0
    for verdict in verdicts:
        why = obstacle(out, verdict)
        mended += not why
        if why and show_each:
            print(f"{verdict.mutant} is not mended | {why} | {verdict.reference}", flush=True)
    print(f"mended by the printed lines: {share(mended, len(verdicts))}")
