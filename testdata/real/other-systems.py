#!/usr/bin/env python3
"""Compares `loadline ldd` with the real loader of other architectures and library layouts.

Usage: other-systems.py LOADLINE OUT. Needs root, mmdebstrap, qemu-user-static and micromamba.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGES = "coreutils,curl,libc-bin,bash"
SAMPLE = 25


def debian(root: Path, architecture: str) -> None:
    options = ["--quiet", "--variant=extract", f"--architectures={architecture}", f"--include={PACKAGES}"]
    subprocess.run(["mmdebstrap", *options, "bookworm", root], check=True)


def red_hat(root: Path, glibc: str) -> None:
    """conda-forge's system root is CentOS's or AlmaLinux's own glibc, in their layout."""
    prefix = root.with_name(f"{root.name}-prefix")
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(prefix)]
    subprocess.run([*create, f"sysroot_linux-64={glibc}"], check=True)
    shutil.copytree(prefix / "x86_64-conda-linux-gnu/sysroot", root, symlinks=True)


def compare(loadline: str, root: Path, qemu: str) -> bool:
    shutil.copy(f"/usr/bin/qemu-{qemu}-static", root / "qemu")
    files = [f for f in sorted((root / "usr/bin").iterdir()) if f.is_file() and not f.is_symlink()]
    programs = [f"/usr/bin/{f.name}" for f in files if f.read_bytes().startswith(b"\x7fELF")]
    programs = sorted(programs, key=lambda program: not program.endswith("/curl"))[:SAMPLE]
    agreeing = 0
    for program in programs:
        trace = ["chroot", str(root), "/qemu", "-E", "LD_TRACE_LOADED_OBJECTS=1", program]
        listing = subprocess.run(trace, capture_output=True, text=True).stdout
        real = re.findall(r"(\S+) => (/\S+|not found)", listing)
        ldd = [loadline, "ldd", f"rootfs:{root}", program, "--format=json"]
        libraries = json.loads(subprocess.run(ldd, stdout=subprocess.PIPE).stdout)["libraries"]
        ours = [(lib["name"], lib["path"] or "not found") for lib in libraries if "ld-linux" not in lib["name"]]
        agreeing += bool(real) and real == ours
    check = subprocess.run([loadline, "check", f"rootfs:{root}"], stdout=subprocess.PIPE, text=True)
    print(f"{root.name}: {agreeing} of {len(programs)} agree; {check.stdout.splitlines()[-1]}", flush=True)
    return agreeing == len(programs) > 0


def main(loadline: str, out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)
    systems = [
        (debian, "arm64", "aarch64"),
        (debian, "i386", "i386"),
        (red_hat, "2.17", "x86_64"),
        (red_hat, "2.34", "x86_64"),
    ]
    results = []
    for build, variant, qemu in systems:
        root = out / f"{build.__name__}-{variant}"
        if not root.exists():
            build(root, variant)
        results.append(compare(loadline, root, qemu))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
