"""Starts an image in the mutation suite's sandbox, and waits for the sign that its recipe names.

`start` executes this module again inside the new namespaces, where `main` takes over.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import sandbox
from layout import Layout

HERE = Path(__file__).resolve().parent
# A server has these many seconds after its first sign of life to finish loading, or to die after all.
SETTLE = 2
CALLS = "access,chdir,chroot,clone,clone3,execve,fchdir,fork,mmap,open,openat,vfork"
STRACE = ["strace", "--seccomp-bpf", "-fqqy", "-s4096", "--status=successful,failed", f"--trace={CALLS}"]
# Other people's servers expect these from a container runtime.
MOUNT_MORE = """
    hostname localhost
    mount -t sysfs -o ro sysfs root/sys
    ln -s /proc/self/fd/0 root/dev/stdin
    ln -s /proc/self/fd/1 root/dev/stdout
    ln -s /proc/self/fd/2 root/dev/stderr
"""
SITE_PACKAGES = ("opt/*/lib/python3.*/site-packages", "opt/conda/envs/*/lib/python3.*/site-packages")
LOAD_HOOK = "import sys; exec(compile(open('/dev/hook.py', 'rb', 0).read(), '<hook>', 'exec'), {})\n"


@dataclass
class Ready:
    """How a run shows that it has started. The last step of a recipe writes it, with steps.sh."""

    expect: str
    port: int = 0
    send: str = ""
    stays: bool = False


@dataclass
class Attempt:
    image: str
    patience: float  # A supervisor outlives its service, so only time tells that it has failed.
    delete: list[str] = field(default_factory=list)
    trace: str = ""  # strace writes to this file.


@dataclass
class Outcome:
    started: bool
    seconds: float
    output: str  # This is the end of the standard output and error.


def start(attempt: Attempt) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        namespaces = ["--mount", "--net", "--ipc", "--uts", "--pid", "--kill-child", "--mount-proc"]
        command = ["unshare", *namespaces, sys.executable, "-Sm", __name__, scratch]
        output = subprocess.check_output(command, input=json.dumps(asdict(attempt)), text=True, cwd=HERE.parent)
    return Outcome(**json.loads(output))


def install_hook(root: Path) -> None:
    """Unlike a variable, a .pth file survives `env -i` and `python -I`."""
    shutil.copy(HERE / "python_hook.py", root / "dev/hook.py")
    directories = list(root.glob("usr/lib/python3/dist-packages"))
    for pattern in SITE_PACKAGES:
        directories.extend(root.glob(pattern))
    for directory in directories:
        (directory / "0-trace.pth").write_text(LOAD_HOOK)


def replies(ready: Ready) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", ready.port), timeout=10) as connection:
            connection.sendall(ready.send.encode())
            first_packet = connection.recv(4096)
    except OSError:
        return False
    if first_packet.startswith(b"HTTP/"):
        first_packet = first_packet.partition(b"\r\n")[0]
    return ready.expect.encode() in first_packet


def has_started(process: subprocess.Popen[bytes], ready: Ready, log: Path, patience: float) -> bool:
    def printed() -> bool:
        return ready.expect.encode() in log.read_bytes()

    is_server = bool(ready.port) or ready.stays
    deadline = time.monotonic() + patience
    while process.poll() is None and time.monotonic() < deadline:
        if is_server and (replies(ready) if ready.port else printed()):
            time.sleep(SETTLE)
            return process.poll() is None
        time.sleep(0.2)
    return not is_server and process.poll() == 0 and printed()


def main(scratch: Path, attempt: Attempt) -> Outcome:
    image = Path(attempt.image)
    job = sandbox.Job(attempt.image, Layout(image / "oci").settings())
    variables = {"scratch": str(scratch), "image": job.image, "lower": job.lower(), "delete": ""}
    subprocess.run(["sh", "-ec", sandbox.MOUNT + MOUNT_MORE], env=os.environ | variables, check=True)
    root, log = scratch / "root", scratch / "log"
    if attempt.delete:
        subprocess.run(["rm", "-r", *(f"{root}{path}" for path in attempt.delete)], check=True)

    command = sandbox.command_line(job, root)
    if attempt.trace:
        install_hook(root)
        command = [*STRACE, "--signal=none", "-o", attempt.trace, *command]
    began = time.monotonic()
    with log.open("a") as stream:
        # A server may open /dev/stderr again after it has given up root.
        log.chmod(0o666)
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, process_group=0
        )
    ready = Ready(**json.loads((image / "ready.json").read_text()))
    started = has_started(process, ready, log, attempt.patience)
    output = log.read_text(errors="replace")[-2000:].strip()
    if not started:
        status = "no sign of a start in time" if process.poll() is None else f"exit status {process.returncode}"
        output += f" [{status}]"
    return Outcome(started, time.monotonic() - began, output)


if __name__ == "__main__":
    # This is the first process of its namespace, so all that the image started ends with it.
    print(json.dumps(asdict(main(Path(sys.argv[1]), Attempt(**json.load(sys.stdin))))))
