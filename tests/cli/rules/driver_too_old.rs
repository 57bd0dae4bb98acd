use crate::support::*;

const RULE: &str = "driver-too-old";

#[test]
fn for_a_shared_runtime() {
    let report = Image::with_kernels(12, "sm_80").check(&["--driver", "470"]);
    report.error(RULE, "libcudart.so.12").assert_roots(&[APP]).assert_fix("525.60.13");
    Image::with_kernels(13, "sm_80").check(&["--driver", "575"]).error(RULE, "libcudart.so.13");
}

#[test]
fn minor_versions_are_compatible() {
    let image = Image::with_kernels(12, "sm_80 compute_80/8.8");
    for driver in ["525", "525.60.13", "580.178.04"] {
        image.check(&["--gpu", "a100", "--driver", driver]).assert_empty();
    }
    image.check(&["--driver", "525.60.11"]).error(RULE, "libcudart.so.12");
    Image::with_kernels(11, "sm_80").check(&["--driver", "470"]).assert_empty();
}

#[test]
fn for_a_static_runtime() {
    let image = Image::glibc().app(Elf::program().static_cudart(13));
    let report = image.check(&["--driver", "570"]);
    report.error(RULE, "libcudart.so.13").assert_files(&[APP]).assert_mentions("statically");
    image.check(&["--driver", "580"]).assert_empty();
}

#[test]
fn for_an_imported_function() {
    let function = "cuTensorMapEncodeTiled";
    let image = Image::glibc().app(Elf::program().needs("libcuda.so.1").calls(function));
    image.check(&["--driver", "470"]).error(RULE, function).assert_files(&[APP]);
    image.check(&["--driver", "535"]).assert_empty();
}

#[test]
fn a_weak_import_asks_for_nothing() {
    let program = Elf::program().needs("libcuda.so.1").calls_weak("cuTensorMapEncodeTiled");
    Image::glibc().app(program).check(&["--driver", "470"]).assert_empty();
}

#[test]
fn the_hook_uses_compat_on_a_data_centre_gpu() {
    let compat = Layer::driver("/usr/local/cuda/compat", "580.65.06");
    let image = Image::with_kernels(13, "sm_80").layer(compat);
    image.check(&["--gpu", "a100", "--driver", "535"]).assert_quiet();
    image.check(&["--gpu", "sm_80", "--driver", "535"]).warning(RULE, "libcudart.so.13");
    image.check(&["--gpu", "RTX 3090", "--driver", "535"]).error_of(RULE);
    let report = image.check(&["--gpu", "a100", "--driver", "535", "--runtime", "apptainer"]);
    report.error(RULE, "libcudart.so.13");
}

#[test]
fn for_the_gpu_itself() {
    let report = Image::with_kernels(11, "sm_90").check(&["--gpu", "h100", "--driver", "470"]);
    report.warning(RULE, "h100");
}

#[test]
fn an_image_from_ngc_may_turn_on_its_own_compat() {
    let compat = Layer::driver("/usr/local/cuda/compat/lib.real", "580.65.06");
    let image = Image::with_kernels(13, "sm_80").layer(compat);
    image.check(&["--gpu", "a100", "--driver", "535"]).warning(RULE, "libcudart.so.13");
    image.check(&["--gpu", "RTX 3090", "--driver", "535"]).error(RULE, "libcudart.so.13");
}

#[test]
fn for_the_machine_code_of_a_newer_compiler() {
    let image = Image::triton("3.2.0", "12.4");
    let ptxas = format!("{SITE}/triton/backends/nvidia/bin/ptxas");
    image.check(&["--driver", "470"]).error(RULE, &ptxas).assert_fix("525.60.13");
    image.check(&["--driver", "525"]).assert_empty();
    image.run("compat", &[]).assert_stdout("fails with driver 470: triton 3.2.0");
}
