#!/usr/bin/env python3
"""Traces the real starts of other people's software, and compares them with loadline's graph and verdicts."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# This package must be found before the standard library's module of the same name.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from trace import tables
from trace.measure import measure

import figures
from checker import Checker

HERE = Path(__file__).resolve().parent
SEED = 1
GROUPS = ("ml", "servers")
# These stand on the base of the mutation suite's small applications.
SMALL = ["bowtie2", "datasette", "huggingface-hub", "supervisord"]
SMALL_FIGURES = HERE / "small.json"


def corpus() -> dict[str, str]:
    """Return the group of each image."""
    images = {}
    for group in GROUPS:
        for function in sorted(
            re.findall(r"^case_(\w+)\(\)", (HERE / f"{group}.sh").read_text(), re.MULTILINE)
        ):
            images[function.replace("_", "-")] = group
    return images


def selected(args: argparse.Namespace) -> dict[str, str]:
    wanted = SMALL if args.small else args.names or GROUPS
    return {name: group for name, group in corpus().items() if name in wanted or group in wanted}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to measure")
    parser.add_argument("out", metavar="OUT", type=Path, help="where layers, images and traces are kept")
    parser.add_argument("names", metavar="IMAGE", nargs="*", default=[], help="or ml, or servers; default: all")
    parser.add_argument("-v", "--verbose", action="store_true", help="list where verdict and run disagree")
    parser.add_argument("--edges", metavar="N", type=int, default=30, help="how many lost edges to list")
    parser.add_argument("--seed", type=int, default=SEED, help="draw other deletions")
    parser.add_argument("--small", action="store_true", help="run a few, and fail if a figure gets worse")
    parser.add_argument("--record", action="store_true", help="with --small, record the figures instead")
    parser.add_argument("--cache", metavar="DIR", type=Path, help="keep loadline's layer cache there")
    parser.add_argument("--no-build", action="store_true", help="take the images that OUT already has")
    args = parser.parse_intermixed_args()
    if args.record and not args.small:
        parser.error("--record needs --small")
    if args.small and (args.names or args.seed != SEED):
        parser.error("--small has its own images and seed")
    if args.small and not args.record and not SMALL_FIGURES.exists():
        parser.error(f"there is no {SMALL_FIGURES.name} to compare with; --record writes it")
    for name in args.names:
        if name not in corpus() and name not in GROUPS:
            parser.error(f"no image is called {name}")
    return args


def main() -> int:
    args = parse_arguments()
    out = args.out.resolve()
    images = selected(args)
    build = [HERE / "build.sh", out, *images]
    if not args.no_build and (status := subprocess.run(build, check=False).returncode):
        return status
    for name in images:
        if not (out / name / "env").exists():
            sys.exit(f"{name} is not built in {out}")

    measurements = []
    tables.show_heading()
    with tempfile.TemporaryDirectory() as cache:
        checker = Checker(args.loadline.resolve(), args.cache or Path(cache))
        for name, group in images.items():
            measurement = measure(out / name, group, checker, args.seed)
            tables.show_row(name, measurement.report.verdict, measurement.coverage)
            measurements.append(measurement)

    tables.show_totals(measurements)
    tables.show_sure_unloaded(measurements, most=None if args.verbose else 3)
    tables.show_lost_edges(measurements, args.edges)
    if args.verbose:
        for measurement in measurements:
            tables.show_disagreements(measurement)
    tables.show_verdicts(measurements)

    small = tables.recordable(measurements)
    if args.record:
        figures.record(small, SMALL_FIGURES)
    elif args.small and not figures.hold_up(small, SMALL_FIGURES, tables.MUST_NOT_FALL, tables.MUST_NOT_RISE):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
