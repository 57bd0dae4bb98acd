#!/usr/bin/env python3
"""Deletes one part at a time from working images, and compares loadline's verdicts with real runs."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import figures
import oracle
from checker import Checker, Finding, describe
from figures import WHOLE, Verdict
from layout import Layout
from parts import KINDS

HERE = Path(__file__).resolve().parent
SEED = 1
SMALL = ["black-tool", "fastapi-service", "flask-service", "shell-report"]
NOT_PYTHON = {"shell-report"}
SMALL_FIGURES = HERE / "small.json"


def applications(recipes: str) -> list[str]:
    functions = re.findall(r"^case_(\w+)\(\)", (HERE / recipes).read_text(), re.MULTILINE)
    return sorted(function.replace("_", "-") for function in functions)


def selected(args: argparse.Namespace) -> list[str]:
    if args.small:
        return SMALL
    if args.languages:
        return applications("languages.sh")
    names = args.names or applications("held-out.sh" if args.held_out else "recipes.sh")
    if not (args.names or args.held_out or args.python):
        names += applications("languages.sh")
    return [name for name in names if not (args.python and name in NOT_PYTHON)]


def worst(findings: list[Finding], otherwise: str = "") -> tuple[str, str]:
    """Return the severity and the message of the first finding."""
    return (findings[0].severity, findings[0].message) if findings else ("silent", otherwise)


def judge(image: Path, checker: Checker, seed: int) -> list[Verdict]:
    """Judge the whole image, and each mutant by the findings that the whole image does not have."""
    mutants = oracle.mutants(image, seed)
    layout = Layout(image / "oci")
    references = layout.add_mutants([mutant.path for mutant in mutants])
    whole = checker.report(layout.reference())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = list(pool.map(checker.report, references))

    verdicts = [Verdict(image.name, WHOLE, "nothing", False, *worst(whole.findings), whole)]
    for mutant, report in zip(mutants, reports, strict=True):
        new = [finding for finding in report.findings if finding not in whole.findings]
        severity, reason = worst(new, otherwise=mutant.complaint)
        verdicts.append(Verdict(image.name, mutant.kind, mutant.path, mutant.broken, severity, reason, report))
    return verdicts


def show_disagreements(verdicts: list[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.severity != ("error" if verdict.broken else "silent"):
            print(f"{verdict.application} without {verdict.path} ({verdict.kind}, {verdict.column()})")
            print(f"    {verdict.reason[:160]}", flush=True)
        if verdict.broken and verdict.report.verdict == "verified":
            print(f"{verdict.application} without {verdict.path} is broken, and verified", flush=True)
        if verdict.kind == WHOLE and verdict.report.verdict != "verified":
            print(f"{verdict.application} is whole, and its verdict is {verdict.report.verdict}")
            for gap in verdict.report.gaps:
                print(f"    {describe(gap)}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to measure")
    parser.add_argument("out", metavar="OUT", type=Path, help="where layers, images and outcomes are kept")
    parser.add_argument("names", metavar="APPLICATION", nargs="*", default=[], help="default: all")
    parser.add_argument("-v", "--verbose", action="store_true", help="list where verdict and run disagree")
    parser.add_argument("--seed", type=int, default=SEED, help="draw another sample")
    parser.add_argument("--small", action="store_true", help="run a few, and fail if a figure gets worse")
    parser.add_argument("--record", action="store_true", help="with --small, record the figures instead")
    parser.add_argument("--python", action="store_true", help="run only the Python applications")
    parser.add_argument("--languages", action="store_true", help="run only those in other languages")
    parser.add_argument("--held-out", action="store_true", help="run the held-out applications instead")
    parser.add_argument("--no-build", action="store_true", help="take the images that OUT already has")
    args = parser.parse_args()
    if args.record and not args.small:
        parser.error("--record needs --small")
    if args.small and (args.names or args.python or args.languages or args.seed != SEED):
        parser.error("--small has its own applications and seed")
    if args.held_out and (args.small or args.names):
        parser.error("--held-out has its own applications")
    if set(args.names) & set(applications("held-out.sh")):
        parser.error("a held-out application runs only with --held-out")
    return args


def main() -> int:
    args = parse_arguments()
    out = args.out.resolve()
    names = selected(args)
    if not names:
        sys.exit("no application is selected")
    build = [HERE / "build.sh", out, *names]
    if not args.no_build and (status := subprocess.run(build, check=False).returncode):
        return status

    by_application = {}
    # The layer cache starts empty, so that no facts come from another build of loadline.
    with tempfile.TemporaryDirectory() as cache:
        checker = Checker(args.loadline.resolve(), Path(cache))
        for name in names:
            by_application[name] = judge(out / name, checker, args.seed)
            if args.verbose:
                show_disagreements(by_application[name])

    by_kind: dict[str, list[Verdict]] = {kind: [] for kind in (*KINDS, WHOLE)}
    everything = []
    for verdicts in by_application.values():
        for verdict in verdicts:
            by_kind[verdict.kind].append(verdict)
            everything.append(verdict)
    if not args.held_out:
        figures.show(figures.count(by_application))
    figures.show(figures.count(by_kind | {"all": everything}))
    verified = figures.count_verified(everything)
    figures.show_verified(verified)

    small = figures.count(by_kind) | {"verdicts": verified}
    if args.record:
        figures.record(small, SMALL_FIGURES)
    elif args.small and not figures.hold_up(small, SMALL_FIGURES):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
