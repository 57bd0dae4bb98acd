"""Starts an image as a container runtime would, in namespaces of its own and on a throwaway overlay.

`run` executes this file again inside the new namespaces, where `main` takes over.
"""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

# A run that takes this many seconds stops the measurement, since a slow machine proves no breakage.
TIME_LIMIT = 300
BYTECODE = "/tmp/bytecode"
MOUNT = f"""
    ip link set lo up
    mount -t tmpfs tmpfs "$scratch"
    cd "$scratch"
    mkdir upper work root
    mount -t overlay -o "lowerdir=$lower,upperdir=upper,workdir=work" overlay root
    mount -t proc proc root/proc
    mount -t tmpfs tmpfs root/dev
    cp -a /dev/null /dev/zero /dev/random /dev/urandom root/dev
    mkdir -m 1777 root/dev/shm
    ln -s /proc/self/fd root/dev/fd
    mkdir -p "$image/bytecode" root{BYTECODE}
    mount --bind "$image/bytecode" root{BYTECODE}
    if [ -n "$delete" ]; then rm -r "root$delete"; fi
"""


@dataclass
class Job:
    image: str
    settings: dict[str, Any]
    delete: str = ""
    trace: bool = False
    above: list[str] = field(default_factory=list)  # These overlay directories lie on the image, the top first.

    def lower(self) -> str:
        return ":".join([*self.above, f"{self.image}/rootfs"])


@dataclass
class Outcome:
    succeeded: bool
    answer: str  # This is a server's response, or the standard output of any other command.
    complaint: str  # This is the standard error, or the exit status if that is empty.
    opened: list[str]
    started: list[str]


def run(job: Job) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        unshare = ["unshare", "--mount", "--net", "--ipc", "--pid", "--kill-child", "--mount-proc"]
        command = [*unshare, sys.executable, "-SI", __file__, scratch, json.dumps(asdict(job))]
        output = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT)
    return Outcome(**json.loads(output))


def command_line(job: Job, root: Path) -> list[str]:
    """Return the image's command, behind the programs that give it its environment and its root."""
    settings = job.settings
    # The images have no bytecode. Sharing it between runs is safe, as Python ignores it without its source.
    variables = ["HOME=/tmp", f"PYTHONPYCACHEPREFIX={BYTECODE}", *settings["Env"]]
    enter = ["unshare", f"--root={root}", f"--wd={settings.get('WorkingDir', '/')}"]
    return ["env", "-i", *variables, *enter, *settings.get("Entrypoint", []), *settings.get("Cmd", [])]


def ask(server: subprocess.Popen[bytes], port: int) -> tuple[bool, str]:
    """Request / until the server answers or exits."""
    while server.poll() is None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.request("GET", "/")
            response = connection.getresponse()
            return response.status == http.HTTPStatus.OK, response.read().decode(errors="replace")
        except ConnectionError:
            time.sleep(0.05)
        finally:
            connection.close()
    return False, ""


def read_trace(trace: str, root: Path) -> tuple[list[str], list[str]]:
    """Return the files that were opened in the image, and the programs that were started there."""
    opened = re.findall(rf"= \d+<{re.escape(str(root))}(/[^>]+)>", trace)
    inside = trace.partition("chroot(")[2]
    return opened, re.findall(r'execve\("([^"]+)"', inside)


def main(scratch: Path, job: Job) -> Outcome:
    variables = {"scratch": str(scratch), "image": job.image, "lower": job.lower(), "delete": job.delete}
    subprocess.run(["sh", "-ec", MOUNT], env=os.environ | variables, check=True)

    root, trace, stdout, stderr = (scratch / name for name in ("root", "trace", "stdout", "stderr"))
    command = command_line(job, root)
    if job.trace:
        calls = "trace=chroot,execve,open,openat"
        command = ["strace", "--seccomp-bpf", "-fzqqy", "-e", calls, "-o", str(trace), *command]
    with stdout.open("w") as out, stderr.open("w") as err:
        process = subprocess.Popen(command, stdout=out, stderr=err, start_new_session=True)

    if "ExposedPorts" in job.settings:
        [port] = job.settings["ExposedPorts"]
        succeeded, answer = ask(process, int(port.removesuffix("/tcp")))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    else:
        succeeded = process.wait() == 0
        answer = stdout.read_text(errors="replace")

    opened, started = read_trace(trace.read_text(), root) if job.trace else ([], [])
    complaint = stderr.read_text(errors="replace").strip() or f"exit status {process.returncode}"
    return Outcome(succeeded, answer, complaint, opened, started)


if __name__ == "__main__":
    print(json.dumps(asdict(main(Path(sys.argv[1]), Job(**json.loads(sys.argv[2]))))))
