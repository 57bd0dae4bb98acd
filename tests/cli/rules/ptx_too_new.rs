use crate::support::*;

const RULE: &str = "ptx-too-new";

#[test]
fn the_driver_cannot_compile_it() {
    let image = Image::with_kernels(12, "sm_80 compute_80/8.4");
    let report = image.check(&["--gpu", "h100", "--driver", "535"]);
    report.error(RULE, APP).assert_layer(2).assert_mentions("CUDA 12.4").assert_fix("550.54.14");
    image.check(&["--gpu", "h100", "--driver", "550"]).assert_quiet();
    image.check(&["--gpu", "h100"]).assert_quiet();
}

#[test]
fn machine_code_beside_it_wins() {
    let image = Image::with_kernels(12, "sm_80 compute_80/8.4");
    image.check(&["--gpu", "a100", "--driver", "535"]).assert_empty();
}

#[test]
fn ptx_alone_fails_on_every_gpu() {
    Image::with_kernels(12, "compute_80/8.4").check(&["--driver", "535"]).error(RULE, APP);
    Image::with_kernels(12, "sm_80 compute_80/8.4").check(&["--driver", "535"]).assert_quiet();
}

#[test]
fn compat_brings_a_newer_compiler() {
    let compat = Layer::driver("/usr/local/cuda/compat", "550.54.15");
    let image = Image::with_kernels(12, "compute_80/8.4").layer(compat);
    image.check(&["--gpu", "a100", "--driver", "535"]).assert_quiet();
    image.check(&["--gpu", "RTX 3090", "--driver", "535"]).error_of(RULE);
}

#[test]
fn the_summary_asks_for_the_driver_that_the_error_does() {
    let image = Image::with_kernels(12, "sm_80 compute_80/8.7");
    let least = |gpu| {
        image.check(&["--gpu", gpu, "--driver", "535"]).json["requirements"]["driver"].clone()
    };
    assert_eq!([least("a100"), least("h100")], ["525.60.13", "570.26"]);
}

#[test]
fn a_library_for_one_feature_does_not_limit_the_framework_that_loads_it() {
    let with = |soname: &str| {
        let framework = Elf::library("libframe.so").kernels("sm_70 sm_80").needs(soname);
        let vendors = Elf::library(soname).kernels("sm_80 compute_52/8.5");
        let image = Image::cuda(12, Elf::program().needs("libframe.so"));
        let image = image.library("/usr/lib", framework).library("/usr/lib", vendors);
        image.check(&["--gpu", "v100", "--driver", "535"])
    };
    let sparse = "libcusparseLt-294d6944.so.0";
    let report = with(sparse);
    report.warning(RULE, &format!("/usr/lib/{sparse}")).assert_mentions("only called");
    with("libcublas.so.12").error(RULE, "/usr/lib/libcublas.so.12");
}
