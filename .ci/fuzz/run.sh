#!/usr/bin/env bash
# Fuzzes every target side by side. Usage: run.sh OUT [SECONDS]. Logs and crashes go to OUT.
# Needs a C++ compiler, unless FUZZER names a binary that is already built.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$1 seconds=${2:-300}
if [[ -z ${FUZZER:-} ]]; then
    RUSTC_WRAPPER=$here/instrument.sh cargo build --manifest-path "$here/Cargo.toml"
    FUZZER=${CARGO_TARGET_DIR:-$here/target}/debug/fuzz
fi
for seeds in "$here"/../../testdata/fuzz/*/; do
    name=$(basename "$seeds")
    mkdir -p "$out/$name"
    LOADLINE_FUZZ=$name RAYON_NUM_THREADS=1 "$FUZZER" "$out/$name" "$seeds" -max_total_time="$seconds" \
        -timeout=20 -rss_limit_mb=2048 -artifact_prefix="$out/$name-" >"$out/$name.log" 2>&1 &
done
wait
grep -H '^Done' "$out"/*.log
! grep -L '^Done' "$out"/*.log | grep .
