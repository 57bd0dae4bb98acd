#!/usr/bin/env python3
"""Writes an OCI layout of a given shape: synthetic.py OUT FILES ELF_FILES LAYERS [PACKAGES [LIBRARIES]]."""

import gzip
import hashlib
import io
import json
import random
import subprocess
import sys
import tarfile
from pathlib import Path

Descriptor = dict[str, str | int]


def loader_and_libc() -> dict[str, bytes]:
    """The host's own, so that every program has real symbols to bind."""
    names = ["lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"]
    return {name: Path("/", name).read_bytes() for name in names}


def compiled(out: Path, function: str, *options: str) -> bytes:
    source = f'#include <stdio.h>\nint {function}(void) {{ return puts("x"); }}'.encode()
    subprocess.run(["cc", "-s", *options, "-xc", "-o", out / "program", "-"], input=source, check=True)
    return (out / "program").read_bytes()


def python(out: Path, interpreter: bytes, packages: int) -> dict[str, bytes]:
    """Each package has an extension, and requires and imports ten of those before it."""
    extension = compiled(out, "PyInit__core", "-shared", "-fPIC")
    files = {"usr/bin/python3.11": interpreter, "usr/lib/python3.11/os.py": b"#"}
    dice = random.Random(1)
    for number in range(packages):
        name = f"p{number}"
        others = [f"p{n}" for n in dice.sample(range(number), min(number, 10))]
        imports = "".join(f"import {module}\n" for module in [f"{name}._core", *others])
        requires = "".join(f"Requires-Dist: {other}>=1\n" for other in others)
        own = {
            f"{name}/__init__.py": imports.encode(),
            f"{name}/_core.abi3.so": extension,
            f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n{requires}".encode(),
        }
        own[f"{name}-1.dist-info/RECORD"] = "".join(f"{path},,\n" for path in own).encode()
        files |= {f"usr/lib/python3.11/site-packages/{path}": content for path, content in own.items()}
    return files


def linked(out: Path, count: int) -> dict[str, bytes]:
    """No program loads these libraries, and each is linked to four of those before it."""
    places = [f"libplace{n}00.so" for n in range(5)]
    for place in places[1:]:
        (out / place).write_bytes(compiled(out, "f", "-shared", "-fPIC", f"-Wl,-soname,{place}"))
    needs = ["-Wl,--no-as-needed", *(f"-Wl,{out / place}" for place in places[1:])]
    template = compiled(out, "f", "-shared", "-fPIC", f"-Wl,-soname,{places[0]}", *needs)
    files, dice = {}, random.Random(1)
    for number in range(count):
        names = [f"lib{n:08}.so" for n in [number, *(dice.randrange(number or 1) for _ in range(4))]]
        library = template
        for place, name in zip(places, names):
            library = library.replace(place.encode(), name.encode())
        files[f"lib/x86_64-linux-gnu/{names[0]}"] = library
    return files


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


def main(out: Path, files: int, elf_files: int, layers: int, packages: int = 0, libraries: int = 0) -> None:
    (out / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    elf = compiled(out, "main")
    descriptors: list[Descriptor] = []
    diff_ids: list[str] = []
    for layer in range(layers):
        content = loader_and_libc() if layer == 0 else {}
        content |= {f"usr/bin/p{n}": elf for n in range(layer, elf_files, layers)}
        content |= {f"usr/share/d{n // 100}/f{n}.txt": b"text" for n in range(layer, files, layers)}
        if packages and layer == 0:
            content |= python(out, elf, packages)
        if libraries and layer == 0:
            content |= linked(out, libraries)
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
