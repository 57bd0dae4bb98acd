#!/usr/bin/env python3
"""Hides each CUDA library and tool of this machine in turn, and compares real kernels with loadline.

Usage: hide.py LOADLINE OUT.json [NAME...]. Needs root, a GPU, and a Python with PyTorch,
Triton, JAX, CuPy and numba-cuda. Only a private mount namespace ever lacks a file.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

KERNELS = sorted((Path(__file__).resolve().parent / "kernels").glob("with_*.py"))
SITE = Path(sysconfig.get_path("purelib"))
TOOLKIT = Path("/usr/local/cuda").resolve()
LIBRARY = re.compile(
    r"lib(cudart|cublas|cublasLt|cudnn\w*|cufft|cufile|cupti|curand|cusolver|cusparse|cusparseLt"
    r"|nccl|nvJitLink|nvrtc|nvrtc-builtins|nvshmem_host|nvvm)\.so.*"
)
TOOL = re.compile(r"ptxas.*|nvlink|nvcc|nvdisasm|cuobjdump|libdevice\.10\.bc")
LEAST_ERRORS = 0.85
# Each of these would otherwise hand a kernel from an earlier run to one that cannot compile it.
CACHES = ["HOME", "TMPDIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"]


@dataclass
class Deletion:
    name: str
    files: list[str]
    # A finding names the cause if this pattern is in it.
    cause: str


@dataclass
class Result:
    deletion: str
    kernel: str
    # The last line of a run that failed.
    failure: str | None
    # That of the worst finding which names the cause.
    severity: str | None
    findings: list[str]


def deletions() -> list[Deletion]:
    """Each thing is hidden in each place that has it, and then in all of them at once."""
    places = {"wheel": SITE / "nvidia", "triton": SITE / "triton", "toolkit": TOOLKIT}
    places["system"] = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
    found: dict[str, dict[str, list[str]]] = {}
    for place, top in places.items():
        for file in top.iterdir() if place == "system" else top.rglob("*"):
            if file.is_dir() or "stubs" in file.parts:
                continue
            if LIBRARY.fullmatch(file.name) or TOOL.fullmatch(file.name):
                thing, path = file.name.split(".")[0], file.parent.resolve() / file.name
            elif file.name == "vector_types.h":
                thing, path = "headers", file.parent.resolve()
            else:
                continue
            found.setdefault(thing, {}).setdefault(place, []).append(str(path))
    result = [Deletion("nothing", [], "")]
    for thing, by_place in sorted(found.items()):
        cause = "header" if thing == "headers" else thing.removeprefix("lib").split("_")[0]
        result += [Deletion(f"{place}:{thing}", files, cause) for place, files in by_place.items()]
        if len(by_place) > 1:
            copies = [copy for files in by_place.values() for copy in files]
            result.append(Deletion(f"all:{thing}", copies, cause))
    assemblers = found["ptxas"]["toolkit"] + found["nvlink"]["toolkit"]
    result.append(Deletion("toolkit:ptxas+nvlink", assemblers, "ptxas"))
    cudnn = [file for thing in found if thing.startswith("libcudnn") for file in found[thing].get("wheel", [])]
    result.append(Deletion("wheel:cudnn", cudnn, "cudnn"))
    compilers = [program for name in ("gcc", "cc", "clang") if (program := shutil.which(name))]
    result.append(Deletion("system:gcc", compilers, "gcc|C compiler"))
    result.append(Deletion("system:Python.h", [sysconfig.get_path("include") + "/Python.h"], "Python.h"))
    return result


def hide(files: list[str], scratch: Path) -> None:
    """Lays an overlay on the directory of each file, and deletes the file there."""
    tops: list[Path] = []
    for directory in sorted({Path(file).parent.resolve() for file in files}):
        if any(top in directory.parents for top in tops):
            continue
        upper, work = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
        upper.chmod(0o755)
        options = f"lowerdir={directory},upperdir={upper},workdir={work}"
        subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", directory], check=True)
        tops.append(directory)
    subprocess.run(["rm", "-rf", "--", *files], check=True)


def run_kernel(kernel: Path, scratch: Path) -> str | None:
    cache = tempfile.mkdtemp(dir=scratch)
    env = os.environ | dict.fromkeys(CACHES, cache)
    env |= {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    ran = subprocess.run([sys.executable, kernel], env=env, capture_output=True, text=True, errors="replace")
    if ran.returncode == 0:
        return None
    lines = [line for line in ran.stderr.splitlines() if re.search(r"Error|Unable|Could not|[Ff]atal", line)]
    return (lines or [f"exit {ran.returncode}"])[-1][:300]


def check(loadline: str, kernels: list[Path]) -> list[dict[str, object]]:
    command = [loadline, "check", "rootfs:/", "--format=json", "--host=/opt/kernels/host.toml"]
    # Each overlay is a file system of its own.
    command.append("--cross-file-systems")
    command += ["--env=PATH", "--env=LD_LIBRARY_PATH", "--env=CUDA_HOME", "--env=CUDA_PATH", "--env=CC"]
    command += [f"--entry={kernel}" for kernel in kernels]
    findings: list[dict[str, object]] = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)[
        "findings"
    ]
    return [finding for finding in findings if finding["severity"] != "note"]


def try_inside(loadline: str, deletion: Deletion) -> list[Result]:
    """Runs inside the private namespace."""
    scratch = Path("/mnt")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", scratch], check=True)
    hide(deletion.files, scratch)
    kernels = [Path("/opt/kernels", source.name) for source in KERNELS]
    failures = {kernel: failure for kernel in kernels if (failure := run_kernel(kernel, scratch))}
    # The scratch files are no part of the image, and nor is a driver that the host has mounted.
    for directory in filter(Path.is_mount, [scratch, Path("/usr/local/nvidia")]):
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", directory], check=True)
    results = []
    # Where nothing breaks, one check of all kernels shows whether there is a false error.
    for entries in [[kernel] for kernel in failures] or [kernels]:
        findings = check(loadline, entries)
        naming = [it for it in findings if re.search(deletion.cause, f"{it['message']} {it['details']}", re.I)]
        severity = str(naming[0]["severity"]) if naming else None
        said = [f"{it['severity']}[{it['rule']}] {it['message']}"[:200] for it in findings]
        name = entries[0].stem if failures else "all"
        results.append(Result(deletion.name, name, failures.get(entries[0]), severity, said))
    return results


def try_deletion(loadline: str, deletion: Deletion) -> list[Result]:
    command = ["unshare", "--mount", "--propagation", "private", sys.executable, __file__, loadline, "-"]
    ran = subprocess.run(
        [*command, "--inside", json.dumps(asdict(deletion))], stdout=subprocess.PIPE, check=True
    )
    return [Result(**result) for result in json.loads(ran.stdout)]


def install_kernels(loadline: str) -> None:
    # Not under /tmp, whose files are only worth a note.
    Path("/opt/kernels").mkdir(exist_ok=True)
    for source in KERNELS:
        kernel = Path("/opt/kernels", source.name)
        kernel.write_text(f"#!{sys.executable}\n{source.read_text()}")
        kernel.chmod(0o755)
    subprocess.run([loadline, "host", "--output", "/opt/kernels/host.toml"], check=True)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("loadline")
    parser.add_argument("out")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        results = try_inside(options.loadline, Deletion(**json.loads(options.inside)))
        print(json.dumps([asdict(result) for result in results]))
        return 0
    install_kernels(options.loadline)
    chosen = [it for it in deletions() if not options.names or it.name in options.names]
    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for more in pool.map(lambda deletion: try_deletion(options.loadline, deletion), chosen):
            results += more
            Path(options.out).write_text(json.dumps([asdict(result) for result in results], indent=1))
    broken = [it for it in results if it.failure]
    for it in broken:
        print(f"{it.severity or 'MISSED':8} {it.deletion:40} {it.kernel}")
    for it in results:
        if not it.failure and it.severity == "error":
            print(f"{'unneeded':8} {it.deletion:40} {it.findings[0]}")
    noise = [it for it in results if it.deletion == "nothing" and (it.failure or it.findings)]
    errors, warnings = (sum(it.severity == severity for it in broken) for severity in ("error", "warning"))
    print(f"{len(chosen)} deletions, {len(broken)} broken runs: {errors} errors, {warnings} warnings")
    print(f"untouched: {noise or 'no error or warning'}")
    return int(bool(noise) or errors + warnings < len(broken) or errors < LEAST_ERRORS * len(broken))


if __name__ == "__main__":
    sys.exit(main())
