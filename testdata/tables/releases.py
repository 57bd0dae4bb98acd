"""Lists the releases of CUDA that PyPI holds, and fetches their compilers and headers for Linux on x86-64."""

import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

# Up to CUDA 12 each major version has projects of its own. Later ones share those without a suffix.
PROJECT_SUFFIXES = ("-cu11", "-cu12", "")


@dataclass(frozen=True)
class Wheel:
    project: str
    version: str

    def __str__(self) -> str:
        return f"{self.project}=={self.version}"


@dataclass(frozen=True)
class Release:
    """A toolkit such as 12.4, with the wheels of its last update."""

    version: str
    nvcc: Wheel
    nvrtc: Wheel
    runtime: Wheel


def numbers(version: str) -> tuple[int, ...]:
    """The key by which versions sort."""
    return tuple(int(part) for part in version.split("."))


def all_releases() -> dict[str, Release]:
    """Every release of which all three wheels exist, by X.Y, oldest first."""
    nvcc, nvrtc, runtime = (_last_updates(f"nvidia-cuda-{part}") for part in ("nvcc", "nvrtc", "runtime"))
    complete = sorted(nvcc.keys() & nvrtc.keys() & runtime.keys(), key=numbers)
    return {version: Release(version, nvcc[version], nvrtc[version], runtime[version]) for version in complete}


def ptxas(release: Release, workdir: Path) -> Path:
    """The assembler, in WORKDIR/X.Y/bin."""
    program = _unpack(release.nvcc, ["ptxas"], workdir / release.version / "bin") / "ptxas"
    program.chmod(0o755)
    return program


def nvrtc(release: Release, workdir: Path) -> Path:
    """libnvrtc, in WORKDIR/X.Y/lib. It opens libnvrtc-builtins by name, so load that from beside it first."""
    patterns = ["libnvrtc.so.*", "libnvrtc-builtins.so.*"]
    (library,) = _unpack(release.nvrtc, patterns, workdir / release.version / "lib").glob(patterns[0])
    return library


def headers(release: Release, workdir: Path) -> Path:
    """WORKDIR/X.Y/include, which holds cuda.h and cudaTypedefs.h."""
    return _unpack(release.runtime, ["cuda.h", "cudaTypedefs.h"], workdir / release.version / "include")


def pypi_versions(project: str) -> list[str]:
    """The final versions of a project, oldest first."""
    listing = _pip("index", "versions", project)
    found = re.search(r"^Available versions: (.*)$", listing, re.MULTILINE)
    if found is None:
        raise RuntimeError(f"pip lists no versions of {project}:\n{listing}")
    return sorted(
        (version for version in found[1].split(", ") if re.fullmatch(r"[\d.]+", version)), key=numbers
    )


def _last_updates(stem: str) -> dict[str, Wheel]:
    wheels = {}
    for suffix in PROJECT_SUFFIXES:
        for version in pypi_versions(stem + suffix):
            major, minor, *_ = numbers(version)
            # Version 0 only reserves the project's name.
            if major > 0:
                wheels[f"{major}.{minor}"] = Wheel(stem + suffix, version)
    return wheels


def _unpack(wheel: Wheel, patterns: list[str], directory: Path) -> Path:
    """Makes `directory` hold the wheel's files of these names, wherever that release keeps them."""
    # The stamp is written last and names the update, so that a partial or outdated copy is replaced.
    stamp = directory / ".wheel"
    if stamp.exists() and stamp.read_text() == str(wheel):
        return directory
    directory.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as download:
        _pip("download", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--dest", download, str(wheel))
        (file,) = Path(download).glob("*.whl")
        with zipfile.ZipFile(file) as archive:
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            for pattern in patterns:
                names = [name for name in members if fnmatchcase(name, pattern)]
                if not names:
                    raise RuntimeError(f"{wheel} has no {pattern}")
                for name in names:
                    with archive.open(members[name]) as source, (directory / name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    stamp.write_text(str(wheel))
    return directory


def _pip(*arguments: str) -> str:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"pip {' '.join(arguments)} failed:\n{result.stderr}")
    return result.stdout
