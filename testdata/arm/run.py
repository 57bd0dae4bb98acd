#!/usr/bin/env python3
"""Compares loadline's verdicts on arm64 images for a GH200 with what their imports do under QEMU."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PROBES = Path(__file__).resolve().parent / "files" / "probes"
TARGET = ["--gpu", "gh200", "--driver", "580"]
# QEMU's default CPU has pointer authentication, which is very slow to emulate.
CPU = "neoverse-n1"


@dataclass(frozen=True)
class Fault:
    printed: str
    """What the probe must print as it fails."""
    subject: str
    """What an error of loadline must mention."""


CASES: dict[str, Fault | None] = {
    "cupy": None,
    "cupy-no-cublas": Fault("libcublas.so", "libcublas.so.13"),
    "cupy-x86-nvrtc": Fault("libnvrtc.so", "libnvrtc.so.13"),
    "jax": None,
    "jax-no-cufft": Fault("unable to load cufft", "libcufft.so.12"),
    "jax-x86-plugin": Fault("_versions.so", "jax_cuda13_plugin"),
    "numba": None,
    "numba-no-nvvm": Fault("libnvvm.so", "libnvvm.so"),
    "numba-x86-llvmlite": Fault("libllvmlite.so", "libllvmlite.so"),
    "onnxruntime": None,
    "onnxruntime-no-cublas": Fault("libcublasLt.so.13", "libcublasLt.so.13"),
    "onnxruntime-x86-cudart": Fault("libcudart.so.13", "libcudart.so.13"),
    "torch": None,
    "torch-cpu-wheel": Fault("torch.version.cuda is None", "cpu-fallback"),
    "torch-no-cudnn": Fault("libcudnn.so.9", "libcudnn.so.9"),
    "torch-x86-cupti": Fault("libcupti.so.13", "libcupti.so.13"),
    "xgboost": None,
    "xgboost-cpu-wheel": Fault("USE_CUDA is false", "cpu-fallback"),
    "xgboost-x86-wheel": Fault("libxgboost.so", "libxgboost.so"),
}


def probe(image: Path, qemu: Path) -> subprocess.CompletedProcess[str]:
    """Runs the framework's probe in the image's root, without a network, and writes nothing there."""
    framework = image.name.split("-")[0]
    script = (PROBES / "prelude.py").read_text() + (PROBES / f"probe_{framework}.py").read_text()
    variables = [*(image / "env").read_text().splitlines(), "HOME=/tmp", "PYTHONDONTWRITEBYTECODE=1"]
    # QEMU is static and is started through a descriptor, so the image need not hold it.
    # There is no PID namespace, as whose first process QEMU would hang instead of dying of a signal.
    with qemu.open("rb") as emulator:
        return subprocess.run(
            [
                *("unshare", "--net", "--mount-proc"),
                *(f"--root={image}/rootfs", "--wd=/app", f"/proc/self/fd/{emulator.fileno()}"),
                *("-cpu", CPU, "/usr/bin/python3", "-c", script, str(emulator.fileno()), CPU),
            ],
            env=dict(line.split("=", 1) for line in variables),
            pass_fds=[emulator.fileno()],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=600,
        )


def dispute_probe(image: Path, qemu: Path, fault: Fault | None) -> list[str]:
    run = probe(image, qemu)
    as_meant = run.returncode != 0 and fault.printed in run.stdout if fault else run.returncode == 0
    return [] if as_meant else [f"QEMU ended with {run.returncode}: {run.stdout.strip()[-600:]}"]


def dispute_verdict(image: Path, check: list[str], fault: Fault | None) -> list[str]:
    run = subprocess.run([*check, f"oci:{image}/oci"], capture_output=True, text=True)
    if run.returncode not in (0, 1):
        return [f"loadline ended with {run.returncode}: {run.stderr.strip()}"]
    findings = [it for it in json.loads(run.stdout)["findings"] if it["severity"] != "note"]
    if fault:
        errors = [json.dumps(it) for it in findings if it["severity"] == "error"]
        right = run.returncode == 1 and any(fault.subject in error for error in errors)
    else:
        right = run.returncode == 0 and not findings
    if right:
        return []
    wanted = f"an error about {fault.subject}" if fault else "silence"
    said = [f"{it['severity']} {it['rule']}: {it['message']}" for it in findings]
    return [f"loadline ended with {run.returncode}, where {wanted} is right", *said]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loadline", type=Path)
    parser.add_argument("directory", type=Path, help="the OUT of build.sh")
    parser.add_argument("names", nargs="*", metavar="name", default=list(CASES))
    parser.add_argument("--no-qemu", action="store_true", help="only ask loadline")
    arguments = parser.parse_args()

    directory = arguments.directory.resolve()
    for name in arguments.names:
        if name not in CASES:
            parser.error(f"no case is called {name}")
        if not (directory / name / "env").exists():
            parser.error(f"{name} is not built in {directory}")
    qemu = None
    if not arguments.no_qemu:
        qemu = Path(shutil.which("qemu-aarch64-static") or parser.error("qemu-aarch64-static is missing"))

    wrong = 0
    with tempfile.TemporaryDirectory() as cache:
        check = [str(arguments.loadline.resolve()), "check", "--format=json", "--no-config", *TARGET]
        check.append(f"--cache-dir={cache}")
        for name in arguments.names:
            image, fault = directory / name, CASES[name]
            disputes = dispute_probe(image, qemu, fault) if qemu else []
            disputes += dispute_verdict(image, check, fault)
            wrong += bool(disputes)
            outcome = "WRONG" if disputes else "fails, rightly" if fault else "quiet"
            print(f"{name:24} {outcome}", *disputes, sep="\n    ", flush=True)
    print(f"{len(arguments.names) - wrong} of {len(arguments.names)} agree")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
