"""Writes an application's OCI layout, OUT/drift/NAME/oci, with one tag for each mutant."""

import io
import json
import shutil
import tarfile
from pathlib import Path

from layout import Json, Layout

from drift import wheels
from drift.corpus import Application, Mutant

BASE = "drift-base"


def directory(out: Path, application: Application) -> Path:
    return out / "drift" / application.name


def reference(out: Path, mutant: Mutant) -> str:
    return f"oci:{directory(out, mutant.application)}/oci:{mutant.tag}"


def settings(out: Path) -> Json:
    return Layout(out / BASE / "oci").settings()


def program_layer(program: str) -> bytes:
    data = io.BytesIO()
    entry = tarfile.TarInfo("app/main.py")
    entry.size = len(program.encode())
    with tarfile.open(fileobj=data, mode="w") as layer:
        layer.addfile(entry, io.BytesIO(program.encode()))
    return data.getvalue()


class WheelLayout(Layout):
    """A layout whose first image is the base. A wheel's layer is linked into it, and not read again."""

    def linked(self, wheel: wheels.Wheel) -> Json:
        digest = f"sha256:{wheel.digest.read_text()}"
        if not self._blob(digest).exists():
            self._blob(digest).hardlink_to(wheel.layer)
        media_type = "application/vnd.oci.image.layer.v1.tar"
        return {"mediaType": media_type, "digest": digest, "size": wheel.layer.stat().st_size}

    def with_application(self, packages: list[wheels.Wheel], program: str) -> Json:
        layers = [(f"RUN pip install {wheel.directory.name}", self.linked(wheel)) for wheel in packages]
        layers.append(("COPY main.py /app/", self._write("layer.v1.tar", program_layer(program))))
        manifest = self._read(self.whole)
        config = self._read(manifest["config"])
        for step, layer in layers:
            config["rootfs"]["diff_ids"].append(layer["digest"])
            config["history"].append({"created_by": step})
            manifest["layers"].append(layer)
        manifest["config"] = self._write("config.v1+json", json.dumps(config).encode())
        return self._write("manifest.v1+json", json.dumps(manifest).encode())


def build(out: Path, mutants: list[Mutant]) -> None:
    application = mutants[0].application
    for mutant in mutants:
        wheels.fetch(out, mutant.pins)
    oci = directory(out, application) / "oci"
    shutil.rmtree(oci, ignore_errors=True)
    shutil.copytree(out / BASE / "oci", oci, ignore=shutil.ignore_patterns("sha256"))
    for blob in (out / BASE / "oci/blobs/sha256").iterdir():
        wheels.link(blob, oci / "blobs/sha256" / blob.name)
    layout = WheelLayout(oci)
    program = application.program
    layout.tag({it.tag: layout.with_application(wheels.stored(out, it.pins), program) for it in mutants})
