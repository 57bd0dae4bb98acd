# shellcheck shell=bash
# Wheels without CUDA in a virtual environment.

bookworm_python_gl_gomp() {
    layer bookworm-python-gl-gomp debian bookworm python3 python3-venv libgl1 libglib2.0-0 libgomp1
}

case_venv_lightgbm() {
    bookworm_python_gl_gomp
    venv
    layer venv-numpy-scipy wheels "$VENV_SITE"
    layer lightgbm wheels "$VENV_SITE"
}

case_venv_popular() {
    case_venv_lightgbm
    layer popular wheels "$VENV_SITE"
}

case_venv_opencv() {
    bookworm_python_gl_gomp
    venv
    layer venv-numpy-scipy wheels "$VENV_SITE"
    layer opencv wheels "$VENV_SITE"
}

case_venv_opencv_no_libgl() {
    bookworm_python
    venv
    layer venv-numpy-scipy wheels "$VENV_SITE"
    layer opencv wheels "$VENV_SITE"
}

case_venv_lightgbm_no_libgomp() {
    bookworm_python
    venv
    layer venv-numpy-scipy wheels "$VENV_SITE"
    layer lightgbm wheels "$VENV_SITE"
}

case_venv_other_python() {
    bookworm_python
    venv
    layer numpy-cp312 wheels "$VENV_SITE" 3.12
}

case_venv_spare_extensions() {
    case_venv_other_python
    layer numpy-cp311 wheels "$VENV_SITE"
}

case_venv_musl_wheel() {
    bookworm_python
    venv
    layer psycopg2-musl wheels "$VENV_SITE" 3.11 musllinux_1_2_x86_64
}
