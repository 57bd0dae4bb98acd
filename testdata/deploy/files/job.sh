#!/bin/bash
set -euo pipefail
. /etc/job.conf
mkdir -p "${RESULTS:-/data/results}"
echo "$SIZE" >/var/cache/job/size
if [[ ${MODE:-} == scratch ]]; then
    list=$(mktemp)
    echo "$list"
fi
exec "$@"
