#!/usr/bin/env bash
# Runs the probes of verdicts.toml in the images that build.sh made.
exec python3 -B "$(dirname "$(realpath "$0")")/lib/probe.py" "$@"
