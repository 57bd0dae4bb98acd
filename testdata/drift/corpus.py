"""The applications, and the pins of their mutants."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WHOLE = "whole"

Pins = dict[str, str]  # This holds the version of each package.


@dataclass
class Application:
    name: str
    day: str
    named: str
    program: str

    def pins_file(self) -> Path:
        return HERE / "pins" / f"{self.name}.txt"


@dataclass
class Mutant:
    """An application with one set of packages. The whole application counts as its first mutant."""

    application: Application
    tag: str  # This is "whole", "rebuilt-DAY" or "moved-PACKAGE".
    pins: Pins

    def kind(self) -> str:
        return self.tag.partition("-")[0]

    def __str__(self) -> str:
        return f"{self.application.name} {self.tag}"


def applications(held_out: bool) -> dict[str, Application]:
    rows = tomllib.loads((HERE / ("held-out.toml" if held_out else "applications.toml")).read_text())
    return {name: Application(name, **row) for name, row in rows.items()}


def requirements(pins: Pins) -> list[str]:
    return [f"{name}=={version}" for name, version in sorted(pins.items())]


def read_mutants(application: Application) -> list[Mutant]:
    """Each line is a tag and how its pins differ from the first line's. A bare name is a package that left."""
    mutants: list[Mutant] = []
    for line in application.pins_file().read_text().splitlines():
        tag, *changes = line.split()
        pins = dict(mutants[0].pins) if mutants else {}
        for change in changes:
            name, _, version = change.partition("==")
            if version:
                pins[name] = version
            else:
                del pins[name]
        mutants.append(Mutant(application, tag.removesuffix(":"), pins))
    return mutants


def write_mutants(mutants: list[Mutant]) -> None:
    lines = []
    for mutant in mutants:
        start = {} if mutant.tag == WHOLE else mutants[0].pins
        changed = {name: version for name, version in mutant.pins.items() if start.get(name) != version}
        left = sorted(start.keys() - mutant.pins.keys())
        lines.append(" ".join([f"{mutant.tag}:", *requirements(changed), *left]) + "\n")
    mutants[0].application.pins_file().write_text("".join(lines))
