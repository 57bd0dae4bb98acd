#!/usr/bin/env python3
"""Breaks working images, follows the lines that loadline prints to the letter, and runs each image again."""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import sandbox
from builder import Build, BuildError
from checker import Checker, Finding
from layout import Layout

HERE = Path(__file__).resolve().parent
LEAST_MENDED = 0.9


@dataclass
class Breakage:
    name: str
    manager: str
    application: str
    run: str
    small: bool = False


class Result(Enum):
    MENDED = "works"
    STILL_REPORTED = "fails, and the check says so"
    STILL_PASSES = "fails, and passes the check"
    FALSE_ERROR = "works, and has an error"


def check(build: Build, checker: Checker) -> list[Finding]:
    layout = Layout(build.image / "oci")
    [reference] = layout.tag({"built": layout.extended(build.layers(), build.settings)})
    return checker.findings(reference)


def recipe(findings: list[Finding]) -> list[str]:
    """Return the lines of the errors and warnings. Those that several findings share are pasted once."""
    blocks = dict.fromkeys(tuple(finding.lines) for finding in findings)
    return [line for block in blocks for line in block]


def attempt(breakage: Breakage, out: Path, checker: Checker, verbose: bool) -> Result:
    image = out / breakage.application
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        build = Build(image, Layout(image / "oci").settings(), Path(scratch))
        whole = sandbox.run(build.job())

        def works() -> bool:
            outcome = sandbox.run(build.job())
            return outcome.succeeded and outcome.answer == whole.answer

        build.follow(f"RUN {breakage.run}")
        if not whole.succeeded or works():
            sys.exit(f"{breakage.name} does not turn a working image into a broken one")
        findings = check(build, checker)
        story = [f"{finding.severity}: {finding.message}\n      {finding.fix}" for finding in findings]
        story += recipe(findings)
        try:
            for line in recipe(findings):
                build.follow(line)
        except BuildError as error:
            story.append(str(error))
        has_error = any(finding.severity == "error" for finding in check(build, checker))
        if works():
            result = Result.FALSE_ERROR if has_error else Result.MENDED
        else:
            result = Result.STILL_REPORTED if has_error else Result.STILL_PASSES
    print(f"{breakage.manager:6}{breakage.name:36}{result.value}", flush=True)
    if verbose or result != Result.MENDED:
        print("".join(f"    {line}\n" for line in story), end="", flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to measure")
    parser.add_argument("out", metavar="OUT", type=Path, help="where layers and images are kept")
    parser.add_argument("names", metavar="BREAKAGE", nargs="*", help="default: all")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the lines that worked, too")
    parser.add_argument("--small", action="store_true", help="run a few")
    parser.add_argument("--no-build", action="store_true", help="take the images that OUT already has")
    args = parser.parse_args()
    rows = tomllib.loads((HERE / "breakages.toml").read_text())
    if unknown := set(args.names) - set(rows):
        parser.error(f"no breakage is called {min(unknown)}")
    breakages = [Breakage(name, **rows[name]) for name in args.names or rows]
    breakages = [breakage for breakage in breakages if breakage.small or not args.small]
    out = args.out.resolve()
    if not args.no_build:
        subprocess.run([HERE / "build.sh", out, *sorted({it.application for it in breakages})], check=True)

    with tempfile.TemporaryDirectory() as cache:
        checker = Checker(args.loadline.resolve(), Path(cache))
        results = Counter(attempt(breakage, out, checker, args.verbose) for breakage in breakages)
    for result in Result:
        print(f"{results[result]:3} of {len(breakages)}: {result.value}")
    is_wrong = results[Result.STILL_PASSES] or results[Result.FALSE_ERROR]
    return int(bool(is_wrong) or results[Result.MENDED] < LEAST_MENDED * len(breakages))


if __name__ == "__main__":
    sys.exit(main())
