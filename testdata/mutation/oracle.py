"""Learns from real runs which deletions break an application, and remembers it."""

import hashlib
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import parts
import sandbox
from layout import Layout


@dataclass
class Mutant:
    path: str
    kind: str
    broken: bool
    complaint: str  # This is the last line that the run wrote to its standard error.


def mutants(image: Path, seed: int) -> list[Mutant]:
    """Return the outcomes of an earlier measurement if its image, seed and code were the same."""
    layout = Layout(image / "oci")
    key = hashlib.sha256(f"{layout.whole['digest']} {seed}".encode())
    for source in (__file__, parts.__file__, sandbox.__file__):
        key.update(Path(source).read_bytes())
    record = image.parent / "outcomes" / f"{image.name}-{key.hexdigest()[:16]}.json"
    if not record.exists():
        outcomes = [asdict(mutant) for mutant in run_mutants(image, layout, seed)]
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps(outcomes, indent=1))
    return [Mutant(**fields) for fields in json.loads(record.read_text())]


def run_mutants(image: Path, layout: Layout, seed: int) -> list[Mutant]:
    settings = layout.settings()
    # With bytecode from an earlier run, the trace would not show which sources Python reads.
    shutil.rmtree(image / "bytecode", ignore_errors=True)
    whole = sandbox.run(sandbox.Job(str(image), settings, trace=True))
    if not whole.succeeded:
        sys.exit(f"{image.name} fails with nothing deleted:\n{whole.complaint}")
    again = sandbox.run(sandbox.Job(str(image), settings))
    if not again.succeeded or again.answer != whole.answer:
        sys.exit(f"{image.name} does not give the same answer twice:\n{again.complaint}")

    def run_without(path: str, kind: str) -> Mutant:
        outcome = sandbox.run(sandbox.Job(str(image), settings, delete=path))
        broken = not outcome.succeeded or outcome.answer != whole.answer
        return Mutant(path, kind, broken, outcome.complaint.rpartition("\n")[2])

    started = [os.path.join(settings.get("WorkingDir", "/"), program) for program in whole.started]
    chosen = parts.choose(image / "rootfs", whole.opened, started, seed)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(run_without, chosen.keys(), chosen.values()))
