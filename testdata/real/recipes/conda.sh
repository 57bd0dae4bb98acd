# shellcheck shell=bash disable=SC2034
# A conda environment that an entry script activates.

CONDA_APP=/opt/conda/envs/app

# The program has no run path: it finds GSL only through the environment's activate.d script.
conda_program() {
    local files=$HERE/files/conda-program lib=$ROOTFS$CONDA_APP/lib
    install -D "$files/entrypoint.sh" "$TREE/usr/local/bin/entrypoint.sh"
    install -D -m 644 "$files/library-path.sh" "$TREE$CONDA_APP/etc/conda/activate.d/library-path.sh"
    gcc -O2 -o "$TREE/usr/local/bin/bessel" "$files/bessel.c" \
        -I "$ROOTFS$CONDA_APP/include" "$lib/libgsl.so" -Wl,--allow-shlib-undefined
}

case_conda_on_path() {
    layer bookworm debian bookworm ca-certificates
    layer conda-base conda_env /opt/conda
    layer conda-app conda_env "$CONDA_APP"
    IMAGE_ENV[PATH]=$CONDA_APP/bin:/opt/conda/bin:$SYSTEM_PATH
}

case_conda_activated() {
    case_conda_on_path
    layer conda-program conda_program
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
    ENTRYPOINT=(/usr/local/bin/entrypoint.sh)
    CMD=(bessel)
}

case_conda_not_activated() {
    case_conda_activated
    IMAGE_ENV[PATH]=$CONDA_APP/bin:/opt/conda/bin:$SYSTEM_PATH
    ENTRYPOINT=()
}

case_conda_no_libgfortran() {
    case_conda_activated
    layer no-libgfortran remove "$CONDA_APP/lib/libgfortran.so*" "$CONDA_APP/conda-meta/libgfortran*"
    CMD=(python)
}
