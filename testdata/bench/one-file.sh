#!/usr/bin/env bash
# Measures the scan of large libraries, each in a stream and as a file by itself.
#
#   one-file.sh LOADLINE WORK_DIR LIBRARY...
#
# Needs GNU time.
set -euo pipefail
loadline=$1 work=$2
shift 2
mkdir -p "$work"
measure() { command time -f "  $1: %e s, %U + %S s of CPU, %M KiB" "$loadline" inspect --no-cache "$2" >/dev/null; }
for library in "$@"; do
    echo "$library: $(wc -c <"$library") bytes"
    # A root must hold some program.
    tar --create --dereference --file "$work/root.tar" -C / bin/sh -C "$(dirname "$library")" "$(basename "$library")"
    for _ in $(seq "${ROUNDS:-3}"); do
        measure stream "rootfs:$work/root.tar"
        measure file "$library"
    done
done
rm "$work/root.tar"
