# shellcheck shell=bash
# The command line of a suite's build.sh. Each function case_NAME is the recipe of one image.

die() {
    echo "build.sh: $*" >&2
    exit 2
}

build_cases() { # OUT [CASE...]
    local cases name tool
    mapfile -t cases < <(compgen -A function case_ | sed 's/^case_//; s/_/-/g')
    if (($# == 0)) || [[ $1 == -* ]]; then
        echo "usage: build.sh OUT [CASE...]    (no CASE: all of them)"
        printf '  %s\n' "${cases[@]}"
        exit 2
    fi
    OUT=$(realpath -m "$1")
    shift
    (($#)) || set -- "${cases[@]}"
    for name; do
        [[ " ${cases[*]} " == *" $name "* ]] || die "no case is called $name"
    done
    ((EUID == 0)) || die "mmdebstrap and chroot need root"
    for tool in "${TOOLS[@]}" jq mmdebstrap openssl pigz python3; do
        command -v "$tool" >/dev/null || die "$tool is missing; see README.md"
    done

    umask 022
    mkdir -p "$OUT/layers"
    WORK=$(mktemp -d "$OUT/tmp.XXXXXX")
    chmod 755 "$WORK" # apt downloads as an unprivileged user
    trap 'rm -rf --one-file-system "$WORK"' EXIT
    for name; do
        echo "$name" >&2
        begin_image "$OUT/$name"
        "case_${name//-/_}"
        finish_image
    done
}
