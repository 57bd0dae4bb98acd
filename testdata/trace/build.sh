#!/usr/bin/env bash
# Builds the corpus with the layer cache of testdata/real: OUT/NAME/{rootfs,oci,ready.json}.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh "$HERE"/{steps,ml,servers}.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
build_cases "$@"
