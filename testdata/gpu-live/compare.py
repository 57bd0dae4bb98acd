#!/usr/bin/env python3
"""Builds CUDA programs, runs them on this machine's GPU, and compares with loadline's prediction.

Usage: compare.py LOADLINE. Needs nvcc and a GPU of compute capability 9.0.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "gpu-truth"
FAILURES = {"no-kernel-image", "ptx-too-new", "driver-too-old"}


def code(*targets: str) -> str:
    """`sm_90`, `compute_80` or `lto_90`, as options for nvcc."""
    return " ".join(f"-gencode arch=compute_{t.split('_')[1]},code={t}" for t in targets)


def one_unit(options: str) -> str:
    return f"nvcc {options} -o {{out}} probe.cu"


def two_units(first: str, second: str, both: str = "") -> str:
    return (
        f"nvcc {both} {second} -c -o {{out}}.o second.cu && "
        f"nvcc {both} {first} -DWITH_SECOND_UNIT -o {{out}} probe.cu {{out}}.o"
    )


def with_library(options: str, then: str = "true") -> str:
    return (
        f"nvcc {options} -cudart shared -shared -Xcompiler -fPIC -o {{out}}.so second.cu && {then} && "
        f"nvcc {code('sm_90')} -cudart shared -DWITH_SECOND_UNIT -o {{out}} probe.cu {{out}}.so"
    )


def with_lto(arch: str) -> str:
    return two_units(f"-arch={arch}", f"-arch={arch}", "-dlto -rdc=true")


RECIPES = {
    "static-sass90": one_unit(code("sm_90")),
    "static-sass80": one_unit(code("sm_80")),
    "static-sass100-sass120": one_unit(code("sm_100", "sm_120")),
    "static-ptx75": one_unit(code("compute_75")),
    "static-ptx100": one_unit(code("compute_100")),
    "static-sass90a": one_unit(code("sm_90a")),
    "static-default": one_unit(""),
    "static-all-major": one_unit("-arch=all-major"),
    "static-sass86-stripped": one_unit(code("sm_86") + " -Xlinker -s"),
    "static-sass80-debug": one_unit(code("sm_80") + " -G"),
    "static-sass89-compressed": one_unit(code("sm_89") + " --compress-mode=size -Xfatbin -compress-all"),
    "library-sass90": with_library(code("sm_90")),
    "library-sass80": with_library(code("sm_80")),
    "library-sass80-ptx80": with_library(code("sm_80", "compute_80")),
    "library-sass120f": with_library(code("sm_120f")),
    "library-sass80-stripped": with_library(code("sm_80"), "strip {out}.so"),
    "units-sass90-sass90": two_units(code("sm_90"), code("sm_90")),
    "units-sass90-ptx80": two_units(code("sm_90"), code("compute_80")),
    "units-sass90-sass86": two_units(code("sm_90"), code("sm_86")),
    "units-sass80-sass90": two_units(code("sm_80"), code("sm_90")),
    "units-rdc-sass90": two_units(code("sm_90"), code("sm_90"), "-rdc=true"),
    "units-rdc-sass80": two_units(code("sm_80"), code("sm_80"), "-rdc=true"),
    "units-rdc-sass80-ptx80": two_units("-arch=sm_80", "-arch=sm_80", "-rdc=true"),
    "lto-sass90": with_lto("sm_90"),
    "lto-sass80": with_lto("sm_80"),
    "lto-sass100": with_lto("sm_100"),
}


def build_and_run(program: Path) -> str:
    subprocess.run(RECIPES[program.name].format(out=program), shell=True, cwd=SOURCES, check=True)
    return subprocess.run([program], capture_output=True, text=True).stdout.strip()


def main(loadline: str) -> int:
    # Not under /tmp, whose files are only worth a note.
    with tempfile.TemporaryDirectory(dir="/opt") as directory:
        programs = [Path(directory, name) for name in RECIPES]
        with ThreadPoolExecutor() as pool:
            verdicts = list(pool.map(build_and_run, programs))
        profile = Path(directory, "host.toml")
        subprocess.run([loadline, "host", "--output", profile], check=True)
        check = [loadline, "check", "rootfs:/", "--format=json", f"--host={profile}"]
        check += ["--env=LD_LIBRARY_PATH", f"--env=PATH={directory}:{os.environ['PATH']}"]
        findings = json.loads(subprocess.run(check, stdout=subprocess.PIPE).stdout)["findings"]
    wrong = 0
    for program, verdict in zip(programs, verdicts):
        said = [f for f in findings if f["rule"] in FAILURES and str(program) in f["roots"]]
        is_right = bool(said) != verdict.startswith("0 ")
        wrong += not is_right
        predicted = ", ".join(f"{f['severity']}[{f['rule']}]" for f in said) or "runs"
        print(f"{'ok   ' if is_right else 'WRONG'} {program.name:26} {verdict:38} {predicted}")
    print(f"{len(programs) - wrong} passed, {wrong} failed")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
