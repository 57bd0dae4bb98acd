#!/usr/bin/env python3
"""Writes an OCI layout of a given shape. Usage: synthetic.py OUT FILES ELF_FILES LAYERS."""

import gzip
import hashlib
import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

Descriptor = dict[str, str | int]


def loader_and_libc() -> dict[str, bytes]:
    """The host's own, so that every program has real symbols to bind."""
    names = ["lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"]
    return {name: Path("/", name).read_bytes() for name in names}


def program(out: Path) -> bytes:
    source = b'#include <stdio.h>\nint main(void) { return puts("x"); }'
    subprocess.run(["cc", "-s", "-xc", "-o", out / "program", "-"], input=source, check=True)
    return (out / "program").read_bytes()


def tar(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    for name, content in files.items():
        info = tarfile.TarInfo(name)
        info.size, info.mode = len(content), 0o755
        buffer.write(info.tobuf() + content + bytes(-len(content) % 512))
    return buffer.getvalue()


def store(out: Path, kind: str, blob: bytes) -> Descriptor:
    digest = hashlib.sha256(blob).hexdigest()
    (out / "blobs/sha256" / digest).write_bytes(blob)
    media_type = f"application/vnd.oci.image.{kind}"
    return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(blob)}


def main(out: Path, files: int, elf_files: int, layers: int) -> None:
    (out / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    elf = program(out)
    descriptors: list[Descriptor] = []
    diff_ids: list[str] = []
    for layer in range(layers):
        content = loader_and_libc() if layer == 0 else {}
        content |= {f"usr/bin/p{n}": elf for n in range(layer, elf_files, layers)}
        content |= {f"usr/share/d{n // 100}/f{n}.txt": b"text" for n in range(layer, files, layers)}
        archive = tar(content)
        diff_ids.append(f"sha256:{hashlib.sha256(archive).hexdigest()}")
        descriptors.append(store(out, "layer.v1.tar+gzip", gzip.compress(archive, 1)))
    rootfs = {"type": "layers", "diff_ids": diff_ids}
    config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs}).encode()
    manifest = {"schemaVersion": 2, "config": store(out, "config.v1+json", config), "layers": descriptors}
    index = {"schemaVersion": 2, "manifests": [store(out, "manifest.v1+json", json.dumps(manifest).encode())]}
    (out / "index.json").write_text(json.dumps(index))
    (out / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
