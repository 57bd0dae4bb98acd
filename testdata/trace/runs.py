"""Runs an image and its mutants, and keeps what happened in OUT/traces."""

import ast
import gzip
import hashlib
import json
import pickle
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from trace import deletions, reader, starter

import sandbox
from layout import Layout

HERE = Path(__file__).resolve().parent
RUNNING_CODE = [HERE / "starter.py", HERE / "python_hook.py", Path(sandbox.__file__)]
READING_CODE = [HERE / "reader.py", HERE / "elf.py", HERE / "deletions.py", HERE.parent / "mutation/parts.py"]


@dataclass
class Mutant:
    deletion: deletions.Deletion
    outcome: starter.Outcome


@dataclass
class Runs:
    trace: reader.Trace
    mutants: list[Mutant]


def fingerprint(facts: list[str], code: list[Path]) -> str:
    """A change to a comment or to the layout of the code is no reason to run everything again."""
    trees = [ast.dump(ast.parse(file.read_text())) for file in code]
    return hashlib.sha256(json.dumps([facts, trees]).encode()).hexdigest()[:16]


def remembered(file: Path, produce: Callable[[], bytes]) -> bytes:
    if not file.exists():
        unfinished = file.with_suffix(".part")
        unfinished.write_bytes(produce())
        unfinished.rename(file)
    return file.read_bytes()


def run_whole(image: Path, trace: str = "") -> starter.Outcome:
    outcome = starter.start(starter.Attempt(str(image), sandbox.TIME_LIMIT, trace=trace))
    if not outcome.started:
        sys.exit(f"{image.name} does not start with nothing deleted:\n{outcome.output}")
    return outcome


def run_traced(image: Path) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        run_whole(image, file.name)
        return gzip.compress(file.read(), compresslevel=1)


def run_mutant(image: Path, deletion: deletions.Deletion, directory: Path) -> Mutant:
    def encode(outcome: starter.Outcome) -> bytes:
        return json.dumps(asdict(outcome), indent=1).encode()

    def run() -> bytes:
        # This run also shows that the image starts without strace and the hook.
        whole = json.loads(remembered(directory / "whole.json", lambda: encode(run_whole(image))))
        patience = 20 + 5 * whole["seconds"]
        return encode(starter.start(starter.Attempt(str(image), patience, deletion.paths)))

    file = directory / f"{deletion.kind}-{fingerprint(deletion.paths, [])}.json"
    return Mutant(deletion, starter.Outcome(**json.loads(remembered(file, run))))


def of(image: Path, seed: int) -> Runs:
    """Return the trace and the mutants, running only what no earlier measurement has run."""
    facts = [Layout(image / "oci").whole["digest"], (image / "ready.json").read_text()]
    directory = image.parent / "traces" / f"{image.name}-{fingerprint(facts, RUNNING_CODE)}"
    directory.mkdir(parents=True, exist_ok=True)

    def read() -> bytes:
        text = gzip.decompress(remembered(directory / "strace.gz", lambda: run_traced(image)))
        trace = reader.read(text.decode(errors="replace"), image / "rootfs")
        return pickle.dumps((trace, deletions.choose(image, trace, seed)))

    file = directory / f"read-{fingerprint([str(seed)], READING_CODE)}.pickle"
    trace, chosen = pickle.loads(remembered(file, read))
    return Runs(trace, [run_mutant(image, deletion, directory) for deletion in chosen])
