#!/bin/bash
set -e
CONDA_DIR=/opt/conda
source "$CONDA_DIR/etc/profile.d/conda.sh"
conda activate app
exec "$@"
