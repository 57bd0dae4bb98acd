#!/usr/bin/env bash
# Builds the stages of files/Dockerfile in the Docker engine, as loadline-deploy/STAGE:1. OUT keeps their base.
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
# shellcheck disable=SC2034
TOOLS=(docker gcc skopeo)

case_deploy_base() { bookworm_python; }

build_cases "$1" deploy-base
skopeo copy --quiet "oci:$OUT/deploy-base/oci" docker-daemon:loadline-deploy/base:1
cp -r "$HERE/files" "$WORK/context"
cd "$WORK/context"
gcc -shared -fPIC -Wl,-soname,libsolve.so.1 -o libsolve.so.1 solve.c
gcc -o solver solver.c libsolve.so.1
gcc -static -o pause pause.c
grep -oP '^FROM .* AS \K.*' Dockerfile | while read -r stage; do
    DOCKER_BUILDKIT=0 docker build --quiet --network none --target "$stage" --tag "loadline-deploy/$stage:1" . >/dev/null
done
