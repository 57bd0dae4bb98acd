# shellcheck shell=bash disable=SC2034
# Inference servers, and the library that moves their caches between hosts, on PyTorch 2.14.

# Like the servers' own images, this has a compiler for Triton, and the libraries for NUMA and RDMA.
torch_2_14_dependencies() {
    layer bookworm-inference debian bookworm python3 python3-dev g++ libnuma1 libibverbs1 ca-certificates
    layer cuda-13.0.3 wheels "$SITE"
    layer torch-2.14-deps wheels "$SITE"
    gpu_env
}

inference_dependencies() {
    torch_2_14_dependencies
    layer cuda-13.0.3-compiler wheels "$SITE"
    layer inference-deps wheels "$SITE"
    IMAGE_ENV[DO_NOT_TRACK]=1
    IMAGE_ENV[HF_HUB_DISABLE_TELEMETRY]=1
    CMD=()
}

case_vllm() {
    inference_dependencies
    layer torch-2.14.0 wheels "$SITE"
    layer vllm wheels "$SITE"
    ENTRYPOINT=(vllm serve)
}

case_sglang() {
    inference_dependencies
    layer sglang wheels "$SITE"
    ENTRYPOINT=(python3 -m sglang.launch_server)
}

case_nixl() {
    torch_2_14_dependencies
    layer torch-2.14.0 wheels "$SITE"
    layer nixl wheels "$SITE"
}
