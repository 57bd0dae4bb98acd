"""Adds layers to an image as a build would: each command runs as root, with the machine's network."""

import io
import os
import shlex
import stat
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from layout import Json
from sandbox import TIME_LIMIT, Job

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# A build behind a proxy trusts what the machine trusts.
TRUST = [
    f"{name}=/run/trusted.crt" for name in ("SSL_CERT_FILE", "PIP_CERT", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY")
]
RUN = f"""
    lower=$1
    shift
    mkdir upper work root
    mount -t overlay -o "lowerdir=$lower,upperdir=upper,workdir=work,redirect_dir=off,metacopy=off" overlay root
    mount -t proc proc root/proc
    mount --rbind /dev root/dev
    mount -t tmpfs tmpfs root/run
    cp {CERTIFICATES} root/run/trusted.crt
    mount --bind /etc/resolv.conf root/etc/resolv.conf
    mount --bind /etc/hosts root/etc/hosts
    exec "$@"
"""


class BuildError(Exception):
    """A line of the recipe failed."""


@dataclass
class Build:
    image: Path
    settings: Json
    scratch: Path
    uppers: list[Path] = field(default_factory=list)

    def job(self) -> Job:
        return Job(str(self.image), self.settings, above=[str(upper) for upper in reversed(self.uppers)])

    def follow(self, line: str) -> None:
        """Carry out one line of a Dockerfile."""
        instruction, _, rest = line.partition(" ")
        if instruction == "RUN":
            self._run(rest)
        elif instruction == "ENV":
            [assignment] = shlex.split(rest)
            name = assignment.partition("=")[0]
            others = [it for it in self.settings["Env"] if not it.startswith(f"{name}=")]
            self.settings = self.settings | {"Env": [*others, assignment]}
        else:
            raise BuildError(f"no such instruction is known here: {line}")

    def _run(self, command: str) -> None:
        directory = self.scratch / str(len(self.uppers))
        directory.mkdir()
        unshare = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", RUN, "-", self.job().lower()]
        enter = ["unshare", "--root=root", f"--wd={self.settings.get('WorkingDir', '/')}"]
        variables = ["env", "-i", "HOME=/root", *TRUST, *self.settings["Env"]]
        done = subprocess.run(
            [*unshare, *variables, *enter, "/bin/sh", "-c", command],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIME_LIMIT,
            check=False,
        )
        self.uppers.append(directory / "upper")
        if done.returncode:
            raise BuildError(f"{command}\n{done.stdout[-1000:]}")

    def layers(self) -> list[bytes]:
        return [packed(upper) for upper in self.uppers]


def packed(upper: Path) -> bytes:
    """Return an overlay's upper directory as a layer. The two mark deletions in different ways."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as layer:
        for directory, dirs, files in os.walk(upper):
            relative = Path(directory).relative_to(upper)
            if "trusted.overlay.opaque" in os.listxattr(directory):
                layer.addfile(tarfile.TarInfo(str(relative / ".wh..wh..opq")))
            for name in sorted(dirs + files):
                file = Path(directory, name)
                if stat.S_ISCHR(file.lstat().st_mode):
                    layer.addfile(tarfile.TarInfo(str(relative / f".wh.{name}")))
                else:
                    layer.add(file, str(relative / name), recursive=False)
    return data.getvalue()
