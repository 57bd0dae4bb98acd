"""Packs this machine as an OCI layout, once, so that loadline scans it once for all mutants."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from layout import TAG, Json, Layout

APP = "/app"
VARIABLES = ["PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CC"]
TOPS = ["/bin", "/sbin", "/lib", "/lib64", "/usr", sys.base_prefix, sys.prefix, "/var/lib/dpkg", "/etc"]
# The first is the driver, which a container gets from its host. No program loads the others.
LEFT_OUT = {"/usr/local/nvidia", "/usr/share/doc", "/usr/share/man"}
# Layers are packed and scanned in parallel. A file costs as much as a good many bytes.
LAYER_COST, FILE_COST = 1 << 30, 1 << 16


def walk(path: str) -> Iterator[str]:
    if path in LEFT_OUT or path.endswith((".a", "/__pycache__")) or not os.path.lexists(path):
        return
    yield path
    if os.path.isdir(path) and not os.path.islink(path):
        for name in sorted(os.listdir(path)):
            yield from walk(f"{path}/{name}")


def shares() -> Iterator[list[str]]:
    """Divide the machine's files among layers."""
    share: list[str] = []
    cost = 0
    for path in dict.fromkeys(path for top in TOPS for path in walk(top)):
        share.append(path)
        cost += FILE_COST + os.lstat(path).st_size
        if cost > LAYER_COST:
            yield share
            share, cost = [], 0
    yield share


def stored(file: Path, media_type: str) -> Json:
    """Rename a file to its digest, and return its descriptor."""
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    size = file.rename(file.with_name(digest)).stat().st_size
    return {"mediaType": f"application/vnd.oci.image.{media_type}", "digest": f"sha256:{digest}", "size": size}


def packed(paths: list[str], blobs: Path) -> Json:
    with tempfile.NamedTemporaryFile(dir=blobs, delete=False) as layer:
        command = ["tar", "-cC/", "-b2048", "--no-recursion", "--numeric-owner", "--null", "-T-"]
        subprocess.run(command, input=b"\0".join(os.fsencode(it[1:]) for it in paths), stdout=layer, check=True)
    return stored(Path(layer.name), "layer.v1.tar")


def pack(directory: Path) -> Layout:
    """Return the machine's layout, which is made unless the directory has it."""
    if not (directory / "index.json").exists():
        blobs = directory / "blobs/sha256"
        blobs.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            layers = list(pool.map(lambda paths: packed(paths, blobs), shares()))

        def document(content: Json, media_type: str) -> Json:
            (blobs / "draft").write_text(json.dumps(content))
            return stored(blobs / "draft", media_type)

        config: Json = {"os": "linux", "architecture": "amd64", "config": {}}
        config["rootfs"] = {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]}
        config["history"] = [{"created_by": "COPY / /"}] * len(layers)
        manifest = {"schemaVersion": 2, "config": document(config, "config.v1+json"), "layers": layers}
        whole = document(manifest, "manifest.v1+json") | {"annotations": {TAG: "latest"}}
        (directory / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
        (directory / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [whole]}))
    return Layout(directory)


def layer_of(files: dict[PurePosixPath, bytes]) -> bytes:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(str(path.relative_to("/")))
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return layer.getvalue()


def application(machine: Layout, program: Path, hidden: list[str]) -> Json:
    """Write an image of the machine without these paths, whose command is the program."""
    script = PurePosixPath(APP, program.name)
    whiteouts = {path.with_name(f".wh.{path.name}"): b"" for path in map(PurePosixPath, hidden)}
    env = [f"{name}={os.environ[name]}" for name in VARIABLES if name in os.environ]
    settings = {"Env": env, "WorkingDir": APP, "Cmd": [sys.executable, str(script)]}
    return machine.extended([layer_of(whiteouts), layer_of({script: program.read_bytes()})], settings)
