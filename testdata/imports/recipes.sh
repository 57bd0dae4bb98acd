# shellcheck shell=bash disable=SC2034
# The environments. Their command is inert, so that only --entry makes a module matter. It is not `true`,
# which makes an image a toolbox, where a broken package is an error with no entry at all.

case_imports_pip() {
    bookworm_python
    venv
    layer imports-pip wheels "$VENV_SITE"
    CMD=(uname)
}

case_imports_conda() {
    layer bookworm debian bookworm ca-certificates
    layer imports-conda conda_env /opt/conda
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
    CMD=(uname)
}

case_imports_debian() {
    local packages
    mapfile -t packages <"$HERE/pins/imports-debian.txt"
    layer imports-debian debian bookworm "${packages[@]}"
    CMD=(uname)
}
