#!/usr/bin/env python3
"""Compares loadline's verdicts on random containers with what Docker, Compose and a kubelet make of them."""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from deploy.containers import draw
from deploy.with_docker import by_compose, by_docker
from deploy.with_kubelet import by_kubelet

# Each has the chance that a container brings its own health check or probe.
ORACLES = {"docker": (by_docker, 0.1), "compose": (by_compose, 0.5), "kubelet": (by_kubelet, 0.35)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", type=Path)
    parser.add_argument("oracle", choices=ORACLES)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    oracle, checked = ORACLES[arguments.oracle]
    dice = random.Random(f"{arguments.oracle} {arguments.seed}")
    containers = [draw(dice, f"c{number}", checked) for number in range(arguments.count)]
    with tempfile.TemporaryDirectory() as scratch:
        loadline = [
            str(arguments.loadline.resolve()),
            "--format=json",
            "--no-config",
            f"--cache-dir={scratch}/cache",
        ]
        results = oracle(containers, loadline, Path(scratch))

    counts = Counter(("works" if result.real.works else "fails", result.verdict) for result in results)
    wrong = [
        it for it in results if it.verdict not in (("verified", "unverified") if it.real.works else ("fails",))
    ]
    for result in wrong:
        print(f"{result.written}\n  really: {result.real.works} {result.real.message.strip()[-300:]!r}")
        print(f"  loadline: {result.verdict} {result.findings}")
    for (real, verdict), count in sorted(counts.items()):
        print(f"{count:5} really {real}, loadline: {verdict}")
    print(f"{len(results) - len(wrong)} of {len(results)} agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
