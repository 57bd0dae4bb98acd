#!/usr/bin/env python3
"""Runs whole programs on this machine's GPU without one package at a time, and compares with loadline.

Needs root, and a Python with the packages that the programs import. See README.md.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The reader of layouts is that of the test by mutation.
sys.path.append(str(Path(__file__).resolve().parent.parent / "mutation"))

import distributions
import machine_image
from layout import Json
from outcomes import Outcomes
from scoring import Case, failure, score

PROGRAMS = sorted((Path(__file__).resolve().parent / "programs").glob("*.py"))
START = time.monotonic()


def progress(text: str) -> None:
    print(f"[{time.monotonic() - START:4.0f} s] {text}", file=sys.stderr, flush=True)


def check(command: list[str], reference: str) -> Json:
    """Return the parts of a report that are about the start."""
    done = subprocess.run([*command, reference], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"loadline exits with {done.returncode} on {reference}:\n{done.stderr}")
    report = json.loads(done.stdout)
    findings = [it for it in report["findings"] if it["severity"] != "note" or it["purpose"] == "entry"]
    return {key: report[key] for key in ("verdict", "gaps", "coverage")} | {"findings": findings}


def measure(options: argparse.Namespace, work: Path, pool: ThreadPoolExecutor) -> bool:
    command = [options.loadline, "check", "--format=json", "--no-config", f"--cache-dir={work / 'cache'}"]
    command += options.check_option
    packing = pool.submit(machine_image.pack, work / "machine")
    installed = distributions.installed()
    outcomes = Outcomes(options.outcomes or work / "outcomes.json", installed, work)

    # Each image is a program and the distribution that it lacks, if any.
    images: list[tuple[Path, str | None]] = []
    programs = [program.resolve() for program in options.programs]
    working = 0
    for program, runs in zip(programs, pool.map(outcomes.whole, programs)):
        progress(f"{program.stem} loads {len(runs.loaded)} distributions: {failure(runs.healthy)}")
        if runs.healthy.status == 0:
            working += 1
            drawn = distributions.draw(
                f"{options.seed}:{program.stem}", runs.loaded, installed, options.mutants
            )
            images += [(program, hidden) for hidden in [None, *drawn]]
    removals = {hidden: installed[hidden].removal() if hidden else [] for hidden in {it for _, it in images}}
    running = [
        pool.submit(outcomes.mutant, program, hidden, removals[hidden]) if hidden else None
        for program, hidden in images
    ]

    machine = packing.result()
    progress("the machine is packed")
    tagged = {
        f"{program.stem}--{hidden or 'healthy'}": machine_image.application(machine, program, removals[hidden])
        for program, hidden in images
    }
    references = machine.tag(tagged)
    # One check fills the cache for all the others.
    reports = [check(command, reference) for reference in references[:1]]
    progress("its layers are scanned")
    checking = pool.map(lambda reference: check(command, reference), references[1:])
    ran = [
        run.result() if run else outcomes.programs[program.stem].healthy
        for (program, _), run in zip(images, running)
    ]
    progress("all mutants have an outcome")
    reports += checking
    progress(f"{len(reports)} images are checked")

    if options.reports:
        options.reports.write_text(json.dumps(dict(zip(tagged, reports))))
    cases = [
        Case(program.stem, hidden, outcome, report)
        for (program, hidden), outcome, report in zip(images, ran, reports)
    ]
    return score(cases) and working == len(programs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline")
    parser.add_argument("programs", nargs="*", type=Path, default=PROGRAMS, help="default: programs/*.py")
    parser.add_argument("--outcomes", type=Path, metavar="FILE", help="reuse and save the real runs here")
    parser.add_argument("--reports", type=Path, metavar="FILE", help="write each image's findings and gaps")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the machine's layers and the cache here")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--mutants", type=int, default=14, metavar="N", help="for each program (default: 14)")
    parser.add_argument("--check-option", action="append", default=[], metavar="OPTION", help="for loadline")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as temporary:
        work = (options.work or Path(temporary)).resolve()
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            return 0 if measure(options, work, pool) else 1
        finally:
            pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    sys.exit(main())
