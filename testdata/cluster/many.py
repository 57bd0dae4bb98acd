#!/usr/bin/env python3
"""Measures an audit of many small images in a real registry against a loop over `check --no-cache`.

Usage: many.py LOADLINE BASE [COUNT]. BASE is an OCI layout, whose layers all images share.
Needs docker-registry and GNU time.
"""

import gzip
import hashlib
import http.client
import io
import json
import os
import re
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
OCI = "application/vnd.oci.image."
REPOSITORIES = 10


class Registry:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(self, method: str, path: str, body: bytes = b"", kind: str = "application/octet-stream") -> str:
        self.connection.request(method, path, body, {"Content-Type": kind})
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 300:
            sys.exit(f"{method} {path}: {text.decode()}")
        return response.headers["Location"]

    def upload(self, repository: str, kind: str, data: bytes) -> Json:
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        self.ask("PUT", self.ask("POST", f"/v2/{repository}/blobs/uploads/") + f"&digest={digest}", data)
        return {"mediaType": OCI + kind, "digest": digest, "size": len(data)}


def top_layer(number: int) -> bytes:
    """Every tenth image starts a program that it lacks."""
    script = f"#!/bin/sh\nexec {'absent' if number % 10 == 0 else 'ls'} /{number}\n".encode()
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as layer:
        entry = tarfile.TarInfo("start")
        entry.mode, entry.size = 0o755, len(script)
        layer.addfile(entry, io.BytesIO(script))
    return data.getvalue()


def fill(registry: Registry, base: Path, count: int) -> list[str]:
    def blob(descriptor: Json) -> bytes:
        return (base / "blobs" / str(descriptor["digest"]).replace(":", "/")).read_bytes()

    manifest = json.loads(blob(json.loads((base / "index.json").read_text())["manifests"][0]))
    names = []
    for number in range(count):
        repository = f"team/app{number % REPOSITORIES}"
        for layer in manifest["layers"] if number < REPOSITORIES else []:
            registry.upload(repository, "layer.v1.tar+gzip", blob(layer))
        top, config = top_layer(number), json.loads(blob(manifest["config"]))
        config["rootfs"]["diff_ids"].append("sha256:" + hashlib.sha256(top).hexdigest())
        config["config"] |= {"Entrypoint": ["/start"], "Cmd": []}
        config.pop("history", None)
        own = manifest | {
            "config": registry.upload(repository, "config.v1+json", json.dumps(config).encode()),
            "layers": [
                *manifest["layers"],
                registry.upload(repository, "layer.v1.tar+gzip", gzip.compress(top)),
            ],
        }
        path = f"/v2/{repository}/manifests/v{number}"
        registry.ask("PUT", path, json.dumps(own).encode(), OCI + "manifest.v1+json")
        names.append(f"{repository}:v{number}")
    return names


def timed_audit(loadline: str, target: str, scratch: Path) -> float:
    """Audit with an empty cache, print what it took and fetched, and return the seconds."""
    (scratch / "log").write_text("")
    with tempfile.TemporaryDirectory(dir=scratch) as cache:
        start = time.monotonic()
        command = [loadline, "audit", target, "--format=json", f"--cache-dir={cache}"]
        # Its own `time` is the parent, since a child's peak starts at that of the process that forked it.
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=False
        )
        seconds = time.monotonic() - start
    fetches = Counter(re.findall(r'"GET /v2/\S+/blobs/(\S+) HTTP', (scratch / "log").read_text()))
    peak, summary = int(done.stderr.split()[-1]) // 1024, json.loads(done.stdout)["summary"]
    print(f"audit: {seconds:.1f} s, {peak} MiB, {summary}")
    print(f"       {len(fetches)} blobs, none fetched more than {max(fetches.values())} times")
    return seconds


def measure(loadline: str, host: str, names: list[str], scratch: Path) -> None:
    audit = timed_audit(loadline, f"docker://{host}", scratch)
    start = time.monotonic()
    checks = ([loadline, "check", "--no-cache", f"docker://{host}/{name}"] for name in names)
    codes = Counter(
        subprocess.run(check, stdout=subprocess.DEVNULL, check=False).returncode for check in checks
    )
    loop = time.monotonic() - start
    print(f"loop:  {loop:.1f} s, exit codes {dict(codes)}")
    print(f"ratio: {audit / loop:.2f} on {len(os.sched_getaffinity(0))} cores")


@contextmanager
def filled_registry(base: Path, count: int) -> Iterator[tuple[str, list[str], Path]]:
    """Yield the registry's address, its images, and a scratch directory that has its log."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory, open(f"{directory}/log", "a") as log:
        scratch, host = Path(directory), f"127.0.0.1:{port}"
        storage = {"filesystem": {"rootdirectory": f"{scratch}/store"}}
        settings = {"version": 0.1, "log": {"level": "error"}, "storage": storage, "http": {"addr": host}}
        (scratch / "registry.yml").write_text(json.dumps(settings))
        server = subprocess.Popen(
            ["docker-registry", "serve", scratch / "registry.yml"], stdout=log, stderr=log
        )
        try:
            time.sleep(2)
            yield host, fill(Registry(port), base, count), scratch
        finally:
            server.kill()


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with filled_registry(Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1000) as registry:
        measure(sys.argv[1], *registry)


if __name__ == "__main__":
    main()
