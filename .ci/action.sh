#!/usr/bin/env bash
# The body of the GitHub Action in action.yml.
set -euo pipefail

if [[ ${KEEPS_LAYERS:-} == true ]]; then
    export LOADLINE_CACHE_DIR=$RUNNER_TEMP/loadline-layers
fi

reports=$(mktemp -d "$RUNNER_TEMP/loadline.XXXXXX")
options=()
if [[ ${ARGS:-} == *[![:space:]]* ]]; then
    # xargs splits at quotes as a shell does, and expands nothing.
    xargs printf '%s\0' <<<"$ARGS" >"$reports/args" || exit 2
    mapfile -d '' options <"$reports/args"
fi
[[ -z ${DOCKERFILE:-} ]] || options+=(--dockerfile "$DOCKERFILE")
formats=(sarif json html markdown)
for format in "${formats[@]}"; do
    options+=(--output "$format=$reports/loadline.$format")
done

status=0
# A build without `load: true` leaves no image in the engine, and the registry has the last one.
"$LOADLINE" check --local --format github "${options[@]}" -- "$IMAGE" || status=$?
if ((status < 2)); then
    cat "$reports/loadline.markdown" >>"$GITHUB_STEP_SUMMARY"
    for format in "${formats[@]}"; do
        echo "$format=$reports/loadline.$format"
    done >>"$GITHUB_OUTPUT"
fi
exit "$status"
