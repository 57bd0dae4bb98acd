"""Puts loadline's answers about one image beside its real runs."""

import tarfile
from dataclasses import dataclass
from pathlib import Path
from trace import comparison, runs

from checker import Checker, Report
from layout import Layout, whiteout


@dataclass
class Measurement:
    name: str
    group: str
    report: Report
    coverage: comparison.Coverage
    mutants: list[tuple[runs.Mutant, Report]]


def deleting_layer(paths: list[str]) -> bytes:
    end_of_archive = bytes(2 * tarfile.BLOCKSIZE)
    return b"".join(whiteout(path).removesuffix(end_of_archive) for path in paths) + end_of_archive


def measure(image: Path, group: str, checker: Checker, seed: int) -> Measurement:
    real = runs.of(image, seed)
    layout = Layout(image / "oci")
    tags = {}
    for mutant in real.mutants:
        tags[f"without-{mutant.deletion.kind}"] = layout.extended([deleting_layer(mutant.deletion.paths)])
    references = layout.tag(tags)

    report = checker.report(layout.reference())
    coverage = comparison.compare(real.trace, checker.ask("graph", layout.reference()))
    reports = [checker.report(reference) for reference in references]
    return Measurement(image.name, group, report, coverage, list(zip(real.mutants, reports, strict=True)))
