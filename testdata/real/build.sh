#!/usr/bin/env bash
# Builds the images that verdicts.toml describes: OUT/CASE/{rootfs,oci,env}.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/lib/*.sh "$HERE"/recipes/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
# shellcheck disable=SC2034
TOOLS=(gcc micromamba)
if [[ ${1-} == --small && $# == 2 ]]; then
    small=$(python3 "$HERE/lib/verdicts.py")
    mapfile -t small_cases <<<"$small"
    set -- "$2" "${small_cases[@]}"
fi
build_cases "$@"
