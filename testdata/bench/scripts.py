#!/usr/bin/env python3
"""Times entry scripts of several shapes at two sizes, ten times apart: scripts.py LOADLINE [SMALL_SIZE]."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from synthetic import loader_and_libc

ROUNDS = 7
# What comes before the repeated line, the line by its number, and what comes after.
SHAPES: dict[str, tuple[str, Callable[[int], str], str]] = {
    "arms of a case": ('case "$(probe)" in', lambda n: f"m{n}) V{n}=1; exec probe {n} ;;", "esac"),
    "arms that go on": ('case "$(probe)" in', lambda n: f"m{n}) V{n}=1; probe {n} ;;", "esac"),
    "conditions": ("", lambda n: f"if probe {n}; then V{n}=1; fi", ""),
    "exports": ("", lambda n: f"export V{n}={n}", ""),
    "commands": ("set -e", lambda n: f"probe {n}", ""),
    "exports between commands": ("", lambda n: f"export V{n}={n}; probe {n}", ""),
    "written files": ("", lambda n: f"echo {n} >/tmp/f{n}; probe /tmp/f{n}", ""),
}


def cpu_seconds(command: list[str]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(ROUNDS):
        before = used()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(used() - before)
    return statistics.median(times)


def main() -> None:
    loadline, small = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 900
    with tempfile.TemporaryDirectory() as work:
        root = Path(work)
        for name, content in loader_and_libc().items():
            (root / name).parent.mkdir(parents=True)
            (root / name).write_bytes(content)
            (root / name).chmod(0o755)
        for name in ("bin", "tmp"):
            (root / name).mkdir()
        shutil.copy("/bin/dash", root / "bin/sh")
        shutil.copy("/bin/true", root / "bin/probe")

        def timed(lines: list[str]) -> float:
            (root / "entry").write_text("\n".join(["#!/bin/sh", *lines, "exec probe\n"]))
            (root / "entry").chmod(0o755)
            return cpu_seconds([loadline, "check", f"rootfs:{root}", "--entry", "/entry"])

        empty = timed([])
        print(f"An empty script takes {empty * 1000:.0f} ms of CPU time, which the last ratio leaves out.")
        for shape, (first, line, last) in SHAPES.items():
            few, many = (timed([first, *map(line, range(size)), last]) for size in (small, 10 * small))
            beyond = (many - empty) / max(few - empty, 0.001)
            print(f"{shape:26} {few * 1000:6.0f} ms {many * 1000:7.0f} ms {many / few:6.1f} {beyond:6.1f}")


if __name__ == "__main__":
    main()
