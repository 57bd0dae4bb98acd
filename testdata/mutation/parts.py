"""Finds what can be left out of an image, and draws a sample of it."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

KINDS = ("library", "extension", "program", "package")
# These are the most deletions of each kind, among the parts that a run used and among the others.
MOST_USED = {"library": 12, "extension": 4, "program": 6, "package": 8}
MOST_UNUSED = {"library": 3, "extension": 1, "program": 1, "package": 1}

EXTENSION = re.compile(r"\.(cpython-.*|abi3)\.so$|library/[^/]+/libs/[^/]+\.so$|\.node$")
PACKAGE_DIRS = (
    "site-packages|dist-packages|site-library|R/library|node_modules|nodejs|gems|stdlib/v[^/]+|share/php"
)
PACKAGE_CODE = re.compile(rf"(.*\.jar$|(?:.*/(?:{PACKAGE_DIRS})|/app)/(?:@[^/]+/)?[^/]+).*")
CODE = (".py", ".R", ".rdb", ".js", ".cjs", ".mjs", ".rb", ".jl", ".php", ".jar")
# Without glibc nothing starts at all, and its hundreds of character sets would crowd out other libraries.
LEFT_ALONE = re.compile(r"/(ld-linux[^/]*|libc\.so\.6)$|/gconv/")

Parts = dict[str, str]  # This maps the path of each part to its kind.


def resolve(root: Path, path: str) -> str:
    """Follow symbolic links as they would be followed inside the image."""
    resolved = "/"
    for name in path.split("/"):
        candidate = os.path.normpath(os.path.join(resolved, name))
        link = root / candidate.lstrip("/")
        if link.is_symlink():
            candidate = resolve(root, os.path.join(resolved, os.readlink(link)))
        resolved = candidate
    return resolved


def head(root: Path, path: str) -> bytes:
    """Return the start of a regular file, or nothing for any other path."""
    file = root / path.lstrip("/")
    if file.is_symlink() or not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(256)


def with_interpreters(root: Path, programs: Iterable[str]) -> Iterator[str]:
    """Yield the real path of each program, and that of the interpreter which the kernel starts for it."""
    for program in programs:
        path = resolve(root, program)
        yield path
        if shebang := re.match(rb"#!\s*(\S+)", head(root, path)):
            yield from with_interpreters(root, [shebang[1].decode()])


def every_file(root: Path) -> Iterator[str]:
    for directory, _, names in os.walk(root):
        for name in names:
            yield f"{directory.removeprefix(str(root))}/{name}"


def classify(root: Path, paths: Iterable[str]) -> Parts:
    """Return the ELF files among the paths, and the packages or modules that the code among them is in."""
    parts = {}
    for path in paths:
        start = head(root, path)
        if not start or LEFT_ALONE.search(path):
            continue
        if start.startswith(b"\x7fELF"):
            if EXTENSION.search(path):
                parts[path] = "extension"
            elif ".so" in os.path.basename(path):
                parts[path] = "library"
            else:
                parts[path] = "program"
        package = PACKAGE_CODE.fullmatch(path)
        if package and (path.endswith(CODE) or parts.get(path) == "extension"):
            parts.setdefault(package[1], "package")
    return parts


def rank(path: str, seed: int) -> bytes:
    """Order parts by chance, but so that a new version of a library keeps the place of the old one."""
    name = re.sub(r"(-[\d.]+)?\.so[\d.]*$", ".so", path)
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def sample(parts: Parts, most: dict[str, int], seed: int) -> Parts:
    ranked = sorted(parts, key=lambda path: (rank(path, seed), path))
    chosen = {}
    for kind in KINDS:
        paths = [path for path in ranked if parts[path] == kind]
        for path in paths[: most[kind]]:
            chosen[path] = kind
    return chosen


def choose(root: Path, opened: list[str], started: list[str], seed: int) -> Parts:
    """Sample the parts that a traced run used, and a few that it did not."""
    used = classify(root, set(opened))
    for program in with_interpreters(root, set(started)):
        used[program] = "program"
    unused = {path: kind for path, kind in classify(root, every_file(root)).items() if path not in used}
    return sample(used, MOST_USED, seed) | sample(unused, MOST_UNUSED, seed)
