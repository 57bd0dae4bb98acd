#!/usr/bin/env python3
"""Writes the pins of applications and their mutants. It needs uv, and an index that gives upload times."""

import argparse
import hashlib
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from drift import corpus
from drift.corpus import WHOLE, Application, Mutant, Pins
from drift.wheels import UV_TARGET

LATER = ("2024-01-15", "2024-08-01", "2025-03-01", "2025-10-01", "2026-12-01")
MUTANTS = 14
FAR_MINOR_VERSIONS = 4
# Nearly every application has these, and to move them again and again would teach nothing.
NEVER_MOVED = {"certifi", "charset-normalizer", "idna", "python-dateutil", "pytz", "six", "tqdm", "tzdata"}


def resolve(requirements: list[str], day: str) -> Pins:
    """Return what an installer would have chosen as that day began."""
    options = ["--quiet", "--no-config", "--no-header", "--no-annotate", f"--exclude-newer={day}T00:00:00Z"]
    command = ["uv", "pip", "compile", "-", *options, *UV_TARGET]
    output = subprocess.check_output(command, input="\n".join(requirements), text=True)
    return dict(pin.split("==") for pin in output.split())


def is_far(old: str, new: str) -> bool:
    before, after = ([int(number) for number in re.findall(r"\d+", f"{version}.0")] for version in (old, new))
    return before[0] != after[0] or after[1] - before[1] >= FAR_MINOR_VERSIONS


def mutants(application: Application) -> list[Mutant]:
    named = application.named.split()
    start = resolve(named, application.day)
    kept = corpus.requirements({name: start[name] for name in named})
    found = [Mutant(application, WHOLE, start)]
    for day in LATER:
        if day > application.day and (pins := resolve(kept, day)) != found[-1].pins:
            found.append(Mutant(application, f"rebuilt-{day}", pins))

    newest = resolve(named, LATER[-1])
    movable = [name for name in start if newest.get(name, start[name]) != start[name]]
    movable = [name for name in movable if name not in NEVER_MOVED]

    def rank(name: str) -> tuple[bool, bytes]:
        """Packages that went far come first, since small steps seldom break anything."""
        chance = hashlib.sha256(f"{application.name} {name}".encode()).digest()
        return not is_far(start[name], newest[name]), chance

    for name in sorted(sorted(movable, key=rank)[: MUTANTS + 1 - len(found)]):
        found.append(Mutant(application, f"moved-{name}", start | {name: newest[name]}))
    return found


def main() -> None:
    known = corpus.applications(held_out=False) | corpus.applications(held_out=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="APPLICATION", nargs="*", help="default: all")
    names = parser.parse_args().names or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no application is called {min(unknown)}")
    for name in names:
        print(name, file=sys.stderr)
        corpus.write_mutants(mutants(known[name]))


if __name__ == "__main__":
    main()
