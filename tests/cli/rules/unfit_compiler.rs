use crate::support::*;

const RULE: &str = "unfit-compiler";

fn ptxas() -> String {
    format!("{SITE}/triton/backends/nvidia/bin/ptxas")
}

fn with_nvrtc(cuda: &str, functions: &[&str]) -> Image {
    let functions = [&["nvrtcCompileProgram"], functions].concat();
    let nvrtc = Elf::library("libnvrtc.so.12").compiler_of(cuda);
    let program = Elf::program().needs("libnvrtc.so.12");
    Image::glibc()
        .library(SYSTEM, functions.iter().fold(nvrtc, |it, name| it.defines(name)))
        .app(functions.iter().fold(program, |it, name| it.calls(name)))
}

#[test]
fn a_ptxas_that_is_older_than_the_gpu() {
    let image = Image::triton("3.2.0", "12.4");
    let report = image.check(&["--gpu", "RTX 5090"]);
    report.error(RULE, &ptxas()).assert_fix("CUDA 12.8").assert_fix("TRITON_PTXAS_PATH");
    image.check(&["--gpu", "h100"]).assert_empty();
    let image = image.layer(Layer::compilers("/opt/kit", "12.8"));
    image
        .check(&["--gpu", "RTX 5090", "-e", "TRITON_PTXAS_PATH=/opt/kit/bin/ptxas"])
        .assert_empty();
}

#[test]
fn a_ptxas_that_has_dropped_the_gpu() {
    Image::triton("3.5.0", "13.0")
        .check(&["--gpu", "v100"])
        .error(RULE, &ptxas())
        .assert_fix("12.9");
}

#[test]
fn another_ptxas_serves_the_newest_gpus() {
    let second = format!("{}-blackwell", ptxas());
    let image = Image::triton("3.6.0", "12.4");
    let image = image.executable(&second, Elf::static_program().compiler_of("12.8"));
    image.check(&["--gpu", "b200"]).assert_empty();
    image.check(&["--gpu", "b300"]).error(RULE, &second);
}

#[test]
fn compat_and_the_summary_know_of_it() {
    let image = Image::triton("3.2.0", "12.4");
    let table = image.run("compat", &["--gpu", "h100,b200", "--driver", "580"]);
    table.assert_stdout("fails on sm_100: triton 3.2.0 uses ptxas of CUDA 12.4");
    let report = image.check(&[]);
    let gpus = report.json["requirements"]["gpus"].as_array().unwrap();
    let status = |arch| &gpus.iter().find(|gpu| gpu["arch"] == arch).unwrap()["status"];
    assert_eq!([status("sm_90"), status("sm_100")], ["runs", "fails"]);
}

#[test]
fn a_program_that_no_row_knows_may_choose_an_older_target() {
    let nvrtc = format!("{SYSTEM}/libnvrtc.so.12");
    with_nvrtc("12.4", &["nvrtcGetCUBIN"]).check(&["--gpu", "b200"]).warning(RULE, &nvrtc);
    with_nvrtc("12.4", &["nvrtcGetCUBIN"]).check(&["--gpu", "k80"]).error(RULE, &nvrtc);
    let careful = with_nvrtc("12.4", &["nvrtcGetPTX", "nvrtcGetSupportedArchs"]);
    careful.check(&["--gpu", "b200"]).assert_empty();
}

#[test]
fn its_ptx_needs_the_driver_of_its_own_release() {
    let (nvrtc, image) = (format!("{SYSTEM}/libnvrtc.so.12"), with_nvrtc("12.8", &["nvrtcGetPTX"]));
    image.check(&["--driver", "550"]).error("ptx-too-new", &nvrtc).assert_fix("570.26");
    image.check(&["--driver", "570"]).assert_empty();
    assert_eq!(image.check(&[]).json["requirements"]["driver"], "570.26");
    with_nvrtc("12.8", &["nvrtcGetCUBIN"]).check(&["--driver", "550"]).assert_empty();
}

#[test]
fn a_compiler_that_is_newer_than_the_tables() {
    Image::triton("3.5.0", "19.0").check(&["--gpu", "h100"]).note("unknown-target", &ptxas());
}
