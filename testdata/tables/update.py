#!/usr/bin/env python3
"""Brings the tables of toolkits and driver functions up to the newest release of CUDA on PyPI."""

import argparse
import ctypes
import json
import re
import subprocess
import sys
import tempfile
import textwrap
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import releases
from releases import Release, numbers

Row = dict[str, Any]

RULES = Path(__file__).resolve().parents[2] / "rules"
TOOLKIT_KEYS = ("version", "driver", "ptx", "targets", "nvrtc_targets", "source")
PTX_KERNEL = ".version {ptx}\n.target sm_{arch}\n.address_size 64\n.visible .entry kernel() {{ ret; }}\n"
CUDA_KERNEL = b'extern "C" __global__ void kernel() {}'
# A measured row's source is "<where its driver is from>; <this>".
MEASURED = "measured with ptxas and NVRTC"


def assemble(ptxas: Path, ptx: str, arch: int) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "kernel.ptx").write_text(PTX_KERNEL.format(ptx=ptx, arch=arch))
        command = [str(ptxas.resolve()), f"--gpu-name=sm_{arch}", "kernel.ptx"]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def listed_archs(ptxas: Path) -> set[int]:
    text = subprocess.run([ptxas, "--help"], capture_output=True, text=True, check=True).stdout
    return {int(number) for number in re.findall(r"'sm_(\d+)'", text)}


def newest_ptx(ptxas: Path) -> str:
    # Not every ptxas can list its versions, but each names its own when it refuses a newer one.
    refusal = assemble(ptxas, "99.9", min(listed_archs(ptxas))).stderr
    found = re.search(r"current version is '(\d+\.\d+)'", refusal)
    if found is None:
        raise RuntimeError(f"{ptxas} does not name its version of PTX:\n{refusal}")
    return found[1]


def ask_nvrtc(library: Path, candidates: set[int]) -> tuple[set[int], set[int]]:
    """The architectures that NVRTC lists, and those for which it makes machine code."""
    for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    nvrtc = ctypes.CDLL(str(library))
    count = ctypes.c_int()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    listed = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(listed)

    def compiles(arch: int) -> bool:
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), CUDA_KERNEL, b"kernel.cu", 0, None, None)
        options = (ctypes.c_char_p * 1)(f"--gpu-architecture=sm_{arch}".encode())
        if nvrtc.nvrtcCompileProgram(program, 1, options) == 0:
            nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
        return size.value > 0

    return set(listed), set(filter(compiles, candidates | set(listed)))


def report_difference(subject: str, names: tuple[str, str], first: set[Any], second: set[Any]) -> None:
    for name, only in zip(names, (first - second, second - first)):
        if only:
            print(f"{subject}: only {name} {' '.join(map(str, sorted(only)))}")


def measure(release: Release, workdir: Path, candidates: set[int]) -> Row:
    ptxas = releases.ptxas(release, workdir)
    ptx = newest_ptx(ptxas)
    targets = {arch for arch in candidates if assemble(ptxas, ptx, arch).returncode == 0}
    # The releases of one major version share a soname, so each gets a process of its own.
    with ProcessPoolExecutor(1) as process:
        listed, compiled = process.submit(ask_nvrtc, releases.nvrtc(release, workdir), candidates).result()
    if not targets or not compiled:
        raise RuntimeError(f"ptxas or NVRTC of CUDA {release.version} compiles for no architecture")
    report_difference(release.version, ("ptxas's help lists", "ptxas assembles"), listed_archs(ptxas), targets)
    report_difference(release.version, ("NVRTC lists", "NVRTC compiles"), listed, compiled)
    report_difference(release.version, ("ptxas takes", "NVRTC takes"), targets, compiled)
    row: Row = {"version": release.version, "ptx": ptx, "targets": sorted(targets)}
    if compiled != targets:
        row["nvrtc_targets"] = sorted(compiled)
    return row


def driver_of_compat(version: str) -> str | None:
    """The driver in conda-forge's forward compatibility package for the first release of a toolkit."""
    command = ["micromamba", "search", "--json", "--override-channels", "--channel=conda-forge", "cuda-compat"]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for package in found["result"]["pkgs"]:
        # An update's package has a later driver than the toolkit needs.
        if package["version"] == f"{version}.0":
            for name, driver, *_ in (need.split() for need in package["depends"] if " " in need):
                if name == "cuda-compat-impl":
                    return str(driver)
    return None


def branch_of_nvml(version: str, rows: dict[str, Row]) -> str | None:
    """The driver branch by nvidia-ml-py, whose versions are CUDA_MAJOR.BRANCH.BUILD.

    They do not name the minor version, so the nth branch is taken for that of X.n, and only if that is
    right for every earlier minor version. It would not be if a branch had no toolkit or no bindings.
    """
    major, minor = numbers(version)
    bindings = map(numbers, releases.pypi_versions("nvidia-ml-py"))
    branches = sorted({branch for cuda, branch, *_ in bindings if cuda == major})
    earlier = [rows.get(f"{major}.{n}", {}).get("driver", "0") for n in range(minor)]
    if minor < len(branches) and branches[:minor] == [numbers(driver)[0] for driver in earlier]:
        return str(branches[minor])
    return None


def driver_of(version: str, rows: dict[str, Row]) -> tuple[str | None, str]:
    """A toolkit's driver, and where that is from. One that is in the table stays."""
    if "driver" in rows.get(version, {}):
        return rows[version]["driver"], rows[version]["source"].split("; ")[0]
    if driver := driver_of_compat(version):
        return driver, "driver from conda-forge's cuda-compat"
    if branch := branch_of_nvml(version, rows):
        return branch, "driver branch by the order of nvidia-ml-py's versions"
    print(f"{version}: no package tells its driver")
    return None, "driver unknown"


def updated_toolkits(table: Row, found: list[Release], workdir: Path, known_archs: set[int]) -> list[Row]:
    rows = {row["version"]: row for row in table["toolkit"]}
    # A compiler may take an architecture that only another release lists.
    candidates = known_archs.union(*(listed_archs(releases.ptxas(release, workdir)) for release in found))
    for release in found:
        row = measure(release, workdir, candidates)
        driver, origin = driver_of(release.version, rows)
        if driver:
            row["driver"] = driver
        rows[release.version] = row | {"source": f"{origin}; {MEASURED}"}
    ordered = (rows[version] for version in sorted(rows, key=numbers))
    return [{key: row[key] for key in TOOLKIT_KEYS if key in row} for row in ordered]


def with_toolkits(text: str, rows: list[Row]) -> str:
    # JSON writes these strings and lists as TOML does.
    pairs = (", ".join(f"{key} = {json.dumps(value)}" for key, value in row.items()) for row in rows)
    array = "toolkit = [\n" + "".join(f"  {{ {row} }},\n" for row in pairs) + "]"
    return re.sub(r"^toolkit = \[$.*?^\]", lambda _: array, text, flags=re.MULTILINE | re.DOTALL)


def declared_symbols(header: str) -> set[str]:
    """The symbols of libcuda that cuda.h declares."""
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    # Macros turn the names of the current interface into symbols. The header's last part undoes them, and
    # declares superseded symbols as they are.
    current, superseded = re.split(r"#\s*undef\s+cu\w+", header, maxsplit=1)
    declaration = re.compile(r"\bCUresult\s+CUDAAPI\s+(cu\w+)\s*\(")
    macros = re.findall(r"#\s*define\s+(cu\w+)\s+(?:__CUDA_API_(PTDS|PTSZ)\()?(cu\w+)", current)
    symbols = set(declaration.findall(current)) - {name for name, _, _ in macros}
    for _, per_thread, symbol in macros:
        symbols.add(symbol)
        if per_thread:
            symbols.add(f"{symbol}_{per_thread.lower()}")
    return symbols | set(declaration.findall(superseded))


def updated_functions(table: Row, found: list[Release], workdir: Path) -> list[Row]:
    rows = {row["since"]: row for row in table["driver_functions"]}
    declared = [declared_symbols((releases.headers(each, workdir) / "cuda.h").read_text()) for each in found]
    seen = declared[0]
    for release, symbols in zip(found[1:], declared[1:]):
        version, new = release.version, symbols - seen
        seen = seen | symbols
        source = f"cuda.h of CUDA {version}"
        # cudaTypedefs.h dates some functions before their declaration. The earlier date raises no false alarm.
        for since, row in rows.items():
            if numbers(since) < numbers(version) and (early := new & set(row["names"].split())):
                print(f"{version}: its cuda.h first has {' '.join(sorted(early))}, listed since {since}")
                new -= early
        if version in rows and rows[version]["source"] != source:
            listed = set(rows[version]["names"].split())
            report_difference(version, ("its cuda.h adds", "its row has"), new, listed)
        elif new:
            rows[version] = {"since": version, "names": " ".join(sorted(new)), "source": source}
    return [rows[since] for since in sorted(rows, key=numbers)]


def with_functions(text: str, rows: list[Row]) -> str:
    parts = [text[: text.index("\n[[driver_functions]]")]]
    for row in rows:
        names = textwrap.fill(" ".join(row["names"].split()), width=100)
        parts.append(f'[[driver_functions]]\nsince = "{row["since"]}"\nnames = """\n{names}\n"""')
        parts.append(f"source = {json.dumps(row['source'])}\n")
    return "\n".join(parts)


def with_components_extended(text: str, was_newest: str, newest: str) -> str:
    # Sonames change with the major version, and which ones do is not known here.
    if numbers(was_newest)[0] != numbers(newest)[0]:
        print(f"{newest}: add its sonames to cuda.toml and its family to toolkits.toml")
        return text
    return text.replace(f'to = "{was_newest}"', f'to = "{newest}"')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=Path, help="where compilers and headers are kept between runs")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit with 1 if a table would change"
    )
    arguments = parser.parse_args()
    workdir = arguments.workdir.resolve()

    old = {name: (RULES / f"{name}.toml").read_text() for name in ("toolkits", "driver-functions", "gpus")}
    tables = {name: tomllib.loads(text) for name, text in old.items()}
    found = list(releases.all_releases().values())
    known_archs = {row["arch"] for row in tables["gpus"]["generation"]}
    toolkits = updated_toolkits(tables["toolkits"], found, workdir, known_archs)
    functions = updated_functions(tables["driver-functions"], found, workdir)

    newest = toolkits[-1]
    for arch in sorted(set(newest["targets"]) - known_archs):
        print(f"{newest['version']}: gpus.toml has no generation for sm_{arch}")
    was_newest = max((row["version"] for row in tables["toolkits"]["toolkit"]), key=numbers)
    old["cuda"] = (RULES / "cuda.toml").read_text()
    new = {
        "toolkits": with_toolkits(old["toolkits"], toolkits),
        "driver-functions": with_functions(old["driver-functions"], functions),
        "cuda": with_components_extended(old["cuda"], was_newest, newest["version"]),
    }
    changed = [name for name in new if new[name] != old[name]]
    for name in changed:
        if not arguments.check:
            (RULES / f"{name}.toml").write_text(new[name])
        print(f"{name}.toml {'is out of date' if arguments.check else 'was updated'}")
    return 1 if changed and arguments.check else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        # Not 1, which says that a table is out of date.
        print(f"update.py: {error}", file=sys.stderr)
        sys.exit(2)
