"""The distributions that this Python has, what uninstalling one removes, and which to hide."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from hide import SITE

UNLOADED = 2


@dataclass
class Distribution:
    version: str
    # Those of its RECORD, by their real directory.
    files: set[str]

    def removal(self) -> list[str]:
        """Return what `pip uninstall` removes: the files, their bytecode, and directories with nothing else."""
        gone = {Path(file) for file in self.files if os.path.lexists(file)}
        for source in [file for file in gone if file.suffix == ".py"]:
            gone.update((source.parent / "__pycache__").glob(f"{source.stem}.*.pyc"))
        site = SITE.resolve()
        parents = {
            parent for directory in {file.parent for file in gone} for parent in (directory / "x").parents
        }
        for directory in sorted(parents, reverse=True):
            if site in directory.parents and gone.issuperset(directory.iterdir()):
                gone.add(directory)
        return sorted(str(path) for path in gone if path.parent not in gone)


def installed() -> dict[str, Distribution]:
    site = str(SITE.resolve())
    return {
        re.sub(r"[-_.]+", "-", it.name).lower(): Distribution(
            it.version, {os.path.normpath(os.path.join(site, file)) for file in it.files or []}
        )
        for it in metadata.distributions(path=[site])
    }


def owners(files: set[str], among: dict[str, Distribution]) -> list[str]:
    return sorted(name for name, it in among.items() if not files.isdisjoint(it.files))


def draw(seed: str, loaded: Iterable[str], everything: Iterable[str], count: int) -> list[str]:
    """The order is a hash of the seed and the name, so a new package does not reshuffle the others."""

    def shuffled(names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())

    return shuffled(loaded)[: max(count - UNLOADED, 0)] + shuffled(set(everything) - set(loaded))[:UNLOADED]
