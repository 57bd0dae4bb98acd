use crate::support::*;

const RULE: &str = "no-kernel-image";

#[test]
fn no_code_for_the_gpu() {
    let image = Image::with_kernels(12, "sm_70 sm_80");
    let report = image.check(&["--gpu", "h100"]);
    report.error(RULE, APP).assert_layer(2).assert_mentions("sm_70 sm_80").assert_fix("sm_90");
    image.check(&[]).assert_empty();
}

#[test]
fn which_code_fits_which_gpu() {
    for (codes, fitting, others) in [
        ("sm_80", "8.0,8.6,8.9", ["7.5", "9.0"]),
        ("sm_86", "8.6,8.9", ["8.0", "9.0"]),
        ("compute_80/8.4", "8.0,9.0,12.0", ["7.0", "7.5"]),
        ("sm_100a", "10.0", ["10.3", "12.0"]),
        ("compute_90a/8.4", "9.0", ["8.9", "10.0"]),
        ("sm_100f", "10.0,10.3", ["9.0", "12.0"]),
        ("compute_100f/8.8", "10.0,10.3", ["9.0", "12.0"]),
    ] {
        let image = Image::with_kernels(12, codes).write(Format::OciLayout);
        image.check(&["--gpu", fitting]).assert_quiet();
        for gpu in others {
            image.check(&["--gpu", gpu]).error(RULE, APP);
        }
    }
}

#[test]
fn gpus_are_named_freely() {
    let image = Image::with_kernels(12, "sm_70").write(Format::OciLayout);
    for gpu in ["H100", "h 100", "sm_90", "9.0"] {
        image.check(&["--gpu", "v100", "--gpu", gpu]).error(RULE, APP).assert_mentions("sm_90");
    }
    image.run("check", &["--gpu", "h1000x"]).assert_code(2).assert_stderr("h1000x");
}

#[test]
fn covered_in_part() {
    let program = Elf::program().kernels("sm_80 sm_90").kernels("sm_80");
    Image::cuda(12, program).check(&["--gpu", "h100"]).warning(RULE, APP);
}

#[test]
fn outside_the_usual_section() {
    let image = Image::cuda(12, Elf::program().section(".rodata", fat_binary("sm_80")));
    image.check(&["--gpu", "h100"]).error(RULE, APP);
    image.check(&["--gpu", "a100"]).assert_empty();
}

#[test]
fn a_vendors_library_chooses_among_its_fat_binaries() {
    let cublas =
        Elf::library("libcublasLt.so.12").kernels("sm_70").kernels("sm_80").kernels("sm_90");
    let cufft = Elf::library("libcufft.so.11").kernels("sm_52");
    let program = Elf::program().needs("libcublasLt.so.12").needs("libcufft.so.11");
    let image = Image::cuda(12, program).library(SYSTEM, cublas).library(SYSTEM, cufft);
    image.check(&["--gpu", "v100,a100,h100"]).assert_empty();
    image.check(&["--gpu", "RTX 5090"]).error(RULE, &format!("{SYSTEM}/libcublasLt.so.12"));
}

#[test]
fn names_the_package() {
    let library = Elf::library("libtorch_cuda.so").kernels("sm_80 sm_86 sm_90");
    let image = Image::python().wheel(Wheel::torch("2.5.1", Some("12.4"), library));
    let report = image.check(&["--gpu", "RTX 5090"]);
    let finding = report.error(RULE, &format!("{SITE}/torch/lib/libtorch_cuda.so"));
    finding.assert_mentions("torch 2.5.1").assert_fix("CUDA 12.8");
}

#[test]
fn a_sample_that_nothing_runs() {
    let sample = "/usr/local/cuda/samples/add";
    let image = Image::glibc().executable(sample, Elf::program().kernels("sm_52"));
    image.check(&["--gpu", "h100"]).note(RULE, sample);
}

#[test]
fn a_packages_extension_for_one_generation_may_only_be_called_there() {
    let with = |general: &str| {
        let extension = |codes| Elf::module().needs("libtorch.so").kernels(codes);
        let engine = Wheel::new("engine", "1.0")
            .requires("torch")
            .core("engine._C", extension(general))
            .extension("engine._hopper", extension("sm_90a"));
        let torch = Wheel::torch("2.8.0", Some("12.8"), Elf::library("libtorch.so"));
        Image::python().wheel(torch).wheel(engine).check(&["--gpu", "a100"])
    };
    with("sm_80 sm_90")
        .warning(RULE, &format!("{SITE}/engine/_hopper.{TAG}"))
        .assert_mentions("only called");
    assert_eq!(with("sm_86 sm_90").errors()[0].rule, RULE);
}

#[test]
fn what_it_has_leaves_out_the_libraries_that_were_linked_in() {
    let units = [fat_binary("sm_80 sm_90"), fat_binary("sm_90")].concat();
    let program = Elf::program().kernels("sm_90").section("__nv_relfatbin", units);
    let report = Image::cuda(12, program).check(&["--gpu", "a100"]);
    report.error(RULE, APP).assert_field("/details/0/text", "sm_90");
}
