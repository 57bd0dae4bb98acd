#!/usr/bin/env python3
"""Runs NVIDIA's CDI hooks on dummy drivers, and compares the libcuda that then wins with loadline's.

Usage: cdi.py LOADLINE NVIDIA_CDI_HOOK. Needs root, gcc and Debian on x86-64, and no GPU.
"""

import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

SYSTEM = "usr/lib/x86_64-linux-gnu"
COMPAT = "usr/local/cuda/compat"
PROGRAM = "int puts(const char *); const char *cuWhich(void); int main(void) { return puts(cuWhich()) < 0; }"


@dataclass
class Case:
    host: str
    # The version of the image's cuda-compat, and the host branches in its note.
    compat: tuple[str, list[int]] | None
    # A file of ld.so.conf.d, and the directory that it names.
    listed: tuple[str, str] | None
    # The version of a driver in the image's system directory.
    baked: str | None


def cases() -> list[Case]:
    hosts = ["535.183.01", "545.23.08", "575.51.03", "580.95.05"]
    compats = [None, ("550.54.15", []), ("575.57.08", [535, 550, 570, 575])]
    listings = [None, ("00-cuda-compat.conf", COMPAT), ("00-a.conf", "opt/lib"), ("cuda.conf", "opt/lib")]
    return [Case(*parts) for parts in itertools.product(hosts, compats, listings, [None, "560.35.03"])]


def compile_c(source: str, output: Path, *flags: str) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-xc", "-", "-xnone", "-o", output, *flags], input=source, text=True, check=True)


def add_driver(root: Path, directory: str, version: str, branches: list[int]) -> Path:
    """A dummy that tells its version."""
    source = f'const char *cuWhich(void) {{ return "{version}"; }}\n'
    if branches:
        note = json.dumps(json.dumps({"format": 1, "driver": branches}))[1:-1]
        lines = ['.section .note.cuda.fwd_compatibility, "a", @note', ".balign 4", ".long 19, 2f - 1f, 0"]
        lines += ['.asciz "NVIDIA Corporation"', ".balign 4", f'1: .asciz "{note}"', "2: .balign 4"]
        source += f"__asm__({json.dumps('; '.join(lines))});"
    file = root / directory / f"libcuda.so.{version}"
    compile_c(source, file, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    return file


def make_image(root: Path, case: Case) -> None:
    for directory, version, branches in [
        ("opt/lib", "470.82.01", []),
        *([(COMPAT, *case.compat)] if case.compat else []),
        *([(SYSTEM, case.baked, [])] if case.baked else []),
    ]:
        file = add_driver(root, directory, version, branches)
        (file.parent / "libcuda.so.1").symlink_to(file.name)
    compile_c(PROGRAM, root / "app", str(root / "opt/lib/libcuda.so.1"))
    for directory in SYSTEM, "lib64", "etc/ld.so.conf.d", "proc", "tmp", "var/run":
        (root / directory).mkdir(parents=True, exist_ok=True)
    (root / "lib").symlink_to("usr/lib")
    shutil.copy(f"/{SYSTEM}/libc.so.6", root / SYSTEM)
    shutil.copy("/lib64/ld-linux-x86-64.so.2", root / "lib64")
    (root / "etc/debian_version").write_text("12\n")
    (root / "etc/ld.so.conf").write_text("include /etc/ld.so.conf.d/*.conf\n")
    (root / "etc/ld.so.conf.d/x86_64-linux-gnu.conf").write_text(f"/{SYSTEM}\n")
    if case.listed:
        (root / "etc/ld.so.conf.d" / case.listed[0]).write_text(f"/{case.listed[1]}\n")
    subprocess.run(["ldconfig", "-r", root], check=True)


def predicted(loadline: str, root: Path, host: str) -> str:
    """On a GeForce card, every driver but the host's is a finding."""
    command = [loadline, "check", f"rootfs:{root}", "--format=json", "--entry=/app", "--runtime=cdi"]
    report = json.loads(
        subprocess.run([*command, "--gpu=4090", f"--driver={host}"], stdout=subprocess.PIPE).stdout
    )
    messages = [finding["message"] for finding in report["findings"] if finding["rule"] == "driver-in-image"]
    return str(re.findall(r"\d{3}\.\d+\.\d+", messages[0])[0]) if messages else host


def real(hook: str, bundle: Path, host: str) -> str:
    root = bundle / "root"
    add_driver(root, SYSTEM, host, [])
    (bundle / "config.json").write_text(json.dumps({"root": {"path": str(root)}}))
    for arguments in [
        ["create-symlinks", "--link", f"libcuda.so.{host}::/{SYSTEM}/libcuda.so.1"],
        ["enable-cuda-compat", "--host-driver-version", host],
        ["update-ldcache", "--folder", f"/{SYSTEM}"],
    ]:
        state = json.dumps({"bundle": str(bundle)})
        # As under runc, the root is a mount point in a namespace of the container's own.
        enter = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$0" && exec "$@"', str(root)]
        subprocess.run([*enter, hook, "--quiet", *arguments], input=state, text=True, check=True)
    return subprocess.run(
        ["chroot", root, "/app"], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


def main(loadline: str, hook: str) -> int:
    wrong = not_hosts = 0
    for case in cases():
        with tempfile.TemporaryDirectory() as directory:
            make_image(Path(directory, "root"), case)
            said = predicted(loadline, Path(directory, "root"), case.host)
            winner = real(hook, Path(directory), case.host)
        not_hosts += winner != case.host
        if said != winner:
            wrong += 1
            print(f"WRONG {case}: {winner} wins, and loadline says {said}")
    print(f"{len(cases()) - wrong} right, {wrong} wrong; the image's own driver wins in {not_hosts}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
