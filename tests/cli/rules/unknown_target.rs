use crate::support::*;

const RULE: &str = "unknown-target";

#[test]
fn a_gpu_that_is_newer_than_the_tables() {
    Image::with_kernels(12, "sm_90").check(&["--gpu", "sm_200"]).note(RULE, "sm_200");
}

#[test]
fn a_model_that_a_host_names() {
    let report = Image::with_kernels(12, "sm_90").check_on(&["NVIDIA Z900, 580.178.04\n"], &[]);
    report.note(RULE, "NVIDIA Z900");
}

#[test]
fn a_toolkit_that_is_newer_than_the_tables() {
    Image::with_kernels(20, "sm_90").check(&["--driver", "580"]).note(RULE, "libcudart");
    let image = Image::with_kernels(13, "compute_90/15.0");
    image.check(&["--gpu", "h100", "--driver", "580"]).note(RULE, "h100");
}

#[test]
fn a_driver_that_is_newer_than_the_tables() {
    let image = Image::with_kernels(13, "sm_90").env("NVIDIA_REQUIRE_CUDA", "cuda>=20.0");
    image.check(&["--gpu", "h100", "--driver", "900"]).assert_empty();
}

#[test]
fn users_can_add_rows() {
    let rows = "[[generation]]\nname = 'Future'\narch = 200\nexample = 'Z900'\nsource = 'a test'\n";
    let file = text_file(rows);
    let arguments = ["--gpu", "sm_200", "--rules", file.to_str().unwrap()];
    Image::with_kernels(12, "sm_90").check(&arguments).error("no-kernel-image", APP);
    Image::with_kernels(12, "sm_200").check(&arguments).assert_empty();
}
