#!/usr/bin/env python3
"""Lets the packages of working applications drift apart, and compares loadline's verdicts with real runs."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

# The package comes first, since it makes the modules of the test by mutation importable.
from drift import corpus, images, mending, verdicts

# isort: split
import figures
from checker import Checker

SEED = 1
SMALL = ["chat-client", "flask-site"]
SMALL_FIGURES = corpus.HERE / "small.json"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to measure")
    parser.add_argument("out", metavar="OUT", type=Path, help="where wheels, images and outcomes are kept")
    parser.add_argument("names", metavar="APPLICATION", nargs="*", default=[], help="default: all")
    parser.add_argument("-v", "--verbose", action="store_true", help="list where verdict and run disagree")
    parser.add_argument("--small", action="store_true", help="run a few, and fail if a figure gets worse")
    parser.add_argument("--record", action="store_true", help="with --small, record the figures instead")
    parser.add_argument("--held-out", action="store_true", help="run the held-out applications instead")
    parser.add_argument("--no-build", action="store_true", help="take the images that OUT already has")
    parser.add_argument("--fixes", metavar="N", type=int, default=0, help="follow the fixes of N mutants")
    parser.add_argument("--seed", type=int, default=SEED, help="draw another sample for --fixes")
    parser.add_argument("--cache", metavar="DIR", type=Path, help="keep loadline's layer cache here")
    args = parser.parse_args()
    if args.record and not args.small:
        parser.error("--record needs --small")
    if args.small + args.held_out + bool(args.names) > 1:
        parser.error("--small and --held-out have their own applications")
    if args.fixes < 0:
        parser.error("--fixes needs a number of mutants")
    if set(args.names) & set(corpus.applications(held_out=True)):
        parser.error("a held-out application runs only with --held-out")
    if unknown := set(args.names) - set(corpus.applications(held_out=False)):
        parser.error(f"no application is called {min(unknown)}")
    return args


def measure(args: argparse.Namespace, out: Path, checker: Checker) -> dict[str, list[verdicts.Verdict]]:
    applications = corpus.applications(args.held_out)
    by_application = {}
    for name in SMALL if args.small else args.names or applications:
        mutants = corpus.read_mutants(applications[name])
        if not args.no_build:
            images.build(out, mutants)
        elif not images.directory(out, applications[name]).exists():
            sys.exit(f"{name} is not built in {out}")
        by_application[name] = verdicts.judge(out, mutants, checker)
        for verdict in by_application[name]:
            if args.verbose and not verdict.agrees():
                print(verdict, flush=True)
    return by_application


def main() -> int:
    args = parse_arguments()
    out = args.out.resolve()
    build = [corpus.HERE / "build.sh", out]
    if not args.no_build and (status := subprocess.run(build, check=False).returncode):
        return status
    # By default the layer cache starts empty, so that no facts come from another build of loadline.
    with tempfile.TemporaryDirectory() as cache:
        checker = Checker(args.loadline.resolve(), (args.cache or Path(cache)).resolve())
        by_application = measure(args, out, checker)

    everything = [verdict for judged in by_application.values() for verdict in judged]
    rows = {} if args.held_out else {name: verdicts.count(judged) for name, judged in by_application.items()}
    totals = {}
    for kind in ("rebuilt", "moved"):
        totals[kind] = verdicts.count([verdict for verdict in everything if verdict.mutant.kind() == kind])
    totals["all"] = verdicts.count(everything)
    verdicts.show(rows | totals)
    verdicts.show_shares(totals["all"])
    if args.fixes:
        chosen = mending.sample(everything, args.fixes, args.seed)
        mending.follow_fixes(out, chosen, show_each=args.verbose or not args.held_out)

    if args.record:
        figures.record(rows, SMALL_FIGURES)
    elif args.small:
        return int(not figures.hold_up(rows, SMALL_FIGURES, verdicts.MUST_NOT_FALL, verdicts.MUST_NOT_RISE))
    return 0


if __name__ == "__main__":
    sys.exit(main())
