#!/usr/bin/env bash
# Builds the images that verdicts.toml describes: OUT/CASE/{rootfs,oci,env}.
set -euo pipefail
shopt -s inherit_errexit
umask 022

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/lib/*.sh "$HERE"/recipes/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done

die() {
    echo "build.sh: $*" >&2
    exit 2
}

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
for tool in gcc jq micromamba mmdebstrap openssl pigz python3; do
    command -v "$tool" >/dev/null || die "$tool is missing; see README.md"
done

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
