"""What the real runs gave. A file keeps it for as long as the packages and the program stay the same."""

import hashlib
import json
import sys
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

import one_run
from distributions import Distribution, owners
from one_run import Outcome


@dataclass
class Runs:
    """Those of one program."""

    digest: str
    healthy: Outcome
    loaded: list[str]
    # By the distribution that was hidden.
    mutants: dict[str, Outcome] = field(default_factory=dict)


class Outcomes:
    """Answers from the file where it can, and otherwise by a run, which it saves at once."""

    def __init__(self, file: Path, distributions: dict[str, Distribution], work: Path) -> None:
        self.file, self.distributions, self.work = file, distributions, work
        self.versions = {name: it.version for name, it in distributions.items()}
        self.programs: dict[str, Runs] = {}
        self.lock = threading.Lock()
        if not file.exists():
            return
        saved = json.loads(file.read_text())
        if saved["versions"] != self.versions:
            sys.exit(f"{file} is of a machine with other packages")
        for name, it in saved["programs"].items():
            mutants = {hidden: Outcome(**outcome) for hidden, outcome in it["mutants"].items()}
            self.programs[name] = Runs(it["digest"], Outcome(**it["healthy"]), it["loaded"], mutants)

    def whole(self, program: Path) -> Runs:
        digest = hashlib.sha256(program.read_bytes()).hexdigest()
        runs = self.programs.get(program.stem)
        if not runs or runs.digest != digest or runs.healthy.status != 0:
            listing = self.work / f"{program.stem}.loaded"
            healthy = one_run.run(program, [], self.work, listing)
            files = set(listing.read_text().splitlines()) if healthy.status == 0 else set()
            with self.lock:
                runs = self.programs[program.stem] = Runs(digest, healthy, owners(files, self.distributions))
                self._save()
        return runs

    def mutant(self, program: Path, hidden: str, paths: list[str]) -> Outcome:
        mutants = self.programs[program.stem].mutants
        if hidden not in mutants or mutants[hidden].status is None:
            outcome = one_run.run(program, paths, self.work)
            with self.lock:
                mutants[hidden] = outcome
                self._save()
        return mutants[hidden]

    def _save(self) -> None:
        programs = {name: asdict(runs) for name, runs in self.programs.items()}
        draft = self.file.with_name(f"{self.file.name}.new")
        draft.write_text(
            json.dumps({"versions": self.versions, "programs": programs}, indent=1, sort_keys=True)
        )
        draft.replace(self.file)
