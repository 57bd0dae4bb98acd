#!/usr/bin/env bash
# Finds a loadline for the GitHub Action in action.yml.
#   plan     names the program, and the key to keep it under if it is the action's own
#   obtain   downloads or builds the action's own
set -euo pipefail
home=$RUNNER_TEMP/loadline
machine=$(uname -m)

plan() {
    local program=${LOADLINE:-$(command -v loadline || true)} sources
    if [[ -z $program ]]; then
        program=$home/bin/loadline
        # A branch moves, so the key is made of the sources and not of the reference.
        sources=$(cd "$GITHUB_ACTION_PATH" && find Cargo.* rules src -type f -exec sha256sum {} + | sort | sha256sum)
        echo "key=loadline-$machine-${ImageOS:-linux}-${sources%% *}"
    fi
    echo "program=$program"
    echo "run=${GITHUB_RUN_ID:-}-$RANDOM$RANDOM"
}

obtain() {
    local release=$GITHUB_SERVER_URL/${REPOSITORY:-}/releases/download/${REF:-} line archive
    cd "$(mktemp -d "$RUNNER_TEMP/loadline.XXXXXX")"
    if curl --silent --fail --location --remote-name "$release/SHA256SUMS" &&
        line=$(grep -m 1 -E "^[0-9a-f]{64}  loadline-[^/ ]+-$machine-linux\.tar\.gz$" SHA256SUMS); then
        archive=${line##* }
        curl --silent --show-error --fail --location --retry 3 --remote-name "$release/$archive"
        sha256sum --check <<<"$line"
        mkdir -p "$home"
        tar --extract --file "$archive" --directory "$home" --strip-components 1
    else
        cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$home"
    fi
}

case $1 in
plan) plan >>"$GITHUB_OUTPUT" ;;
obtain) obtain ;;
esac
