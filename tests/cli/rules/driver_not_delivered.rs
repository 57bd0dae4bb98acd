use crate::support::*;

const RULE: &str = "driver-not-delivered";
const CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES";

fn needing(soname: &str) -> Image {
    Image::glibc().app(Elf::program().needs("libc.so.6").needs(soname))
}

#[test]
fn the_driver_comes_from_the_host() {
    let image = Image::glibc().app(Elf::program().needs("libcuda.so.1").calls("cuInit"));
    image.check(&[]).assert_empty();
    for runtime in ["docker", "cdi", "apptainer", "wsl2"] {
        image.check(&["--runtime", runtime]).assert_empty();
    }
}

#[test]
fn video_is_not_among_the_capabilities() {
    let image = needing("libnvcuvid.so.1").env(CAPABILITIES, "compute,utility");
    let report = image.check(&["--runtime", "docker"]);
    let finding = report.error(RULE, "libnvcuvid.so.1").assert_roots(&[APP]);
    assert_eq!(finding.env(CAPABILITIES), "compute,utility,video");
    image.check_with_fix(finding, &["--runtime", "docker"]).assert_empty();
    image.check(&[]).warning(RULE, "libnvcuvid.so.1");
    image.check(&["--runtime", "cdi"]).assert_empty();
    image.env(CAPABILITIES, "all").check(&["--runtime", "docker"]).assert_empty();
}

#[test]
fn one_value_grants_both_video_and_graphics() {
    let program = Elf::program().needs("libnvidia-encode.so.1").needs("libEGL_nvidia.so.0");
    let image = Image::glibc().app(program);
    let report = image.check(&["--runtime", "docker"]);
    assert!(!report.errors().is_empty(), "{report}");
    for finding in report.errors() {
        assert_eq!(finding.rule, RULE);
        image.check_with_fix(finding, &["--runtime", "docker"]).assert_empty();
    }
}

#[test]
fn a_bare_name_that_the_runtime_does_not_link() {
    let report = needing("libcuda.so").check(&["--runtime", "apptainer"]);
    report.warning(RULE, "libcuda.so").assert_fix("libcuda.so.1");
    needing("libcuda.so").check(&["--runtime", "docker"]).assert_empty();
    needing("libnvidia-ml.so").check(&["--runtime", "docker"]).error(RULE, "libnvidia-ml.so");
    needing("libnvidia-ml.so").check(&["--runtime", "cdi"]).warning(RULE, "libnvidia-ml.so");
}

#[test]
fn gkes_directory_is_off_the_path() {
    let image = Image::with_kernels(12, "sm_90").env(LIBRARY_PATH, "/opt/lib");
    let report = image.check(&["--runtime", "gke"]);
    let finding = report.error(RULE, "libcuda.so.1");
    assert_eq!(finding.env(LIBRARY_PATH), "/opt/lib:/usr/local/nvidia/lib64");
    image.check_with_fix(finding, &["--runtime", "gke"]).assert_empty();
}

#[test]
fn an_entry_script_can_run_ldconfig_for_gke() {
    let image = needing("libcuda.so.1")
        .file("/etc/ld.so.conf", "/usr/local/nvidia/lib64\n")
        .executable("/sbin/ldconfig", Elf::static_program());
    image.check(&["--runtime", "gke"]).error(RULE, "libcuda.so.1");
    let image = image.entrypoint(&["/bin/sh", "-c", "ldconfig && exec /app/main"]);
    image.check(&["--runtime", "gke"]).assert_empty();
}

#[test]
fn without_a_runtime_only_a_link_is_fatal() {
    needing("libcuda.so.1").check(&["--runtime", "none"]).error(RULE, "libcuda.so.1");
    Image::with_kernels(12, "sm_90").check(&["--runtime", "none"]).assert_quiet();
}

#[test]
fn a_profile_without_the_bare_name_is_believed() {
    let profile = |has_it: bool| {
        format!(
            "format = 1\ndriver = \"555.58.02\"\nruntime = \"cdi\"\n\
             [[library]]\nsoname = \"libcuda.so.1\"\nhas_bare_name = {has_it}\n"
        )
    };
    let naming = Image::glibc().app(Elf::program().opens("libcuda.so"));
    naming.check_on(&[&profile(false)], &[]).error(RULE, "libcuda.so");
    naming.check_on(&[&profile(true)], &[]).assert_empty();
    // The hook makes that link itself.
    naming.check_on(&[&profile(false)], &["--runtime", "docker"]).assert_empty();

    let computing = Image::glibc().app(Elf::program().opens("nvcuda"));
    computing.check_on(&[&profile(false)], &[]).warning(RULE, "libcuda.so");
    computing.check_on(&[&profile(true)], &[]).assert_empty();
}
