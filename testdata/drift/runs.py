"""Learns from a real run whether a mutant is broken, and remembers it in OUT/drift-outcomes."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import sandbox
from builder import Build

from drift import images, wheels
from drift.corpus import Mutant, requirements

TRACEBACK = "Traceback (most recent call last):"


@dataclass
class Outcome:
    status: int
    exception: str
    place: str  # This is the innermost file and line of the exception.

    def __str__(self) -> str:
        return f"{self.exception[:200]} at {self.place or 'no known place'}" if self.status else "works"


def read_outcome(status: int, stderr: str) -> Outcome:
    if status == 0:
        return Outcome(0, "", "")
    last = stderr.rpartition(TRACEBACK)[2] if TRACEBACK in stderr else ""
    frames = re.findall(r'^  File "([^<"]+)", line (\d+)', last, re.MULTILINE)
    exception = re.search(r"^\S.*", last, re.MULTILINE)
    if not (frames and exception):
        return Outcome(status, f"exit status {status}: {stderr.splitlines()[-1]}", "")
    # Some messages begin only on the next line.
    text = " ".join(last[exception.start() :].split())[:400]
    return Outcome(status, text, ":".join(frames[-1]).removeprefix(f"/{wheels.SITE}/"))


def bytecode_in(directory: Path) -> Iterator[Path]:
    for file in directory.rglob("*.pyc"):
        yield file.relative_to(directory)


@contextmanager
def assembled(out: Path, mutant: Mutant, trees: Path) -> Iterator[Build]:
    """Give the mutant as overlay directories on the base, with the bytecode that its wheels have so far."""
    # The newer system call for mounting takes at most 256 bytes of lower directories, and the older one a
    # page. Links with short names keep a hundred wheels within that.
    os.environ["LIBMOUNT_FORCE_MOUNT2"] = "always"
    with tempfile.TemporaryDirectory(dir=out) as scratch, tempfile.TemporaryDirectory(prefix="") as links:
        image = Path(scratch)
        (image / "rootfs").symlink_to(out / images.BASE / "rootfs")
        (image / "program/app").mkdir(parents=True)
        (image / "program/app/main.py").write_text(mutant.application.program)
        build = Build(image, images.settings(out), image)
        for number, wheel in enumerate(wheels.stored(out, mutant.pins)):
            build.uppers.append(Path(links, str(number)))
            build.uppers[-1].symlink_to(wheel.unpacked(trees))
        build.uppers.append(image / "program")
        for store in bytecode_stores(out, mutant, trees):
            for file in bytecode_in(store):
                if not (image / "bytecode" / file).exists():
                    wheels.link(store / file, image / "bytecode" / file)
        yield build


def bytecode_stores(out: Path, mutant: Mutant, trees: Path) -> dict[Path, Path]:
    """Return where bytecode is kept, and for the sources of which tree. An upper layer comes first."""
    packages = reversed(wheels.stored(out, mutant.pins))
    stores = {wheel.directory / "bytecode": wheel.unpacked(trees) for wheel in packages}
    return stores | {out / "drift-bytecode": out / images.BASE / "rootfs"}


def keep_bytecode(bytecode: Path, stores: dict[Path, Path]) -> None:
    """File what a run compiled with the wheel that it belongs to, so that nothing is compiled twice."""
    for file in bytecode_in(bytecode):
        if (bytecode / file).stat().st_nlink > 1:
            continue
        source = str(file.with_name(file.name.partition(".")[0] + ".py"))
        for store, tree in stores.items():
            if os.path.exists(f"{tree}/{source}"):
                (store / file).unlink(missing_ok=True)
                wheels.link(bytecode / file, store / file)
                break


def run(build: Build) -> Outcome:
    job = build.job()
    # The sandbox tells only whether a command succeeded, so a shell prints the status.
    command = ["sh", "-c", '"$@" >/dev/null; echo $?', "sh", *job.settings["Cmd"]]
    job.settings = job.settings | {"Cmd": command}
    done = sandbox.run(job)
    return read_outcome(int(done.answer), done.complaint)


def outcome(out: Path, mutant: Mutant, trees: Path) -> Outcome:
    """Return the outcome of an earlier run if its program and its pins were the same."""
    key = hashlib.sha256(json.dumps([mutant.application.program, requirements(mutant.pins)]).encode())
    record = out / "drift-outcomes" / f"{mutant.application.name}-{key.hexdigest()[:16]}.json"
    if not record.exists():
        with assembled(out, mutant, trees) as build:
            result = run(build)
            keep_bytecode(build.image / "bytecode", bytecode_stores(out, mutant, trees))
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps(asdict(result)))
    return Outcome(**json.loads(record.read_text()))


def outcomes(out: Path, mutants: list[Mutant]) -> list[Outcome]:
    """Return the outcomes of an application's mutants. They mean nothing unless the whole one works."""
    with tempfile.TemporaryDirectory(dir=out) as trees:
        if (whole := outcome(out, mutants[0], Path(trees))).status:
            raise SystemExit(f"{mutants[0].application.name} fails with its own pins: {whole}")
        return [outcome(out, mutant, Path(trees)) for mutant in mutants]
