"""Draws containers at random. Each of the other modules writes them down in its own way, and runs them."""

import random
import shutil
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

Json = Any
T = TypeVar("T")
FILES = Path(__file__).resolve().parent / "files"
# For each image, commands that someone might give it.
COMMANDS = {
    "service": ["python -m service", "python /app/service.py", "/usr/bin/python3 -m service", "gunicorn app"],
    "solver": ["solver --fast", "/opt/bin/solver", "env solver", "env -i /opt/bin/solver", "/opt/solver"],
    "script": ["solver --fast", "/app/job.sh solver", "bash job.sh solver", "sh job.sh solver", "python job"],
    "private": [
        "python3 /app/train.py",
        "python3 -s /app/train.py",
        "python3 app/train.py",
        "/root/bin/solver",
    ],
    "bare": ["/opt/bin/solver", "solver", "sh -c /opt/bin/solver"],
}
VARIABLES = [
    ("PATH", "/usr/bin:/bin:/usr/local/bin"),
    ("PATH", "/opt/venv/bin:/opt/bin:/usr/local/bin:/usr/bin"),
    ("LD_LIBRARY_PATH", "/usr/local/lib"),
    ("LD_LIBRARY_PATH", "/opt/lib:/root/bin"),
    ("LD_LIBRARY_PATH", ""),
    ("PYTHONPATH", "/app"),
    ("PYTHONHOME", "/usr/local"),
    ("HOME", "/tmp"),
    ("HOME", "/root"),
    ("USER", "someone"),
    ("MODE", "scratch"),
    ("RESULTS", "/tmp"),
    ("RESULTS", "/srv/results"),
]
USERS = ["0", "1000", "1000:0", "1001", "1001:1000", "65534", "app", "nobody", "ghost"]
DIRECTORIES = ["/", "/app", "/tmp", "/new/place", "/root", "/etc/passwd"]
TARGETS = [
    "/app",
    "/opt",
    "/opt/lib",
    "/tmp",
    "/data",
    "/root",
    "/var/log/service",
    "/var/cache",
    "/srv/results",
]
CHECKS = ["curl -f localhost", "python3 -c pass", "python3 /app/probe.py", "/opt/bin/solver --ping", "ls /"]


class Kind(Enum):
    """What is mounted. Those from EMPTY on are directories of this machine."""

    TMPFS = "tmpfs"
    VOLUME = "volume"
    EMPTY = "empty"
    OPEN = "open"
    CHECKOUT = "checkout"
    UNZIPPED = "unzipped"


@dataclass
class Mount:
    kind: Kind
    target: str
    is_read_only: bool


@dataclass
class Container:
    name: str
    image: str
    entrypoint: list[str] | None = None
    command: list[str] | None = None
    env: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    workdir: str | None = None
    is_read_only: bool = False
    mounts: list[Mount] = field(default_factory=list)
    check: list[str] | None = None


@dataclass
class Outcome:
    works: bool
    message: str


@dataclass
class Result:
    written: str
    real: Outcome
    verdict: str
    findings: list[str]


def maybe(dice: random.Random, chance: float, choices: list[T]) -> T | None:
    return dice.choice(choices) if dice.random() < chance else None


def draw(dice: random.Random, name: str, checked: float) -> Container:
    """Draw a container, which has its own health check or probe with the chance `checked`."""
    stage = dice.choice(list(COMMANDS))
    container = Container(name, f"loadline-deploy/{stage}:1")
    if command := maybe(dice, 0.4, COMMANDS[stage]):
        container.command = command.split()
        if dice.random() < 0.4:
            container.entrypoint, container.command = container.command[:1], container.command[1:]
    container.env = dict(dice.sample(VARIABLES, dice.choice([0, 0, 1, 2])))
    container.user = maybe(dice, 0.35, USERS)
    container.workdir = maybe(dice, 0.2, DIRECTORIES)
    container.is_read_only = dice.random() < 0.2
    for target in dice.sample(TARGETS, dice.choice([0, 0, 1, 2])):
        kind = dice.choice(list(Kind))
        container.mounts.append(Mount(kind, target, kind is not Kind.TMPFS and dice.random() < 0.2))
    if check := maybe(dice, checked, CHECKS):
        container.check = check.split()
    return container


def source(container: Container, mount: Mount, scratch: Path) -> Path:
    """Return a directory of this mount's own. loadline must look at it before the container changes it."""
    directory = scratch / container.name / mount.target.replace("/", "-")
    if not directory.exists():
        directory.mkdir(parents=True)
        directory.chmod(0o777 if mount.kind is Kind.OPEN else 0o755)
        if mount.kind in (Kind.CHECKOUT, Kind.UNZIPPED):
            for name in ("job.sh", "probe.py", "service.py", "train.py"):
                (shutil.copy if mount.kind is Kind.CHECKOUT else shutil.copyfile)(
                    FILES / name, directory / name
                )
    return directory


def verdicts(audit: Json) -> dict[str, tuple[str, list[str]]]:
    """Return the verdict and the causes of each row, by the last part of its container's name."""
    found = {}
    for row in audit["images"]:
        cell = row["cells"][0] if row["cells"] else {"verdict": row["unreadable"], "causes": []}
        name = row["container"]["name"].rpartition("/")[2]
        found[name] = (cell["verdict"], [cause["message"] for cause in cell["causes"]])
    return found
