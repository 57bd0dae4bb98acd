use crate::support::*;

const RULE: &str = "jit-only";

#[test]
fn only_ptx_fits() {
    let report = Image::with_kernels(12, "sm_80 compute_80/8.4").check(&["--gpu", "h100"]);
    report.note(RULE, "sm_90").assert_files(&[APP]).assert_fix("sm_90");
}

#[test]
fn one_unit_of_two_has_only_ptx() {
    let program = Elf::program().kernels("sm_90").kernels("compute_80/8.4");
    Image::cuda(12, program).check(&["--gpu", "h100"]).note(RULE, "sm_90");
}

#[test]
fn machine_code_of_the_same_major_wins() {
    Image::with_kernels(12, "sm_80 compute_80/8.4").check(&["--gpu", "RTX 4090"]).assert_empty();
}
