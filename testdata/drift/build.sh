#!/usr/bin/env bash
# Builds the image that all applications stand on, with the layer cache of testdata/real: OUT/drift-base.
# shellcheck disable=SC2004,SC2034
set -euo pipefail
shopt -s inherit_errexit

HERE=$(dirname "$(realpath "$0")")
for file in "$HERE"/../real/lib/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done

# Some applications pin setuptools, and a layer of theirs would be mixed with the copy that venv brings.
venv_with_pip_only() {
    create_venv
    rm -r "$TREE$VENV_SITE"/{setuptools*,pkg_resources,_distutils_hack,distutils-precedence.pth}
}

case_drift_base() {
    bookworm_python
    layer drift-venv venv_with_pip_only
    IMAGE_ENV[VIRTUAL_ENV]=/opt/venv
    IMAGE_ENV[PATH]=/opt/venv/bin:$SYSTEM_PATH
    local name
    for name in DO_NOT_TRACK HF_HUB_DISABLE_TELEMETRY NO_ALBUMENTATIONS_UPDATE PIP_DISABLE_PIP_VERSION_CHECK; do
        IMAGE_ENV[$name]=1
    done
    for name in GRADIO_ANALYTICS_ENABLED STREAMLIT_BROWSER_GATHER_USAGE_STATS WANDB_ERROR_REPORTING; do
        IMAGE_ENV[$name]=false
    done
    IMAGE_ENV[MLFLOW_DISABLE_TELEMETRY]=true
    WORKDIR=/app
    CMD=(python main.py)
}

build_cases "$1" drift-base
