#!/usr/bin/env bash
# Times each command through each kind of input, and prints milliseconds as Markdown.
#
#   inputs.sh LOADLINE WORK_DIR LAYOUT PROGRAM [WHEEL]
#
# LAYOUT is an OCI layout with gzip layers and the tag `latest`, and PROGRAM is an ELF program in it.
# A cell is "empty cache / full cache", the least of ROUNDS runs. With COLD=check, only that command
# is run with an empty cache. Each input is deleted before the next is made. Needs root, Docker,
# skopeo, docker-registry, apptainer, igzip, curl, jq, and two free ports on loopback from PORT on.
set -euo pipefail
shopt -s inherit_errexit
loadline=$(realpath "$1") layout=$(realpath "$3") program=$4 wheel=${5:-}
rounds=${ROUNDS:-5} port=${PORT:-5871}
registry=127.0.0.1:$port gate=127.0.0.1:$((port + 1)) name=loadline-bench:$$
mkdir -p "$2"
work=$(realpath "$(mktemp -d "$2/inputs.XXXXXX")")
servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT
commands=(check inspect compat graph ldd why audit)

elapsed() { # COMMAND...: status 1 only means findings
    local start=${EPOCHREALTIME/./}
    "$@" >/dev/null 2>"$work/errors" || (($? == 1)) || { cat "$work/errors" >&2 && return 1; }
    echo $(((${EPOCHREALTIME/./} - start) / 1000))
}
least() { for _ in $(seq "$rounds"); do "$@"; done | sort -n | sed -n 1p; }
cached() { elapsed "$loadline" "$@" --cache-dir "$work/cache" <"${stdin:-/dev/null}"; }
cold() { rm -rf "$work/cache" && cached "$@"; }

row() { # LABEL INPUT [COMMAND...]
    local cells="" only=" ${*:3} " command arguments
    sync
    for command in "${commands[@]}"; do
        arguments=("$command" "$2")
        [[ $command != ldd ]] || arguments+=("$program")
        [[ $command != why ]] || arguments+=(libc.so.6)
        if (($# > 2)) && [[ $only != *" $command "* ]]; then
            cells+=" |"
        elif [[ -z ${COLD:-} || $command == "${3:-$COLD}" ]]; then
            cells+=" $(least cold "${arguments[@]}") / $(least cached "${arguments[@]}") |"
        else
            cells+=" $(least cached "${arguments[@]}") |"
        fi
    done
    echo "| $1 |$cells"
}
copy() { skopeo copy --quiet --dest-tls-verify=false "${@:2}" "oci:$layout:latest" "$1"; }
serve() { # ADDRESS COMMAND...
    "${@:2}" >>"$work/log" 2>&1 &
    servers+=($!)
    curl -fs --noproxy '*' --retry 10 --retry-all-errors -o /dev/null "http://$1/v2/"
}

blob() { echo "$layout/blobs/sha256/${1#sha256:}"; }
for digest in $(jq -r '.layers | sort_by(-.size)[].digest' "$(blob "$(jq -r '.manifests[0].digest' "$layout/index.json")")"); do
    blob "$digest"
done >"$work/layers"
# shellcheck disable=SC2016 # The inner shell expands it.
inflating=$(least elapsed xargs -a "$work/layers" -P2 -n1 sh -c 'igzip -dc <"$0"')
echo "$(du -sm "$layout" | cut -f1) MiB of layers, which igzip inflates in $inflating ms, two at a time"
echo
echo "| Input |$(printf ' %s |' "${commands[@]}")"
echo "|---|$(printf -- '---|%.0s' "${commands[@]}")"
row "OCI layout" "oci:$layout"

copy "oci:$work/zstd:latest" --dest-compress-format zstd
row "zstd layers" "oci:$work/zstd"
rm -r "$work/zstd"

copy "docker-archive:$work/image.tar:$name"
row "Docker archive" "$work/image.tar"
stdin=$work/image.tar row "Standard input" - check inspect compat graph ldd why
docker load --quiet --input "$work/image.tar" >/dev/null
row "Engine" "docker-daemon:$name"
docker rmi "$name" >/dev/null

APPTAINER_TMPDIR=$work apptainer --quiet build --disable-cache --sandbox "$work/root" "docker-archive:$work/image.tar" >/dev/null
rm "$work/image.tar"
row "Directory" "rootfs:$work/root"
APPTAINER_TMPDIR=$work apptainer --quiet build --mksquashfs-args '-Xcompression-level 1' "$work/image.sif" "$work/root"
rm -r "$work/root"
row "SIF" "$work/image.sif"
rm "$work/image.sif"

jq -n --arg store "$work/store" --arg address "$registry" \
    '{version: 0.1, storage: {filesystem: {rootdirectory: $store}}, http: {addr: $address}}' >"$work/registry.yml"
serve "$registry" docker-registry serve "$work/registry.yml"
direct=$(elapsed copy "docker://$registry/image:v1")
row "Registry" "docker://$registry/image:v1"
jq -n --arg image "$registry/image:v1" \
    '{apiVersion: "v1", kind: "Pod", metadata: {name: "pod"}, spec: {containers: [{name: "main", image: $image}]}}' >"$work/pod.json"
row "A pod's manifest" "$work/pod.json" audit
[[ -z $wheel ]] || row "A wheel of $(du -m "$wheel" | cut -f1) MiB" "$wheel" check inspect compat

rm -r "$work/store"
serve "$gate" "$loadline" gate --listen "$gate" --upstream "http://$registry" --cache-dir "$work/gate" --fail-on never
echo
echo "A push by skopeo takes $direct ms, through the gate $(elapsed copy "docker://$gate/image:v1") ms," \
    "and under a second tag $(elapsed copy "docker://$gate/image:v2") ms."
