# shellcheck shell=bash disable=SC2034
# Writes an image's OCI layout. Between begin and finish, a recipe may set IMAGE_ENV, ENTRYPOINT, CMD,
# WORKDIR and PORT.

SYSTEM_PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
OCI_TYPE=application/vnd.oci.image

begin_image() { # DIR
    IMAGE=$1 ROOTFS=$1/rootfs BLOBS=$1/oci/blobs/sha256
    ENTRYPOINT=() CMD=(python3) WORKDIR='' PORT='' DESCRIPTORS=() DIFF_IDS=() HISTORY=()
    declare -gA IMAGE_ENV=([PATH]=$SYSTEM_PATH [LANG]=C.UTF-8)
    rm -rf --one-file-system "$IMAGE"
    mkdir -p "$ROOTFS" "$BLOBS"
}

record_layer() { # DIR
    local digest
    digest=$(<"$1/digest")
    ln -f "$1/blob" "$BLOBS/$digest"
    DESCRIPTORS+=("$(descriptor layer.v1.tar+gzip "$digest")")
    DIFF_IDS+=("sha256:$(<"$1/diff_id")")
    HISTORY+=("RUN ${1##*/}")
}

finish_image() {
    local name env config manifest
    env=$(for name in "${!IMAGE_ENV[@]}"; do echo "$name=${IMAGE_ENV[$name]}"; done | sort)
    config=$(jq -nc --arg env "$env" --argjson entrypoint "$(json_list "${ENTRYPOINT[@]}")" \
        --argjson cmd "$(json_list "${CMD[@]}")" --argjson ids "$(json_list "${DIFF_IDS[@]}")" \
        --argjson history "$(json_list "${HISTORY[@]}")" --arg workdir "$WORKDIR" --arg port "$PORT" '{
            architecture: "amd64", os: "linux",
            config: {
                Env: ($env / "\n"), Entrypoint: $entrypoint, Cmd: $cmd, WorkingDir: $workdir,
                ExposedPorts: (if $port == "" then {} else {"\($port)/tcp": {}} end)
            } | del(.[] | select(length == 0)),
            rootfs: {type: "layers", diff_ids: $ids},
            history: [{created_by: $history[]}]}' | put_blob config.v1+json)
    manifest=$(jq -sc --arg type "$OCI_TYPE.manifest.v1+json" --argjson config "$config" \
        '{schemaVersion: 2, mediaType: $type, config: $config, layers: .}' <<<"${DESCRIPTORS[*]}" |
        put_blob manifest.v1+json)
    jq -c '.annotations["org.opencontainers.image.ref.name"] = "latest" | {schemaVersion: 2, manifests: [.]}' \
        <<<"$manifest" >"$IMAGE/oci/index.json"
    echo '{"imageLayoutVersion":"1.0.0"}' >"$IMAGE/oci/oci-layout"
    echo "$env" >"$IMAGE/env" # last, so that it marks a complete image
}

json_list() { # STRING...
    local item
    for item; do jq -n --arg item "$item" '$item'; done | jq -sc .
}

descriptor() { # TYPE DIGEST
    printf '{"mediaType":"%s","digest":"sha256:%s","size":%d}\n' "$OCI_TYPE.$1" "$2" "$(stat -c %s "$BLOBS/$2")"
}

put_blob() { # TYPE: stores standard input and prints its descriptor
    local text digest
    text=$(cat)
    digest=$(sha256 <<<"$text")
    echo "$text" >"$BLOBS/$digest"
    descriptor "$1" "$digest"
}
