# shellcheck shell=bash disable=SC2034
# Ways to fill a layer's $TREE.

SITE=/usr/local/lib/python3.11/dist-packages # where pip installs for bookworm's Python

debian() { # SUITE PACKAGE...: a whole system
    mmdebstrap --quiet --variant=minbase --include="${*:2}" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        "$1" "$TREE"
    # mmdebstrap copies these two from the host.
    : >"$TREE/etc/resolv.conf"
    echo localhost >"$TREE/etc/hostname"
    echo '127.0.0.1 localhost' >"$TREE/etc/hosts"
}

bookworm_python() { layer bookworm-python debian bookworm python3 python3-venv; }

# wheels SITE_PACKAGES [PYTHON_VERSION [PLATFORM]]: the wheels in pins/$LAYER.txt, and no others.
wheels() {
    local site=$1 python=${2:-3.11} platforms=("${@:3}") prefix=${1%/lib/*} program
    ((${#platforms[@]})) || platforms=(manylinux{1,2010,2014}_x86_64 manylinux_2_{5..36}_x86_64)
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-cache-dir --no-compile --no-deps \
        --no-warn-conflicts --only-binary :all: --python-version "$python" \
        "${platforms[@]/#/--platform=}" --target "$TREE$site" --requirement "$HERE/pins/$LAYER.txt"
    [[ -d $TREE$site/bin ]] || return 0

    # --target leaves programs in the wrong directory, and scripts naming the host's interpreter.
    local interpreter=$prefix/bin/python3
    [[ $prefix != /usr/local ]] || interpreter=/usr/bin/python3
    mv "$TREE$site/bin" "$TREE$prefix/bin"
    for program in "$TREE$prefix"/bin/*; do
        if cmp -s -n 2 "$program" <(echo '#!'); then sed -i "1s|^#!.*python.*|#!$interpreter|" "$program"; fi
    done
}

download_wheels() { # DIR: the wheels in pins/$LAYER.txt for bookworm's Python, for another installer to take
    local platforms=(manylinux{1,2010,2014}_x86_64 manylinux_2_{5..36}_x86_64)
    python3 -m pip download --quiet --no-cache-dir --no-deps --only-binary :all: --python-version 3.11 \
        "${platforms[@]/#/--platform=}" --dest "$1" --requirement "$HERE/pins/$LAYER.txt"
}

run_in() { # ROOT DIR COMMAND...: as a Dockerfile's RUN, but with no network. ROOT is a copy of $ROOTFS.
    env -i HOME=/tmp PATH="$SYSTEM_PATH" LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 \
        unshare --net --pid --fork --mount-proc --root="$1" --wd="$2" "${@:3}"
}

VENV_SITE=/opt/venv/lib/python3.11/site-packages

create_venv() {
    cp -a "$ROOTFS" "$TMPDIR/root"
    chroot "$TMPDIR/root" /usr/bin/python3 -m venv /opt/venv
    mkdir "$TREE/opt"
    mv "$TMPDIR/root/opt/venv" "$TREE/opt"
}

venv() {
    layer venv create_venv
    IMAGE_ENV[VIRTUAL_ENV]=/opt/venv
    IMAGE_ENV[PATH]=/opt/venv/bin:$SYSTEM_PATH
}

conda_env() { # PREFIX: the conda-forge packages in pins/$LAYER.txt
    CONDA_PKGS_DIRS=$TMPDIR/pkgs MAMBA_REGISTER_ENVS=false micromamba create --quiet --yes --no-pyc \
        --root-prefix "$TMPDIR/mamba" --override-channels --channel conda-forge \
        --prefix "$TREE$1" --relocate-prefix "$1" --file "$HERE/pins/$LAYER.txt" >&2
}

remove() { # PATTERN...: whiteouts for the paths that match in the layers below
    local pattern path
    for pattern; do
        compgen -G "$ROOTFS$pattern" | while read -r path; do
            install -D -m 644 /dev/null "$TREE$(dirname "${path#"$ROOTFS"}")/.wh.${path##*/}"
        done
    done
}

copy_from() { # ROOT PATH...: the files' contents, as a Dockerfile's COPY --from takes them
    local path
    for path in "${@:2}"; do install -D "$1$path" "$TREE$path"; done
}

gpu_env() {
    IMAGE_ENV[NVIDIA_VISIBLE_DEVICES]=all
    IMAGE_ENV[NVIDIA_DRIVER_CAPABILITIES]=compute,utility
}
