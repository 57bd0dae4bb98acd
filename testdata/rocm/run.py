#!/usr/bin/env python3
"""Compares loadline's verdicts for AMD GPUs with what the real ROCm libraries do on a pretend driver."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from rocm import images, machine
from rocm.cases import Case, all_cases
from rocm.machine import Outcome

WORKING, FAILING = "really work", "really fail"
UNDECIDED = "turn on which kernels are launched, and must get a warning"


@dataclass(frozen=True)
class Verdict:
    status: int
    # These are the errors and warnings, or else why there is no report.
    lines: list[str]

    def agrees_with(self, case: Case, real: Outcome) -> bool:
        if case.turns_on_launch:
            return self.status == 0 and len(self.lines) == 1
        return self.status == 0 and not self.lines if real.works else self.status == 1


def truth(out: Path, case: Case, root: Path) -> Outcome:
    """What the program really does. It is run again only if the image, the machine or the variables change."""
    driver = out / "pretend-driver.so"
    host = [path.read_bytes() for path in (driver, machine.HERE / "machine.py", machine.HERE / "start.sh")]
    record = out / "truths" / f"{images.digest(root.name, case.gpu, case.variables, host)}.json"
    if not record.exists():
        outcome = machine.run(driver, root, images.ENTRY, case.gpu, case.variables)
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps(asdict(outcome)))
    return Outcome(**json.loads(record.read_text()))


def options(case: Case, root: Path) -> list[str]:
    variables = [f"--env={name}={value}" for name, value in case.variables.items()]
    return ["check", str(root), f"--entry={images.ENTRY}", f"--gpu={case.gpu}", *variables]


def verdict(loadline: Path, out: Path, case: Case, root: Path) -> Verdict:
    command = [str(loadline), *options(case, root), "--format=json", "--no-config", f"--cache-dir={out}/cache"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        return Verdict(done.returncode, done.stderr.splitlines())
    findings = [it for it in json.loads(done.stdout)["findings"] if it["severity"] != "note"]
    lines = [f"{it['severity']} {it['rule']}: {it['message']}" for it in findings]
    return Verdict(done.returncode, lines)


def describe(real: Outcome) -> str:
    lines = [line for line in real.output.splitlines() if line.strip()]
    failure = f"fails with {real.status}" if real.status else "launches nothing"
    return "works" if real.works else f"{failure}: {' | '.join(lines)[:200]}".rstrip(": ")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", type=Path)
    parser.add_argument("out", type=Path, metavar="DIR", help="what build.sh filled")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only cases with one of these in their name")
    parser.add_argument("--small", action="store_true", help="only the cases that CI runs")
    parser.add_argument("--verbose", action="store_true", help="also print the cases that agree")
    arguments = parser.parse_intermixed_args()
    loadline, out = arguments.loadline.resolve(), arguments.out.resolve()

    cases = [case for case in all_cases() if case.small or not arguments.small]
    cases = [case for case in cases if any(name in str(case) for name in arguments.names or [""])]
    if not cases:
        parser.error("no case has such a name")
    if missing := sorted({it.image.release for it in cases if not (out / "roots" / it.image.release).is_dir()}):
        parser.error(f"build.sh has not made {', '.join(missing)} in {out}")

    # A new hard link changes a file's time, so every image is made before loadline caches any.
    roots = {image: images.build(out, image) for image in dict.fromkeys(case.image for case in cases)}

    def judge(case: Case) -> tuple[Outcome, Verdict]:
        return truth(out, case, roots[case.image]), verdict(loadline, out, case, roots[case.image])

    counts: Counter[tuple[str, bool]] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case, (real, said) in zip(cases, pool.map(judge, cases)):
            agrees = said.agrees_with(case, real)
            kind = UNDECIDED if case.turns_on_launch else WORKING if real.works else FAILING
            counts[kind, agrees] += 1
            if not agrees:
                print(f"DISAGREES {case}\n  really {describe(real)}")
                print(f"  loadline {shlex.join(options(case, roots[case.image]))} exits with {said.status}")
                print("".join(f"    {line}\n" for line in said.lines), end="", flush=True)
            elif arguments.verbose:
                print(f"agrees    {case}: {describe(real)}", flush=True)
    for kind in (WORKING, FAILING, UNDECIDED):
        right, wrong = counts[kind, True], counts[kind, False]
        print(f"{right + wrong:5} {kind}, and loadline is wrong about {wrong}")
    agreed = sum(count for (_, agrees), count in counts.items() if agrees)
    print(f"{agreed} of {len(cases)} agree")
    return 0 if agreed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
