"""Reads an application's OCI layout, and adds its mutants to it as further tags."""

import hashlib
import json
import tarfile
from pathlib import Path, PurePosixPath
from typing import Any

Json = dict[str, Any]
TAG = "org.opencontainers.image.ref.name"


def whiteout(path: str) -> bytes:
    """Return a layer that deletes a path."""
    file = PurePosixPath(path)
    entry = tarfile.TarInfo(str(file.with_name(f".wh.{file.name}").relative_to("/")))
    end_of_archive = bytes(2 * tarfile.BLOCKSIZE)
    return entry.tobuf() + end_of_archive


class Layout:
    """A layout whose first image is the whole application."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.whole: Json = json.loads((directory / "index.json").read_text())["manifests"][0]

    def settings(self) -> Json:
        """Return what a runtime reads to start the image: Env, Entrypoint, Cmd and so on."""
        settings: Json = self._read(self._read(self.whole)["config"])["config"]
        return settings

    def reference(self, tag: str = "latest") -> str:
        return f"oci:{self.directory}:{tag}"

    def add_mutants(self, paths: list[str]) -> list[str]:
        """Tag one image for each path, with a further layer that deletes it, and return their references."""
        tags = {f"mutant-{number}": self.extended([whiteout(path)]) for number, path in enumerate(paths)}
        return self.tag(tags)

    def tag(self, images: dict[str, Json]) -> list[str]:
        """Make these the layout's other images, and return their references."""
        manifests = [self.whole, *({**image, "annotations": {TAG: tag}} for tag, image in images.items())]
        (self.directory / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": manifests}))
        return [self.reference(tag) for tag in images]

    def extended(self, layers: list[bytes], settings: Json | None = None) -> Json:
        """Write the whole image with further layers, which are plain tar files."""
        manifest = self._read(self.whole)
        config = self._read(manifest["config"])
        for data in layers:
            layer = self._write("layer.v1.tar", data)
            config["rootfs"]["diff_ids"].append(layer["digest"])
            config["history"].append({"created_by": "RUN clean up"})
            manifest["layers"].append(layer)
        config["config"] = settings or config["config"]
        manifest["config"] = self._write("config.v1+json", json.dumps(config).encode())
        return self._write("manifest.v1+json", json.dumps(manifest).encode())

    def _blob(self, digest: str) -> Path:
        return self.directory / "blobs" / digest.replace(":", "/")

    def _read(self, descriptor: Json) -> Json:
        document: Json = json.loads(self._blob(descriptor["digest"]).read_text())
        return document

    def _write(self, media_type: str, data: bytes) -> Json:
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        self._blob(digest).write_bytes(data)
        return {"mediaType": f"application/vnd.oci.image.{media_type}", "digest": digest, "size": len(data)}
