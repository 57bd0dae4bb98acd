"""Asks loadline about an image."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from layout import Json


@dataclass(frozen=True)
class Finding:
    """Two findings are equal if they have the same fingerprint and severity."""

    fingerprint: str
    severity: str
    message: str = field(compare=False)
    fix: str = field(compare=False)
    lines: list[str] = field(compare=False)


@dataclass
class Report:
    findings: list[Finding]  # These are the errors, then the warnings.
    verdict: str  # This is "fails", "unverified" or "verified".
    gaps: list[Json]


@dataclass
class Checker:
    binary: Path
    cache: Path

    def ask(self, subcommand: str, reference: str) -> Json:
        """Return what loadline prints as JSON. A command that reaches no verdict stops the measurement."""
        options = ["--format=json", "--no-config", f"--cache-dir={self.cache}"]
        command = [str(self.binary), subcommand, reference, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"loadline {subcommand} exits with {done.returncode} on {reference}:\n{done.stderr}")
        answer: Json = json.loads(done.stdout)
        return answer

    def report(self, reference: str) -> Report:
        report = self.ask("check", reference)
        found = []
        for severity in ("error", "warning"):
            for finding in report["findings"]:
                if finding["severity"] == severity:
                    fix = finding["fix"]
                    found.append(
                        Finding(finding["fingerprint"], severity, finding["message"], fix["text"], fix["lines"])
                    )
        # A release that has no verdicts can still be measured, and none of its passes is a proof.
        verdict = report.get("verdict", "unverified" if report["passed"] else "fails")
        return Report(found, verdict, report.get("gaps", []))

    def findings(self, reference: str) -> list[Finding]:
        return self.report(reference).findings


def describe(gap: Json) -> str:
    place = ":".join(str(gap[key]) for key in ("file", "line") if gap.get(key))
    return f"{place or 'the image'}: {gap['kind']}: {gap['message']}"
