#!/usr/bin/env python3
"""Imports each top-level module of large environments, and compares loadline's verdicts with the outcomes."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

# The sandbox and the reader of layouts are those of the test by mutation.
sys.path.append(str(Path(__file__).resolve().parent.parent / "mutation"))

import sandbox
from layout import Layout

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = ("pip", "conda", "debian")
SEVERITIES = ("error", "warning", "silent")
# Importing these does something other than define names.
LEFT_OUT = {"__main__", "antigravity", "this"}
# pkgutil passes over namespace packages, so directories are listed as well.
LIST_MODULES = """
import os, pkgutil, site, sys
sites = [path for path in site.getsitepackages() if os.path.isdir(path)]
names = {module.name for module in pkgutil.iter_modules(sites)} | sys.stdlib_module_names
names |= {entry.name for path in sites for entry in os.scandir(path) if entry.is_dir()} - {"__pycache__"}
print(*filter(str.isidentifier, names))
"""

Failures = dict[str, str | None]  # This maps each module to the last line of its traceback, if it has one.


@dataclass(frozen=True)
class Finding:
    """Two findings are equal if the same problem is reached the same way and is as severe."""

    fingerprint: str
    severity: str
    path: tuple[str, ...]
    message: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}\n        {' → '.join(self.path)}"


def really_import(image: Path) -> Failures:
    """Return the outcomes of an earlier measurement if its image and its way of running were the same."""
    layout = Layout(image / "oci")
    key = hashlib.sha256(f"{layout.whole['digest']} {sorted(LEFT_OUT)} {LIST_MODULES}".encode())
    key.update(Path(sandbox.__file__).read_bytes())
    record = image.parent / "outcomes" / f"{image.name}-{key.hexdigest()[:16]}.json"

    def python(code: str) -> sandbox.Outcome:
        return sandbox.run(sandbox.Job(str(image), layout.settings() | {"Cmd": ["python3", "-c", code]}))

    def failure(module: str) -> str | None:
        outcome = python(f"import {module}")
        return None if outcome.succeeded else outcome.complaint.rpartition("\n")[2]

    if not record.exists():
        listing = python(LIST_MODULES)
        if not listing.succeeded:
            sys.exit(f"{image.name} cannot list its modules:\n{listing.complaint}")
        modules = sorted(set(listing.answer.split()) - LEFT_OUT)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = dict(zip(modules, pool.map(failure, modules), strict=True))
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps(outcomes, indent=1))
    failures: Failures = json.loads(record.read_text())
    return failures


class Checker:
    """Asks loadline what it finds in one image because of some modules."""

    def __init__(self, binary: Path, cache: Path, image: Path) -> None:
        options = ["--format=json", "--no-config", f"--cache-dir={cache}"]
        self._command = [str(binary), "check", Layout(image / "oci").reference(), *options]
        self.known = self._check([])

    def findings(self, modules: list[str]) -> list[Finding]:
        """Return the errors, then the warnings, that the check without entries does not have."""
        new = [finding for finding in self._check(modules) if finding not in self.known]
        return sorted(new, key=lambda finding: SEVERITIES.index(finding.severity))

    def _check(self, modules: list[str]) -> list[Finding]:
        command = [*self._command, *(f"--entry=python:{module}" for module in modules)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"{' '.join(command)[:400]} exits with {done.returncode}:\n{done.stderr}")
        return [
            Finding(found["fingerprint"], found["severity"], tuple(found["path"]), found["message"])
            for found in json.loads(done.stdout)["findings"]
            if found["severity"] in SEVERITIES
        ]


Counts = Counter[tuple[bool, str]]  # This counts modules by whether they import, and by their verdict.


def judge_each(name: str, checker: Checker, failures: Failures, verbose: bool) -> Counts:
    counts = Counts()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = pool.map(checker.findings, [[module] for module in failures])
        for (module, failure), findings in zip(failures.items(), reports, strict=True):
            severity = findings[0].severity if findings else "silent"
            counts[failure is None, severity] += 1
            if failure is None and severity == "error":
                print(f"{name}: {module} imports, but gets an error\n    {findings[0]}", flush=True)
            elif failure is not None and severity != "error" and verbose:
                print(f"{name}: {module} fails, but gets no error ({severity})\n    {failure}", flush=True)
    return counts


def judge_together(name: str, checker: Checker, failures: Failures) -> bool:
    """Check all modules that import at once, and return whether that gives an error."""
    modules = [module for module, failure in failures.items() if failure is None]
    findings = checker.findings(modules)
    errors = sum(finding.severity == "error" for finding in findings)
    print(f"{name}: {len(modules)} modules that import get {errors} errors, {len(findings) - errors} warnings")
    for finding in findings:
        print(f"    {finding}", flush=True)
    return errors > 0


def show(table: dict[str, Counts]) -> None:
    print(f"\n{'':8}{'imports':>11}{'':16}{'fails to import':>19}")
    print(f"{'':8}" + "".join(f"{severity:>9}" for severity in SEVERITIES * 2))
    for row, counts in (table | {"all": sum(table.values(), Counts())}).items():
        cells = [counts[imports, severity] for imports in (True, False) for severity in SEVERITIES]
        print(f"{row:8}" + "".join(f"{cell:9}" for cell in cells))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to measure")
    parser.add_argument("out", metavar="OUT", type=Path, help="where layers, images and outcomes are kept")
    parser.add_argument("names", metavar="ENV", nargs="*", default=[], help="pip, conda, debian; default: all")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the failures that get no error")
    parser.add_argument("--only", metavar="X,Y", help="check only these modules")
    parser.add_argument("--together", action="store_true", help="one check of all modules that import")
    parser.add_argument("--no-build", action="store_true", help="take the images that OUT already has")
    parser.add_argument("--cache-dir", metavar="DIR", type=Path, help="keep loadline's layer cache here")
    args = parser.parse_intermixed_args()
    args.names = args.names or ENVIRONMENTS
    if unknown := set(args.names) - set(ENVIRONMENTS):
        parser.error(f"no environment is called {', '.join(sorted(unknown))}")
    return args


def main() -> int:
    args = parse_arguments()
    out = args.out.resolve()
    images = {name: out / f"imports-{name}" for name in args.names}
    build = [HERE / "build.sh", out, *(image.name for image in images.values())]
    if not args.no_build and (status := subprocess.run(build, check=False).returncode):
        return status

    outcomes = {name: really_import(image) for name, image in images.items()}
    if args.only:
        only = set(args.only.split(","))
        if unknown := only.difference(*outcomes.values()):
            sys.exit(f"no module is called {', '.join(sorted(unknown))}")
        outcomes = {
            name: {module: failures[module] for module in sorted(chosen)}
            for name, failures in outcomes.items()
            if (chosen := only & failures.keys())
        }

    table = {}
    false_error = False
    # By default the layer cache starts empty, so that no facts come from another build of loadline.
    with tempfile.TemporaryDirectory() as scratch:
        for name, failures in outcomes.items():
            checker = Checker(args.loadline.resolve(), args.cache_dir or Path(scratch), images[name])
            for finding in checker.known:
                if finding.severity == "error" or args.verbose or args.together:
                    print(f"{name}: with no entry\n    {finding}")
            if args.together:
                false_error |= judge_together(name, checker, failures)
            else:
                table[name] = judge_each(name, checker, failures, args.verbose)
                false_error |= table[name][True, "error"] > 0
    if table:
        show(table)
    return int(false_error)


if __name__ == "__main__":
    sys.exit(main())
