# shellcheck shell=bash
# RAPIDS, whose libraries are spread over many wheels that preload one another.

case_rapids() {
    bookworm_python
    layer cuda-13.0.3 wheels "$SITE"
    layer cuda-13.0.3-compiler wheels "$SITE"
    layer rapids wheels "$SITE"
    gpu_env
}
