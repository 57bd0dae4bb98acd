#!/usr/bin/env python3
"""Measures audits of 500 and of 5,000 pods of the same 200 images, and how soon oversized YAML is refused.

Usage: pods.py LOADLINE BASE. BASE is an OCI layout, whose layers all images share.
Needs docker-registry and GNU time.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from many import Json, filled_registry, timed_audit

IMAGES = 200
# Each image is run in this many ways, so the larger audit has more containers to judge as well as more rows.
WAYS = 5
POD = "apiVersion: v1\nkind: Pod\n"
OVERSIZED = {
    "a million levels": POD + "spec: " + "[" * 1_000_000,
    "aliases that multiply": POD
    + "a0: &a0 [x]\n"
    + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 30)),
    "a long text, many times": POD + f"a: &a {'x' * 1_000_000}\nb: [{'*a,' * 100_000}]\n",
    "300 MB": POD + "a:\n" + "- x\n" * 75_000_000,
}


def pod(number: int, images: list[str]) -> Json:
    """No workload owns it, so it is a row of its own. It has about the size of one that kubectl lists."""
    settings = {f"SETTING_{n}": f"value {n}" for n in range(20)} | {"WAY": str(number // IMAGES % WAYS)}
    container = {
        "name": "main",
        "image": images[number % IMAGES],
        "env": [{"name": name, "value": value} for name, value in settings.items()],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    labels = {f"example.com/label-{n}": f"{number:032}" for n in range(60)}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"pod-{number}", "namespace": f"team-{number % 40}", "labels": labels},
        "spec": {"containers": [container], "volumes": [{"name": "scratch", "emptyDir": {}}]},
    }


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    loadline = sys.argv[1]
    with filled_registry(Path(sys.argv[2]), IMAGES) as (host, names, scratch):
        images, manifest, seconds = [f"{host}/{name}" for name in names], scratch / "pods.json", []
        for count in (500, 5000):
            items = [pod(number, images) for number in range(count)]
            manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4))
            print(f"{count} pods in {manifest.stat().st_size >> 20} MiB")
            seconds.append(timed_audit(loadline, str(manifest), scratch))
        print(f"ratio: {seconds[1] / seconds[0]:.1f}")
        for shape, text in OVERSIZED.items():
            (scratch / "large.yaml").write_text(text)
            start = time.monotonic()
            command = ["/usr/bin/time", "-qf", "%M KiB", loadline, "audit", str(scratch / "large.yaml")]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            print(
                f"{shape}: exit {done.returncode} in {time.monotonic() - start:.2f} s, {done.stderr[-300:]!r}"
            )


if __name__ == "__main__":
    main()
