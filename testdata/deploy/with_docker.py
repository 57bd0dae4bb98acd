"""Runs containers with `docker run` and with Compose."""

import json
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deploy.containers import Container, Json, Kind, Outcome, Result, source, verdicts

PROJECT = "loadline-deploy"
TIME_LIMIT = 60


def call(*words: str | Path, text: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, input=text, capture_output=True, text=True, check=False)


def outcome(name: str, start: list[str | Path]) -> Outcome:
    """A container works once it has said "ready", and is healthy if it has a check."""
    try:
        started = call(*start)
        if started.returncode:
            return Outcome(False, started.stderr)
        deadline = time.monotonic() + TIME_LIMIT
        while time.monotonic() < deadline:
            state = json.loads(call("docker", "inspect", name).stdout)[0]["State"]
            logs = call("docker", "logs", name)
            health = state.get("Health", {"Status": "healthy"})
            if not state["Running"]:
                return Outcome(state["ExitCode"] == 0, logs.stderr)
            if "ready" in logs.stdout and health["Status"] != "starting":
                return Outcome(health["Status"] == "healthy", health.get("Log", [{}])[-1].get("Output", ""))
            time.sleep(0.2)
        raise TimeoutError(f"{name} neither starts nor ends")
    finally:
        call("docker", "rm", "--force", "--volumes", name)


def options(container: Container, scratch: Path) -> list[str]:
    words = [f"--env={name}={value}" for name, value in container.env.items()]
    single = {
        "entrypoint": container.entrypoint and container.entrypoint[0],
        "user": container.user,
        "workdir": container.workdir,
        "health-cmd": container.check and shlex.join(container.check),
    }
    words += [f"--{option}={value}" for option, value in single.items() if value]
    words += ["--read-only"] * container.is_read_only
    for mount in container.mounts:
        if mount.kind is Kind.TMPFS:
            words.append(f"--tmpfs={mount.target}")
        elif mount.kind is Kind.VOLUME:
            words.append(f"--mount=type=volume,target={mount.target}")
        else:
            words.append(
                f"--volume={source(container, mount, scratch)}:{mount.target}{':ro' * mount.is_read_only}"
            )
    return words


def by_docker(containers: list[Container], loadline: list[str], scratch: Path) -> list[Result]:
    def compare(container: Container) -> Result:
        words, command = [*options(container, scratch), container.image], container.command or []
        checked = call(loadline[0], "check", *loadline[1:], *words, "--", *command)
        report: Json = (
            json.loads(checked.stdout) if checked.stdout else {"verdict": checked.stderr, "findings": []}
        )
        name = f"{PROJECT}-{container.name}"
        start = ["docker", "run", "--detach", "--network=none", "--health-interval=300ms", f"--name={name}"]
        real = outcome(name, [*start, *words, *command])
        messages = [finding["message"] for finding in report["findings"] if finding["severity"] != "note"]
        return Result(shlex.join(words + command), real, report["verdict"], messages)

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(compare, containers))


def service(container: Container, scratch: Path) -> Json:
    """Write a service in the short forms, so that Compose has to spell them out."""
    volumes = []
    for mount in container.mounts:
        if mount.kind is Kind.VOLUME:
            volumes.append(mount.target)
        elif mount.kind is not Kind.TMPFS:
            directory = source(container, mount, scratch).relative_to(scratch)
            volumes.append(f"./{directory}:{mount.target}{':ro' * mount.is_read_only}")
    written = {
        "image": container.image,
        "network_mode": "none",
        "entrypoint": container.entrypoint,
        "command": container.command and shlex.join(container.command),
        "environment": [f"{name}={value}" for name, value in container.env.items()],
        "user": container.user,
        "working_dir": container.workdir,
        "read_only": container.is_read_only,
        "tmpfs": [mount.target for mount in container.mounts if mount.kind is Kind.TMPFS],
        "volumes": volumes,
        "healthcheck": {"interval": "300ms"} | ({"test": ["CMD", *container.check]} if container.check else {}),
    }
    return {key: value for key, value in written.items() if value}


def by_compose(containers: list[Container], loadline: list[str], scratch: Path) -> list[Result]:
    services = {container.name: service(container, scratch) for container in containers}
    (scratch / "compose.yaml").write_text(json.dumps({"name": PROJECT, "services": services}))
    compose: list[str | Path] = ["docker-compose", "--project-directory", scratch]
    rendered = call(*compose, "config", "--format=json")
    rendered.check_returncode()
    judged = verdicts(json.loads(call(loadline[0], "audit", *loadline[1:], "-", text=rendered.stdout).stdout))

    def compare(name: str) -> Result:
        real = outcome(f"{PROJECT}-{name}-1", [*compose, "up", "--detach", "--pull=never", name])
        return Result(json.dumps(services[name]), real, *judged[name])

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(compare, services))
