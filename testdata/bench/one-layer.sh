#!/usr/bin/env bash
# Measures loadline on one large gzip layer, beside igzip and SHA-256.
#
#   one-layer.sh LOADLINE WORK_DIR PATH...
#
# The layer holds these paths of this machine. Needs pigz, igzip, openssl and GNU time.
set -euo pipefail
loadline=$1 work=$2
shift 2
mkdir -p "$work/blobs/sha256"
store() { # FILE MEDIA_TYPE: files it under its digest, and prints its descriptor
    local hex
    hex=$(openssl sha256 -r "$1" | cut -c-64)
    printf '{"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%d}' "$2" "$hex" "$(wc -c <"$1")"
    ln -f "$1" "$work/blobs/sha256/$hex"
}
diff_id=$({ tar -c "$@" 2>/dev/null | tee /dev/fd/3 | pigz >"$work/layer"; } 3>&1 | openssl sha256 -r | cut -c-64)
printf '{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$diff_id" >"$work/config"
printf '{"config":%s,"layers":[%s]}' "$(store "$work/config" config.v1+json)" "$(store "$work/layer" layer.v1.tar+gzip)" >"$work/manifest"
printf '{"manifests":[%s]}' "$(store "$work/manifest" manifest.v1+json)" >"$work/index.json"

echo "$(igzip -dc <"$work/layer" | wc -c) bytes, $(wc -c <"$work/layer") compressed; $(nproc) cores"
measure() { command time -f "$1: %e s, %U + %S s of CPU, %M KiB" "${@:2}" >/dev/null; }
check=("$loadline" check --no-cache --fail-on never "$work")
for _ in $(seq "${ROUNDS:-3}"); do
    measure igzip igzip -dc <"$work/layer"
    measure sha256 openssl sha256 "$work/layer"
    for cores in 2 4 8 16; do
        ((cores > $(nproc))) || measure "loadline on $cores cores" taskset -c "0-$((cores - 1))" "${check[@]}"
    done
done
measure "loadline, inflating on one core" env RAYON_NUM_THREADS=1 taskset -c 0-1 "${check[@]}"
measure "loadline --verify" "${check[@]}" --verify
