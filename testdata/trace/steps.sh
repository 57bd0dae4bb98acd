# shellcheck shell=bash disable=SC2034
# The steps that the corpus's recipes have in common.

# The mutation suite has the same base, so the two share its layer.
bookworm() { layer bookworm debian bookworm ca-certificates; }

apt_install() { python3 "$HERE/apt_layer.py" "$IMAGE" "$TREE" "$WORK/apt" "$@"; }

debs() { # PACKAGE...: a layer that is named after the first of them
    layer "trace-deb-$1" apt_install "$@"
}

# pip's --target leaves a wheel's data among the modules, but Jupyter looks for it under the prefix.
wheels_and_data() { # SITE_PACKAGES [PYTHON_VERSION]
    local directory
    wheels "$@"
    for directory in etc share; do
        if [[ -d $TREE$1/$directory ]]; then mv "$TREE$1/$directory" "$TREE${1%/lib/*}"; fi
    done
}

system_wheels() { # NAME: pins/trace-NAME.txt, for Debian's Python
    bookworm_python
    layer "trace-$1" wheels_and_data "$SITE"
}

venv_wheels() { # NAME: pins/trace-NAME.txt, in a virtual environment
    bookworm_python
    venv
    layer "trace-$1" wheels_and_data "$VENV_SITE"
}

conda_on_path() { # NAME: pins/trace-NAME.txt, not activated
    bookworm
    layer "trace-$1" conda_env /opt/conda
    IMAGE_ENV[PATH]=/opt/conda/bin:$SYSTEM_PATH
}

conda_activated() { # NAME: pins/trace-NAME.txt, behind `micromamba run`
    bookworm
    layer trace-micromamba conda_env /usr/local
    layer "trace-$1" conda_env "/opt/conda/envs/$1"
    IMAGE_ENV[MAMBA_ROOT_PREFIX]=/opt/conda
    ENTRYPOINT=(micromamba run -n "$1")
}

copy_files() { cp -r "$HERE/files/$LAYER/." "$TREE"; }

files() { # NAME: files/trace-NAME, at the root
    layer "trace-$1" copy_files
}

make_run_directory() { install -d -m 1777 "$TREE/run/$1"; }

run_directory() { # NAME: /run/NAME, which the package leaves to systemd
    layer "trace-run-${1%%/*}" make_run_directory "$1"
}

sample_data() {
    files data
    WORKDIR=/data
}

# Each recipe ends with one of these, which says how a run shows that the image has started.

ready() { jq -n '$ARGS.named' "$@" >"$IMAGE/ready.json"; }

serves() { # PORT PATH: a GET is answered with 200
    PORT=$1
    ready --argjson port "$1" --arg send "GET $2 HTTP/1.1"$'\r\n'"Host: localhost:$1"$'\r\n\r\n' --arg expect ' 200'
}

replies() { # PORT REQUEST TEXT: the reply has the text. The request may have printf's escapes.
    local request
    printf -v request %b "$2"
    PORT=$1
    ready --argjson port "$1" --arg send "$request" --arg expect "$3"
}

logs() { # TEXT: it prints the text, and stays up
    ready --arg expect "$1" --argjson stays true
}

finishes() { # TEXT: it prints the text, and exits with 0
    ready --arg expect "$1"
}
