"""Keeps each wheel once: OUT/wheels/PIN holds its layer and its bytecode."""

import csv
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from drift.corpus import Pins, requirements

SITE = "opt/venv/lib/python3.11/site-packages"
UV_TARGET = ["--python-version=3.11", "--python-platform=x86_64-manylinux_2_36", "--only-binary=:all:"]
PLATFORMS = ["manylinux1", "manylinux2010", "manylinux2014", *(f"manylinux_2_{it}" for it in range(5, 37))]
PIP_TARGET = ["--python-version=3.11", "--only-binary=:all:", *(f"--platform={it}_x86_64" for it in PLATFORMS)]
# With --target, scripts and data land in the wrong place. No application needs them.
OUTSIDE_SITE = {"..", "bin", "etc", "include", "share"}


@dataclass
class Wheel:
    directory: Path

    @property
    def layer(self) -> Path:
        return self.directory / "layer.tar"

    @property
    def digest(self) -> Path:
        """This file is written last, so it marks a complete wheel."""
        return self.directory / "digest"

    def unpacked(self, trees: Path) -> Path:
        """Return its files. They are kept only for a while, as they would double the size of OUT."""
        tree = trees / self.directory.name
        if not tree.exists():
            tree.mkdir()
            subprocess.run(["tar", "-C", tree, "-xf", self.layer], check=True)
        return tree


def stored(out: Path, pins: Pins) -> list[Wheel]:
    return [Wheel(out / "wheels" / pin) for pin in requirements(pins)]


def link(file: Path, new: Path) -> None:
    try:
        os.link(file, new)
    except FileNotFoundError:
        new.parent.mkdir(parents=True)
        os.link(file, new)


def install(pins: Pins, target: Path) -> None:
    """Install with uv if the machine has it, since it is several times as fast as pip."""
    if shutil.which("uv"):
        command = ["uv", "pip", "install", "--no-config", f"--python={sys.executable}", *UV_TARGET]
    else:
        command = [sys.executable, "-m", "pip", "install", "--no-compile", "--no-warn-conflicts", *PIP_TARGET]
    command += ["--quiet", "--no-cache-dir", "--no-deps", f"--target={target}", *requirements(pins)]
    subprocess.run(command, env=os.environ | {"PIP_ROOT_USER_ACTION": "ignore"}, check=True)


def read_records(target: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each installed package's RECORD."""
    records = {}
    for file in target.glob("*.dist-info/RECORD"):
        name = file.parent.name.removesuffix(".dist-info").rpartition("-")[0]
        rows = [row for row in csv.reader(file.read_text().splitlines()) if row]
        inside = [row for row in rows if row[0].partition("/")[0] not in OUTSIDE_SITE]
        records[name.lower().replace("_", "-").replace(".", "-")] = inside
    return records


def keep(wheel: Wheel, target: Path, record: list[list[str]]) -> None:
    """Take one package's files out of an installation, and pack them."""
    wheel.directory.mkdir(parents=True, exist_ok=True)
    tree = Path(tempfile.mkdtemp(dir=target))
    site = tree / SITE
    for path in {row[0] for row in record}:
        if (target / path).is_file():
            link(target / path, site / path)
    [listing] = site.glob("*.dist-info/RECORD")
    with listing.open("w", newline="") as file:
        csv.writer(file).writerows(record)
    options = ["--sort=name", "--numeric-owner", "--mtime=2000-01-01Z"]
    subprocess.run(["tar", "-C", tree, *options, "-cf", wheel.layer, "opt"], check=True)
    with wheel.layer.open("rb") as layer:
        wheel.digest.write_text(hashlib.file_digest(layer, "sha256").hexdigest())


def fetch(out: Path, pins: Pins) -> None:
    """Store the wheels that are not there yet. One installation serves all, as an installer starts slowly."""
    wheels = dict(zip(sorted(pins), stored(out, pins), strict=True))
    missing = {name: pins[name] for name, wheel in wheels.items() if not wheel.digest.exists()}
    if not missing:
        return
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        install(missing, Path(scratch))
        records = read_records(Path(scratch))
        owners = Counter(path for record in records.values() for path in {row[0] for row in record})
        for name, version in missing.items():
            if any(owners[row[0]] > 1 for row in records[name]):
                # Another package may have overwritten one of its files.
                fetch(out, {name: version})
            else:
                keep(wheels[name], Path(scratch), records[name])
