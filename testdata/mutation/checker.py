"""Asks loadline about an image."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Finding:
    """Two findings are equal if they have the same fingerprint and severity."""

    fingerprint: str
    severity: str
    message: str = field(compare=False)
    fix: str = field(compare=False)
    lines: list[str] = field(compare=False)


@dataclass
class Checker:
    binary: Path
    cache: Path

    def findings(self, reference: str) -> list[Finding]:
        """Return the errors, then the warnings. A check that reaches no verdict stops the measurement."""
        options = ["--format=json", "--no-config", f"--cache-dir={self.cache}"]
        command = [str(self.binary), "check", reference, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"loadline exits with {done.returncode} on {reference}:\n{done.stderr}")
        report = json.loads(done.stdout)
        found = []
        for severity in ("error", "warning"):
            for finding in report["findings"]:
                if finding["severity"] == severity:
                    fix = finding["fix"]
                    found.append(
                        Finding(finding["fingerprint"], severity, finding["message"], fix["text"], fix["lines"])
                    )
        return found
