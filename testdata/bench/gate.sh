#!/usr/bin/env bash
# Pushes through the gate to a real registry with skopeo: a burst of small images, then a large one.
#
#   gate.sh LOADLINE WORK_DIR HEALTHY BROKEN LARGE
#
# The last three are OCI layouts. Needs docker-registry, skopeo, curl, jq, procps and GNU time, and
# two free ports on loopback, from PORT on.
set -euo pipefail
loadline=$1 healthy=$3 broken=$4 large=$5
pushes=${PUSHES:-200} port=${PORT:-5871}
registry=127.0.0.1:$port gate=127.0.0.1:$((port + 1))
mkdir -p "$2"
work=$(mktemp -d "$2/gate.XXXXXX")
servers=()
trap 'kill "${servers[@]}"; rm -rf "$work"' EXIT

jq -n --arg store "$work/store" --arg address "$registry" \
    '{version: 0.1, storage: {filesystem: {rootdirectory: $store}}, http: {addr: $address}}' >"$work/registry.yml"
docker-registry serve "$work/registry.yml" >"$work/registry.log" 2>&1 &
servers+=($!)
"$loadline" gate --listen "$gate" --upstream "http://$registry" --cache-dir "$work/cache" >"$work/gate.log" &
gate_pid=$!
servers+=("$gate_pid")
# The checks run in processes of their own, so no one process knows the peak.
while sleep 0.1; do
    ps -o rss= -p "$gate_pid" --ppid "$gate_pid" | awk '{ sum += $1 } END { print sum }'
done >"$work/memory" &
servers+=($!)
curl -fs --noproxy '*' --retry 10 --retry-all-errors -o /dev/null "http://$gate/v2/"

push() { skopeo copy --quiet --dest-tls-verify=false "oci:$1" "docker://$gate/$2"; }
# Each push has its own repository. With or without the gate, docker-registry answers 500 to some of
# the clients that put one blob into one repository at once.
clients=()
for n in $(seq $((pushes / 2))); do
    { push "$healthy" "healthy-$n:v1" && touch "$work/admitted.$n"; } &
    clients+=($!)
    push "$broken" "broken-$n:v1" 2>"$work/refusal.$n" &
    clients+=($!)
done
# Half of the clients are meant to fail.
wait "${clients[@]}" || true
admitted=$(find "$work" -maxdepth 1 -name 'admitted.*' | wc -l)
refused=$(grep -l 'denied: loadline' "$work"/refusal.* | wc -l)
echo "Of $pushes pushes at once, $admitted healthy ones were admitted and $refused broken ones denied"

push "$large" large:v1
answer=$(jq 'select(.repository == "large").seconds' "$work/gate.log")
command time -f %e -o "$work/check" "$loadline" check --no-cache "$large" >/dev/null
awk -v answer="$answer" '{ printf "Large manifest: %.2f s, uncached check: %.2f s, ratio %.2f\n", answer, $1, answer / $1 }' "$work/check"
echo "The gate and its workers together: $(($(sort -n "$work/memory" | tail -1) / 1024)) MiB at most"
((admitted + refused == pushes))
