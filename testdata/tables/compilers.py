#!/usr/bin/env python3
"""Compares loadline's verdict on `ptxas` and NVRTC with their own, for every architecture in the tables.

Usage: compilers.py LOADLINE WORKDIR [X.Y...].
Without releases, all that PyPI has are tried. Needs gcc, and no GPU.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import releases

GPUS = Path(__file__).resolve().parents[2] / "rules" / "gpus.toml"
PTX = ".version 6.0\n.target sm_30\n.address_size 64\n.visible .entry kernel() { ret; }\n"
PROGRAM = """
int nvrtcCreateProgram(), nvrtcCompileProgram(), nvrtcGetCUBIN();
int main(int count, char **options) {
    static char cubin[1 << 20];
    void *program;
    nvrtcCreateProgram(&program, "__global__ void kernel() {}", "kernel.cu", 0, 0L, 0L);
    return nvrtcCompileProgram(program, count - 1, options + 1) || nvrtcGetCUBIN(program, cubin);
}
"""
SITE = "usr/lib/python3.11/site-packages"
PTXAS = "triton/backends/nvidia/bin/ptxas"


def put(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def make_root(root: Path, ptxas: Path, nvrtc: Path) -> None:
    """A root with a program that compiles with NVRTC, and the layout of a Triton that has this `ptxas`."""
    for library in nvrtc.parent.glob("lib*"):
        put(library, root / "opt/lib" / library.name)
    command = ["gcc", "-std=gnu17", "-w", "-xc", "-", "-xnone", str(nvrtc), "-o", str(root / "opt/compile")]
    subprocess.run(
        [*command, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"], input=PROGRAM, text=True, check=True
    )
    put(Path("/bin/true"), root / "usr/bin/python3.11")
    listing = subprocess.run(["ldd", root / "opt/compile"], capture_output=True, text=True, check=True).stdout
    for file in re.findall(r"(?<=\s)/\S+", listing):
        if not file.startswith(str(root)):
            put(Path(file), root / file[1:])
    put(ptxas, root / SITE / PTXAS)
    write(root / SITE / "triton/__init__.py", "")
    write(root / SITE / "triton-3.2.0.dist-info/METADATA", "Name: triton\nVersion: 3.2.0\n")
    write(root / SITE / "triton-3.2.0.dist-info/RECORD", f"triton/__init__.py,,\n{PTXAS},,\n")
    write(root / "opt/kernel.ptx", PTX)


def refused_by_compilers(root: Path, archs: list[str]) -> set[tuple[str, str]]:
    refused = set()
    for arch in archs:
        assemble = [
            str(root / SITE / PTXAS),
            f"--gpu-name={arch}",
            str(root / "opt/kernel.ptx"),
            "-o",
            os.devnull,
        ]
        for tool, command in ("ptxas", assemble), ("libnvrtc", [str(root / "opt/compile"), f"-arch={arch}"]):
            if subprocess.run(command, capture_output=True).returncode != 0:
                refused.add((tool, arch))
    return refused


def refused_by_loadline(loadline: str, root: Path, archs: list[str]) -> set[tuple[str, str]]:
    command = [
        loadline,
        "check",
        f"rootfs:{root}",
        "--format=json",
        "--entry=/opt/compile",
        f"--gpu={','.join(archs)}",
    ]
    findings = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["findings"]
    unfit = [it for it in findings if it["rule"] == "unfit-compiler" and it["severity"] != "note"]
    return {(Path(it["subject"]).name.split(".")[0], it["gpu"]) for it in unfit}


def main(loadline: str, workdir: str, *chosen: str) -> int:
    archs = [f"sm_{row['arch']}" for row in tomllib.loads(GPUS.read_text())["generation"]]
    known = releases.all_releases()
    wrong = 0
    for version in chosen or known:
        ptxas, nvrtc = (
            releases.ptxas(known[version], Path(workdir)),
            releases.nvrtc(known[version], Path(workdir)),
        )
        with tempfile.TemporaryDirectory(dir=workdir) as directory:
            root = Path(directory).resolve()
            make_root(root, ptxas, nvrtc)
            real, predicted = refused_by_compilers(root, archs), refused_by_loadline(loadline, root, archs)
        wrong += len(real ^ predicted)
        print(
            f"CUDA {version}: {len(real)} of {2 * len(archs)} refused; differences: {sorted(real ^ predicted)}"
        )
    print(f"{len(chosen or known) * 2 * len(archs) - wrong} verdicts right, {wrong} wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
