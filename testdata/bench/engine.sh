#!/usr/bin/env bash
# Measures loadline on an image in the local engine whose top layer is new, beside `docker save`.
#
#   engine.sh LOADLINE BASE
#
# BASE is an image in the engine. As root, loadline reads the engine's storage. As `nobody` in the
# socket's group it cannot, and takes the export; that user must be able to run LOADLINE.
set -euo pipefail
loadline=$1 base=$2
work=$(mktemp -d) image=loadline-bench:$$
trap 'docker rmi "$image" >/dev/null; rm -rf "$work"' EXIT
chmod 755 "$work"
install -d -o nobody "$work/export"
mkdir "$work/context"

rebuild() {
    date +%N >"$work/context/stamp"
    printf 'FROM %s\nCOPY stamp /stamp\n' "$base" >"$work/context/Dockerfile"
    docker build --quiet --tag "$image" "$work/context" >/dev/null
}
measure() { command time -f "$1: %e s, %M KiB" "${@:2}" >/dev/null; }
check=("$loadline" check --fail-on never "docker-daemon:$image")
by_storage=("${check[@]}" --cache-dir "$work/storage")
by_export=(setpriv --reuid nobody --regid "$(stat -c %g /var/run/docker.sock)" --clear-groups
    env HOME="$work/export" "${check[@]}" --cache-dir "$work/export")

rebuild
echo "$(docker inspect --format '{{.Size}}' "$image") bytes on $(docker info --format '{{.Driver}}')"
measure "storage, empty cache" "${by_storage[@]}"
measure "export, empty cache" "${by_export[@]}"
for _ in $(seq "${ROUNDS:-3}"); do
    rebuild
    measure "docker save" docker save "$image"
    measure storage "${by_storage[@]}"
    measure export "${by_export[@]}"
done
