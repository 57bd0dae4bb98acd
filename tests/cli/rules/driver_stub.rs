use crate::support::*;

const RULE: &str = "driver-stub";
const STUBS: &str = "/usr/local/cuda/lib64/stubs";

fn with_stub(path: &str) -> Image {
    Image::with_kernels(12, "sm_90").file(path, Elf::driver_stub())
}

#[test]
fn a_link_that_was_made_for_the_build() {
    let link = Layer::new().symlink(&format!("{STUBS}/libcuda.so.1"), "libcuda.so");
    let image = with_stub(&format!("{STUBS}/libcuda.so")).env(LIBRARY_PATH, &format!("/a:{STUBS}"));
    image.check(&[]).assert_empty();
    let report = image.layer(link).check(&[]);
    let finding = report.error(RULE, "libcuda.so.1").assert_roots(&[APP]).assert_layer(4);
    assert_eq!(finding.env(LIBRARY_PATH), "/a");
}

#[test]
fn it_is_known_by_content() {
    let image = with_stub("/opt/lib/libcuda.so.1");
    image.check(&[]).assert_empty();
    image.env(LIBRARY_PATH, "/opt/lib").check(&[]).error(RULE, "libcuda.so.1");
}

#[test]
fn a_real_driver_in_a_stubs_directory_is_none() {
    let image = Image::with_kernels(12, "sm_90").layer(Layer::driver(STUBS, "550.54.15"));
    image.env(LIBRARY_PATH, STUBS).check(&["--driver", "550.54.15"]).assert_empty();
}

#[test]
fn behind_a_run_path_it_must_be_removed() {
    let program = Elf::program().needs("libcuda.so.1").runpath(STUBS);
    let report = Image::glibc().library(STUBS, Elf::driver_stub()).app(program).check(&[]);
    let finding = report.error(RULE, "libcuda.so.1").assert_files(&[APP]);
    finding.assert_lines(&[&format!("RUN rm {STUBS}/libcuda.so.1")]);
}

#[test]
fn a_directory_that_is_still_needed_stays_on_the_path() {
    let image = Image::cuda(12, Elf::program().needs("libown.so"))
        .libraries("/opt/lib", &["libown.so"])
        .library("/opt/lib", Elf::driver_stub())
        .env(LIBRARY_PATH, "/opt/lib");
    image.check(&[]).error(RULE, "libcuda.so.1").assert_lines(&["RUN rm /opt/lib/libcuda.so.1"]);
}

#[test]
fn without_a_gpu_it_lets_the_program_start() {
    let image = Image::glibc().library(SYSTEM, Elf::driver_stub());
    let report = image.app(Elf::program().needs("libcuda.so.1")).check(&["--runtime", "none"]);
    report.note(RULE, "libcuda.so.1");
}
