#!/usr/bin/env bash
# Measures a cached check of a transformers application beside the imports that it replaces.
#
#   imports.sh LOADLINE WORK_DIR
#
# Needs root, what ../real/build.sh needs, Debian's time, and 15 GB in WORK_DIR.
# shellcheck disable=SC2034
set -euo pipefail
shopt -s inherit_errexit
HERE=$(dirname "$(realpath "$0")")
loadline=$(realpath "$1") work=$(realpath -m "$2")
for file in "$HERE"/../real/lib/*.sh "$HERE"/../trace/steps.sh; do
    # shellcheck source=/dev/null
    source "$file"
done

case_transformers_service() {
    bookworm_python
    venv
    layer bench-transformers wheels "$VENV_SITE"
    layer bench-service copy_files
    CMD=(python /app/main.py)
}
image=$work/transformers-service
[[ -f $image/oci/index.json ]] || (build_cases "$work" transformers-service)

check=("$loadline" check --cache-dir "$work/cache" "oci:$image/oci")
imports=(env -i HF_HUB_OFFLINE=1 PYTHONPYCACHEPREFIX=/tmp/bytecode
    "$(command -v unshare)" --net --pid --fork --mount-proc --root="$image/rootfs" /opt/venv/bin/python /app/main.py)
measure() { command time -f '%e %M' -ao "$work/$1.times" "${@:2}" >/dev/null; }

# The first run of each fills its cache.
rm -rf "$work"/{check,imports}.times "$work/cache"
"${check[@]}"
"${imports[@]}"
for _ in $(seq "${ROUNDS:-5}"); do
    measure check "${check[@]}"
    measure imports "${imports[@]}"
done

median() { sort -n "$work/$1.times" | awk '{ t[NR] = $1; if ($2 > m) m = $2 } END { print t[int((NR + 1) / 2)], m / 1024 }'; }
echo "$(median check) $(median imports)" |
    awk '{ printf "loadline %.2f s, %d MiB; the imports %.2f s, %d MiB; ratio %.2f\n", $1, $2, $3, $4, $1 / $3 }'
