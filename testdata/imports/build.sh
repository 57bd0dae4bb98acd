#!/usr/bin/env bash
# Builds the environments of recipes.sh with the layer cache of testdata/real: OUT/NAME/{rootfs,oci}.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh "$HERE/recipes.sh"; do
    # shellcheck source=/dev/null
    source "$file"
done
# shellcheck disable=SC2034
TOOLS=(micromamba)
build_cases "$@"
