"""Runs containers as pods, under a real kubelet."""

import json
import random
import subprocess
from pathlib import Path

from deploy.containers import FILES, Container, Json, Kind, Outcome, Result, source, verdicts
from deploy.with_docker import call

CLUSTER = Path(__file__).resolve().parent / "cluster.sh"
HANDLERS = ["startupProbe", "readinessProbe", "postStart"]


def config_map(name: str, data: dict[str, str]) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def variables(container: Container, dice: random.Random, objects: list[Json]) -> Json:
    """Give the variables in one of the ways that a pod has."""
    pairs, name = container.env.items(), f"{container.name}-env"
    form = dice.choice(["plain", "from", "keys", "filled", "extended"]) if pairs else "plain"
    objects.append(config_map(name, container.env))
    if form == "from":
        return {"envFrom": [{"configMapRef": {"name": name}}]}
    if form == "keys":
        references = {key: {"name": name, "key": key + "S" * (dice.random() < 0.2)} for key in container.env}
        return {"env": [{"name": key, "valueFrom": {"configMapKeyRef": it}} for key, it in references.items()]}
    if form == "filled":
        written = [(f"MY_{key}", value) for key, value in pairs] + [(key, f"$(MY_{key})") for key, _ in pairs]
    else:
        # People expect this to keep the image's own value, and it does not.
        written = [
            (key, value + f":$({key})" * (form == "extended" and key.endswith("PATH"))) for key, value in pairs
        ]
    return {"env": [{"name": key, "value": value} for key, value in written]}


def objects_of(container: Container, dice: random.Random, scratch: Path) -> list[Json]:
    objects: list[Json] = []
    security: Json = {"runAsNonRoot": dice.random() < 0.15}
    numbers = [int(part) for part in (container.user or "").split(":") if part.isdigit()]
    security |= dict(zip(["runAsUser", "runAsGroup"], numbers))
    is_pods = dice.random() < 0.5
    spec: Json = {
        "name": container.name,
        "image": container.image,
        "imagePullPolicy": "Never",
        "command": container.entrypoint,
        "args": container.command,
        "workingDir": container.workdir,
        "securityContext": {"readOnlyRootFilesystem": container.is_read_only} | ({} if is_pods else security),
        "volumeMounts": [],
        **variables(container, dice, objects),
    }
    volumes = []
    for number, mount in enumerate(container.mounts):
        name = f"{container.name}-{number}"
        spec["volumeMounts"].append({"name": name, "mountPath": mount.target, "readOnly": mount.is_read_only})
        if mount.kind in (Kind.CHECKOUT, Kind.UNZIPPED):
            files = source(container, mount, scratch).iterdir()
            objects.append(config_map(name, {file.name: (FILES / file.name).read_text() for file in files}))
            mode = {"defaultMode": 0o755} if mount.kind is Kind.CHECKOUT else {}
            volumes.append({"name": name, "configMap": {"name": name} | mode})
        else:
            volumes.append({"name": name, "emptyDir": {"medium": "Memory"} if mount.kind is Kind.TMPFS else {}})
    if container.check:
        handler, action = dice.choice(HANDLERS), {"exec": {"command": container.check}}
        timing = {"periodSeconds": 2, "timeoutSeconds": 20}
        spec |= {"lifecycle": {handler: action}} if handler == "postStart" else {handler: action | timing}
    pod = {
        "nodeName": "node",
        "hostNetwork": True,
        "automountServiceAccountToken": False,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "securityContext": security if is_pods else {},
        "volumes": volumes,
        "containers": [{key: value for key, value in spec.items() if value}],
    }
    return [*objects, {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": container.name}, "spec": pod}]


def outcome(pod: Json) -> Outcome:
    [status] = pod["status"]["containerStatuses"]
    [state] = status["state"].values()
    return Outcome(status["ready"] or state.get("exitCode") == 0, state.get("message", json.dumps(state)))


def by_kubelet(containers: list[Container], loadline: list[str], scratch: Path) -> list[Result]:
    groups = {it.name: objects_of(it, random.Random(repr(it)), scratch) for it in containers}
    manifest = scratch / "manifest.json"
    items = [item for group in groups.values() for item in group]
    manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    judged = verdicts(json.loads(call(loadline[0], "audit", *loadline[1:], manifest).stdout))
    images = sorted({container.image for container in containers})
    listed = subprocess.run([CLUSTER, scratch, manifest, *images], stdout=subprocess.PIPE, check=True).stdout
    pods = {pod["metadata"]["name"]: pod for pod in json.loads(listed)["items"]}
    return [Result(json.dumps(groups[name][-1]["spec"]), outcome(pods[name]), *judged[name]) for name in groups]
