# shellcheck shell=bash disable=SC2034
# The environments. Their command is inert, so that only --entry makes a module matter.

case_imports_pip() {
    bookworm_python
    venv
    layer imports-pip wheels "$VENV_SITE"
    CMD=(true)
}

case_imports_conda() {
    layer bookworm debian bookworm ca-certificates
    layer imports-conda conda_env /opt/conda
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
    CMD=(true)
}

case_imports_debian() {
    local packages
    mapfile -t packages <"$HERE/pins/imports-debian.txt"
    layer imports-debian debian bookworm "${packages[@]}"
    CMD=(true)
}
