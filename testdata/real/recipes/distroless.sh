# shellcheck shell=bash disable=SC2034
# Programs copied out of a Debian system, with no shell, package database or ld.so.cache.

LIB=/usr/lib/x86_64-linux-gnu

# A stage of a multi-stage build: the layer is cached, and the image starts again without it.
stage() { # NAME FUNCTION [ARGUMENT...]
    layer "$@"
    begin_image "$IMAGE"
}

program_with_libraries() { # STAGE PROGRAM
    local root=$OUT/layers/$1/tree libraries
    mapfile -t libraries < <(chroot "$root" /usr/bin/ldd "$2" | awk '$2 == "=>" { print "/usr" $3 }')
    copy_from "$root" "$2" "$LIB/ld-linux-x86-64.so.2" "${libraries[@]}"
    mkdir "$TREE"/{dev,proc,run,tmp,lib64}
    ln -s usr/lib "$TREE/lib"
    ln -s "$LIB/ld-linux-x86-64.so.2" "$TREE/lib64"
}

case_distroless_curl() {
    stage bookworm-servers debian bookworm "${SERVER_PACKAGES[@]}"
    layer distroless-curl program_with_libraries bookworm-servers /usr/bin/curl
    ENTRYPOINT=(/usr/bin/curl)
    CMD=(--version)
}

case_distroless_missed_library() {
    case_distroless_curl
    layer no-libbrotlicommon remove "$LIB/libbrotlicommon.so.1"
}

case_distroless_trixie() {
    stage trixie debian trixie ca-certificates
    layer distroless-openssl program_with_libraries trixie /usr/bin/openssl
    ENTRYPOINT=(/usr/bin/openssl)
    CMD=(version)
}

case_distroless_newer_glibc() {
    stage trixie debian trixie ca-certificates
    case_distroless_curl
    layer trixie-seq copy_from "$OUT/layers/trixie/tree" /usr/bin/seq
    ENTRYPOINT=(/usr/bin/seq)
}
