#!/usr/bin/env bash
# Measures loadline beside tools that only decompress and two scanners, and prints the ratios as Markdown.
#
#   run.sh LOADLINE WORK_DIR [CASE_DIR]
#
# CASE_DIR/oci is an OCI layout with gzip layers. Without CASE_DIR, a PyTorch image is
# built by ../real/build.sh. BEFORE may name another build of loadline, to compare CPU times.
# Needs Debian's isal, squashfs-tools, jq and time; apptainer, syft and trivy; and 20 GB in WORK_DIR.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
loadline=$(realpath "$1") work=$(realpath -m "$2") case=${3:-}
rounds=${ROUNDS:-5} threads=$(nproc)
mkdir -p "$work"
if [[ -z $case ]]; then
    "$here/../real/build.sh" "$work/real" jax-cuda12-torch
    case=$work/real/jax-cuda12-torch
fi
sif=$work/image.sif
[[ -f $sif ]] || APPTAINER_TMPDIR=$work apptainer --quiet build --disable-cache \
    --mksquashfs-args '-Xcompression-level 1' "$sif" "oci:$case/oci"
squashfs_offset=$(apptainer sif list "$sif" | awk -F'|' '/Squashfs/ { print $4 + 0 }')

blob() { echo "$case/oci/blobs/sha256/${1#sha256:}"; }
manifest=$(blob "$(jq -r '.manifests[0].digest' "$case/oci/index.json")")
for digest in $(jq -r '.layers | sort_by(-.size)[].digest' "$manifest"); do blob "$digest"; done >"$work/layers"

measure() { # NAME COMMAND...: appends "seconds KiB user system" to the results of NAME
    /usr/bin/time -f '%e %M %U %S' -ao "$work/$1.times" "${@:2}" >/dev/null
}
# An unusable TMPDIR shows that no scratch file is needed.
arguments=(check --fail-on never --gpu h100 --driver 550)
check=(env TMPDIR=/nonexistent "$loadline" "${arguments[@]}")
shapes=("files 100000 10 1" "files 1000000 10 1" "elf 0 2000 1" "elf 0 20000 1" "layers 5000 500 50" "layers 50000 5000 500")
shapes+=("packages 0 0 1 1000" "packages 0 0 1 10000" "linked 0 1 1 0 1000" "linked 0 1 1 0 10000")
for n in "${!shapes[@]}"; do
    read -ra shape <<<"${shapes[n]}"
    [[ -f $work/shape$n/index.json ]] || python3 "$here/synthetic.py" "$work/shape$n" "${shape[@]:1}"
done

rm -rf "$work"/*.times "$work/cache"
"${check[@]}" "$case/oci" --cache-dir "$work/cache" >/dev/null
for _ in $(seq "$rounds"); do
    # shellcheck disable=SC2016 # The inner shell expands it.
    measure igzip xargs -a "$work/layers" -P2 -n1 sh -c 'igzip -dc <"$0"'
    measure cold "${check[@]}" "$case/oci" --no-cache
    [[ -z ${BEFORE:-} ]] || measure before "$BEFORE" "${arguments[@]}" "$case/oci" --no-cache
    measure cached "${check[@]}" "$case/oci" --cache-dir "$work/cache"
    for n in "${!shapes[@]}"; do measure "shape$n" "${check[@]}" "$work/shape$n" --no-cache; done
done
# The scanners only list packages, with no database and no network. They are too slow to repeat.
measure trivy trivy image --quiet --input "$case/oci" --format cyclonedx --offline-scan --skip-db-update \
    --skip-java-db-update --skip-version-check --disable-telemetry --cache-backend memory --timeout 1h
measure syft env SYFT_CHECK_FOR_APP_UPDATE=false TMPDIR="$work" syft scan --quiet "oci-dir:$case/oci"
# Last, since unpacking pushes the layers out of the page cache and keeps the disk busy.
for _ in $(seq "$rounds"); do
    sync
    cat "$sif" >/dev/null
    measure sif "${check[@]}" "$sif" --no-cache
    measure unsquashfs unsquashfs -q -n -p "$threads" -o "$squashfs_offset" -d "$work/unpacked" "$sif"
    rm -rf "$work/unpacked"
done

median() { sort -n | awk '{ t[NR] = $1 } END { print t[int((NR + 1) / 2)] }'; }
seconds() { median <"$work/$1.times"; }
cpu_seconds() { awk '{ print $3 + $4 }' "$work/$1.times" | median; }
mib() { awk '$2 > m { m = $2 } END { printf "%d", m / 1024 }' "$work/$1.times"; }
row() { # LABEL NAME REFERENCE [CLOCK]
    local clock=${4:-seconds}
    awk -v label="$1" -v a="$("$clock" "$2")" -v b="$("$clock" "$3")" -v m="$(mib "$2")" -v n="$(mib "$3")" \
        'BEGIN { printf "| %s | %.2f s, %d MiB | %.2f s, %d MiB | %.2f |\n", label, a, m, b, n, a / (b ? b : 0.01) }'
}
echo "| Case, against its reference | loadline | Reference | Ratio of times |"
echo "|---|---|---|---|"
row "No cache, against \`igzip -dc\` on two layers at a time" cold igzip
row "Cached, against the same" cached igzip
[[ -z ${BEFORE:-} ]] || row "No cache, against the other build, in CPU time" cold before cpu_seconds
row "No cache, against trivy's list of packages" cold trivy
row "No cache, against syft's" cold syft
row "As a SIF, against \`unsquashfs -p $threads\`" sif unsquashfs
row "1,000,000 files, against 100,000" shape1 shape0
row "20,000 ELF files, against 2,000" shape3 shape2
row "500 layers, against 50" shape5 shape4
row "10,000 Python packages, against 1,000" shape7 shape6
row "10,000 libraries that only link each other, against 1,000" shape9 shape8
