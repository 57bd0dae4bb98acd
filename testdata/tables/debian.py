#!/usr/bin/env python3
"""Writes rules/debian-packages.txt: which of Debian's packages has which library and which command.

Usage: debian.py [MIRROR]. Needs apt and debian-archive-keyring, but not root.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

RELEASES = {11: "bullseye", 12: "bookworm", 13: "trixie"}
TABLE = Path(__file__).resolve().parents[2] / "rules/debian-packages.txt"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# The loader looks in these directories, and update-alternatives links the libraries below them there.
LIBRARY = re.compile(
    r"(?:usr/)?lib/(?:x86_64-linux-gnu/(?:blas/|lapack/)?)?(lib[^/]+\.so(?:\.[0-9][^/.]*){0,4})"
)
NUMBER = re.compile(r"\d+(?:\.\d+)*")
COMMAND = re.compile(r"(?:usr/)?s?bin/([\w+.-]+)")
# A command is listed if its package belongs to a standard system, or if this many packages need it.
LEAST_USERS = 5
PRIORITIES = ["required", "important", "standard", "optional", "extra"]


@dataclass
class Package:
    priority: int
    users: int = 0  # This many packages name it as the first choice of a dependency.


def update(state: Path, mirror: str, suite: str, with_contents: bool) -> bool:
    """Fetch a suite's indexes. The Contents are the lists of files that apt-file would ask for."""
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "list").write_text(f"deb [arch=amd64 signed-by={KEYRING}] {mirror} {suite} main\n")
    target = "Acquire::IndexTargets::deb::Contents-deb"
    options = [
        f"Dir::Etc::sourcelist={state}/list",
        "Dir::Etc::sourceparts=-",
        f"Dir::State::lists={state}/lists",
        f"Dir::Cache={state}",
        "Dir::State::status=/dev/null",
        f"{target}::MetaKey=$(COMPONENT)/Contents-$(ARCHITECTURE)",
        f"{target}::ShortDescription=Contents",
        f"{target}::Description=Contents",
        f"{target}::KeepCompressed=true",
        f"{target}::DefaultEnabled={str(with_contents).lower()}",
    ]
    command = ["apt-get", "-qq", "--error-on=any", *(f"-o{option}" for option in options), "update"]
    return subprocess.run(command, check=not with_contents).returncode == 0


def index_lines(state: Path, kind: str) -> Iterator[str]:
    files = sorted((state / "lists").glob(f"*_{kind}*"))
    if not files:
        sys.exit(f"the mirror has no {kind} index")
    command = ["/usr/lib/apt/apt-helper", "cat-file", *map(str, files)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as helper:
        assert helper.stdout
        yield from helper.stdout


def read_packages(state: Path) -> dict[str, Package]:
    packages: dict[str, Package] = {}
    users: dict[str, int] = defaultdict(int)
    name = ""
    for line in index_lines(state, "Packages"):
        key, _, value = line.strip().partition(": ")
        if key == "Package":
            name = value
        elif key == "Priority":
            packages[name] = Package(PRIORITIES.index(value))
        elif key in ("Depends", "Pre-Depends", "Recommends"):
            for dependency in value.split(", "):
                users[re.split(r"[ :]", dependency)[0]] += 1
    for name, package in packages.items():
        package.users = users[name]
    return packages


def without_longer_names(sonames: set[str]) -> set[str]:
    """Of `libz.so.1` and `libz.so.1.2.13`, only the first is ever asked for. `libbz2.so.1.0` may be too."""
    versioned = [name for name in sonames if ".so." in name]
    longer = {name for name in versioned if any(name.startswith(f"{other}.") for other in versioned)}
    return sonames - {name for name in longer if not re.search(r"\.so\.\d+\.0$", name)}


def providers(state: Path, packages: dict[str, Package]) -> dict[str, str]:
    """Map each soname and command to a package. Of several, the one that most others need is taken."""
    sonames: dict[str, set[str]] = defaultdict(set)
    candidates: dict[str, list[str]] = defaultdict(list)
    for line in index_lines(state, "Contents"):
        if not line.startswith(("usr/lib/", "lib/", "usr/bin/", "usr/sbin/", "bin/", "sbin/")):
            continue
        file, owners = line.rsplit(maxsplit=1)
        library, command = LIBRARY.fullmatch(file), COMMAND.fullmatch(file)
        if not (library or command):
            continue
        for name in (owner.rpartition("/")[2] for owner in owners.split(",")):
            package = packages.get(name)
            if not package or name.endswith(("-dev", "-dbg")):
                continue
            if library:
                sonames[name].add(library[1])
            elif command and (package.priority < PRIORITIES.index("optional") or package.users >= LEAST_USERS):
                candidates[f"/{command[1]}"].append(name)
    for name, own in sonames.items():
        for soname in without_longer_names(own):
            candidates[soname].append(name)

    def rank(name: str) -> tuple[int, int, str]:
        return (packages[name].priority, -packages[name].users, name)

    return {file: min(names, key=rank) for file, names in candidates.items()}


def carried_over(earlier: dict[str, str], packages: dict[str, Package]) -> dict[str, str]:
    """Without Contents, take the libraries of the release before whose packages this one has.

    Debian's policy renames a library's package whenever its soname changes. So a package of the same
    name has the same sonames, and one with another number has that number in them.
    """
    by_shape: dict[str, list[str]] = defaultdict(list)
    for name in packages:
        by_shape[NUMBER.sub("#", name.removesuffix("t64"))].append(name)
    found = {}
    for file, old in earlier.items():
        if file.startswith("/"):
            if old in packages:
                found[file] = old
            continue
        old_numbers = NUMBER.findall(old)
        if not old_numbers or not old.startswith(("lib", "zlib", "ocl-icd-lib")):
            continue
        for new in by_shape[NUMBER.sub("#", old)]:
            pairs = zip(old_numbers, NUMBER.findall(new.removesuffix("t64")), strict=True)
            changed = [(before, after) for before, after in pairs if before != after]
            if not changed:
                found[file] = new
            elif len(changed) == 1 and old not in packages:
                before, after = changed[0]
                renamed, count = re.subn(rf"(?<!\d){re.escape(before)}(?!\d)", after, file)
                if count == 1 and (file.endswith(f".so.{before}") or "." in before):
                    found.setdefault(renamed, new)
    return found


def main() -> None:
    mirror = sys.argv[1] if len(sys.argv) > 1 else "http://deb.debian.org/debian"
    releases: dict[tuple[str, str], list[int]] = defaultdict(list)
    whole: list[int] = []
    known: dict[str, str] = {}
    for number, suite in RELEASES.items():
        with tempfile.TemporaryDirectory() as directory:
            state = Path(directory)
            state.chmod(0o755)  # apt downloads as an unprivileged user
            has_contents = update(state, mirror, suite, with_contents=True)
            if not has_contents:
                update(state, mirror, suite, with_contents=False)
            packages = read_packages(state)
            carried = carried_over(known, packages)
            known = providers(state, packages) if has_contents else carried
        if has_contents:
            whole.append(number)
            libraries = [file for file in carried if not file.startswith("/")]
            right = sum(known.get(file) == carried[file] for file in libraries)
            print(f"{suite}: its Contents agree with {right} of {len(libraries)} sonames carried over")
        for file, package in known.items():
            releases[package, file].append(number)

    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (package, file), numbers in sorted(releases.items()):
        rows[package, ",".join(map(str, numbers))].append(file)
    header = [
        "# Written by testdata/tables/debian.py from the indexes of Debian's main, amd64.",
        "# A row has a package, its releases, and its sonames. A name after a slash is a command.",
        "# The first rows are the releases. Of a whole one, every library is listed.",
        *(f"={suite} {number}{' whole' if number in whole else ''}" for number, suite in RELEASES.items()),
    ]
    lines = [" ".join([*key, *files]) for key, files in sorted(rows.items())]
    TABLE.write_text("\n".join([*header, *lines]) + "\n")


if __name__ == "__main__":
    main()
