#!/usr/bin/env bash
# Builds the applications with the layer cache of testdata/real: OUT/NAME/{rootfs,oci}.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh "$HERE"/{recipes,languages,held-out}.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
build_cases "$@"
