"""Really runs one program, in a private mount namespace that lacks some files."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from hide import CACHES, hide

TIME_LIMIT = 150
KEPT_OF_STDERR = 12_000
ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass
class Outcome:
    # None if the run was stopped at the time limit.
    status: int | None
    seconds: float
    # The end of it, if the run failed.
    stderr: str


def run(program: Path, hidden: list[str], work: Path, listing: Path | None = None) -> Outcome:
    """Run a program without these paths. `listing` gets the files that it has loaded."""
    tracer = [str(Path(__file__).with_name("list_loaded.py")), str(listing)] if listing else []
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        request = {"program": str(program), "hidden": hidden, "scratch": scratch, "tracer": tracer}
        command = ["unshare", "--mount", "--propagation", "private", sys.executable, __file__]
        # The runs share their bytecode, and write none into the machine's packages.
        env = os.environ | ENVIRONMENT | {"PYTHONPYCACHEPREFIX": str(work / "bytecode")}
        done = subprocess.run(command, input=json.dumps(request).encode(), env=env, stdout=subprocess.PIPE)
    done.check_returncode()
    return Outcome(**json.loads(done.stdout))


def run_inside(program: str, hidden: list[str], scratch: str, tracer: list[str]) -> Outcome:
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", scratch], check=True)
    if hidden:
        hide(hidden, Path(scratch))
    app, cache = Path(scratch, "app"), Path(scratch, "cache")
    app.mkdir()
    cache.mkdir()
    command = [sys.executable, *tracer, shutil.copy(program, app)]
    env = os.environ | dict.fromkeys(CACHES, str(cache))
    start = time.monotonic()
    try:
        done = subprocess.run(command, cwd=app, env=env, capture_output=True, timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        return Outcome(None, TIME_LIMIT, "")
    stderr = done.stderr.decode(errors="replace").replace(scratch, "") if done.returncode else ""
    return Outcome(done.returncode, round(time.monotonic() - start, 1), stderr[-KEPT_OF_STDERR:])


if __name__ == "__main__":
    print(json.dumps(asdict(run_inside(**json.load(sys.stdin)))))
