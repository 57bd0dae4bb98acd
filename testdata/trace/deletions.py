"""Draws one library, one program and one package from those that a start used."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from trace.reader import Trace

import parts

ONE_OF_EACH = {"library": 1, "extension": 0, "program": 1, "package": 1}


@dataclass
class Deletion:
    kind: str
    name: str  # This is a path, or the name of a Debian or conda package.
    paths: list[str]


def installed_packages(root: Path) -> dict[str, list[str]]:
    """Return the paths that each Debian or conda package lists."""
    packages = {}
    for listing in root.glob("var/lib/dpkg/info/*.list"):
        packages[f"deb:{listing.stem.partition(':')[0]}"] = listing.read_text().splitlines()
    for pattern in ("usr/local", "opt/conda", "opt/conda/envs/*"):
        for file in root.glob(f"{pattern}/conda-meta/*.json"):
            record = json.loads(file.read_text())
            prefix = file.parent.parent.relative_to(root)
            packages[f"conda:{record['name']}"] = [f"/{prefix}/{path}" for path in record["files"]]
    return packages


def used_packages(root: Path, trace: Trace) -> dict[str, list[str]]:
    """Return the files of each installed package that has something which the start loaded, except glibc."""
    real_directories: dict[str, str] = {}
    used = {}
    for package, listed in installed_packages(root).items():
        files = set()
        for path in listed:
            directory, name = os.path.split(path)
            if directory not in real_directories:
                real_directories[directory] = parts.resolve(root, directory)
            real = os.path.join(real_directories[directory], name)
            file = root / real.lstrip("/")
            # A link to a directory, such as /bin, is shared with other packages.
            is_file = file.is_symlink() or file.is_file()
            if is_file and not (file.is_symlink() and (root / parts.resolve(root, real).lstrip("/")).is_dir()):
                files.add(real)
        if package != "deb:libc6" and not files.isdisjoint(trace.items):
            used[package] = sorted(files)
    return used


def choose(image: Path, trace: Trace, seed: int) -> list[Deletion]:
    root = image / "rootfs"
    candidates = {}
    for path, kind in parts.classify(root, trace.opened | set(trace.items)).items():
        if kind == "package" or (kind == "library" and path in trace.items):
            candidates[path] = kind
    for path, item in trace.items.items():
        if item.kind == "program":
            candidates[path] = "program"
    packages = {} if "package" in candidates.values() else used_packages(root, trace)
    candidates |= dict.fromkeys(packages, "package")

    # With one seed for all, nearly every image would lose the same library of their common base.
    own_seed = zlib.crc32(f"{seed} {image.name}".encode())
    chosen = parts.sample(candidates, ONE_OF_EACH, own_seed)
    return [Deletion(kind, name, packages.get(name, [name])) for name, kind in chosen.items()]
