//! How the runtimes differ, and what comes of that where the user names none.

use crate::support::*;

const CUDA: &str = "libcuda.so.1";
const IN_IMAGE: &str = "driver-in-image";
const COMPAT: &str = "/usr/local/cuda/compat";

fn app() -> Image {
    let conf = Layer::new()
        .file("/etc/debian_version", "12")
        .file("/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n");
    Image::with_kernels(12, "sm_80 sm_90").layer(conf)
}

fn on(image: &Image, gpu: &str, driver: &str, runtime: &str) -> Report {
    image.check(&["--gpu", gpu, "--driver", driver, "--runtime", runtime])
}

#[test]
fn the_runtimes_put_a_newer_compat_first_whatever_the_gpu() {
    let image = app().layer(Layer::driver(COMPAT, "550.54.15"));
    let report = image.check(&["--gpu", "RTX 4090", "--driver", "535"]);
    let finding = report.error(IN_IMAGE, CUDA).assert_mentions("804");
    finding.assert_lines(&["RUN rm -r /usr/local/cuda/compat"]);
    image.check(&["--gpu", "RTX A6000", "--driver", "535"]).warning(IN_IMAGE, CUDA);
    on(&image, "RTX 4090", "535", "apptainer").assert_empty();
}

#[test]
fn only_cdi_reads_which_branches_compat_supports() {
    let image = app().layer(Layer::compat("575.57.08", &[535, 570, 575]));
    on(&image, "h100", "545", "docker").error(IN_IMAGE, CUDA).assert_mentions("803");
    on(&image, "h100", "545", "cdi").assert_empty();
    on(&image, "h100", "535", "nvidia").assert_empty();
    on(&image, "h100", "545", "nvidia").warning(IN_IMAGE, CUDA).assert_mentions("CDI");
}

#[test]
fn a_branch_that_nvidia_does_not_name_for_an_older_compat() {
    let image = app().layer(Layer::driver(COMPAT, "550.54.15"));
    on(&image, "h100", "545", "docker").warning(IN_IMAGE, CUDA).assert_mentions("470, 525 and 535");
}

#[test]
fn under_cdi_the_images_configuration_comes_before_the_driver() {
    let image = app().layer(Layer::driver(COMPAT, "575.57.08"));
    let image = image.file("/etc/ld.so.conf.d/00-cuda-compat.conf", COMPAT);
    let report = on(&image, "h100", "580", "cdi");
    let fix = "RUN rm /etc/ld.so.conf.d/00-cuda-compat.conf && ldconfig";
    report.error(IN_IMAGE, CUDA).assert_mentions("803").assert_lines(&[fix]);
    on(&image, "h100", "580", "docker").assert_empty();
    image.check(&["--driver", "580"]).warning(IN_IMAGE, CUDA).assert_mentions("NVIDIA hook");
}

#[test]
fn another_failure_under_each_runtime_is_a_failure_under_all() {
    let image = app()
        .library("/opt/stubs", Elf::driver_stub())
        .file("/etc/ld.so.conf.d/stubs.conf", "/opt/stubs");
    image.check(&["--driver", "535"]).warning("driver-stub", CUDA);
    let report = image.env("NVIDIA_REQUIRE_CUDA", "cuda>=12.8").check(&["--driver", "535"]);
    report.error_of("driver-stub").assert_mentions("CDI");
    report.error_of("host-refused");
    assert_eq!(report.json["requirements"]["driver"], "570.26");
}

fn with_ldconfig(image: Image) -> Image {
    let tools = ["/sbin/ldconfig", "/bin/sed"];
    tools.iter().fold(image, |image, tool| image.executable(tool, Elf::static_program()))
}

#[test]
fn apptainer_1_5_puts_the_images_directories_first() {
    let bare = app().layer(Layer::driver(SYSTEM, "550.54.15"));
    let image = with_ldconfig(bare.clone());
    on(&image, "h100", "580", "apptainer-1.5").error(IN_IMAGE, CUDA);
    on(&image, "h100", "580", "apptainer-1.4").assert_empty();
    on(&image, "h100", "580", "apptainer").warning(IN_IMAGE, CUDA).assert_mentions("from 1.5");
    on(&image.env(LIBRARY_PATH, "/opt"), "h100", "580", "apptainer-1.5").assert_empty();
    on(&bare, "h100", "580", "apptainer-1.5").assert_empty();
}

#[test]
fn a_stale_cache_is_an_error_unless_a_runtime_that_mends_it_is_named() {
    let image = with_ldconfig(Image::glibc().for_gpu())
        .file("/etc/ld.so.conf", "/opt/lib\n")
        .libraries("/opt/lib", &["libown.so.1"])
        .app(Elf::program().needs("libown.so.1"));
    image.check(&[]).error("unreachable-library", "libown.so.1");
    for runtime in ["docker", "cdi", "nvidia", "apptainer-1.5"] {
        image.check(&["--runtime", runtime]).assert_empty();
    }
    let sandbox = image.file("/.singularity.d/env/99-base.sh", "export A=1\n");
    let report = sandbox.check(&["--entry", APP, "--driver", "580"]);
    report.error("unreachable-library", "libown.so.1");
}

#[test]
fn wsl2_filters_by_capability_too() {
    let image = Image::glibc().app(Elf::program().needs("libnvidia-encode.so.1"));
    image.check(&["--runtime", "wsl2"]).error("driver-not-delivered", "libnvidia-encode.so.1");
    image.env("NVIDIA_DRIVER_CAPABILITIES", "video").check(&["--runtime", "wsl2"]).assert_empty();
}

#[test]
fn a_jetson_mounts_the_libraries_of_its_platform() {
    let program = Elf::program().needs("libnvdla_compiler.so").needs(CUDA);
    let image = Image::glibc().app(program);
    image.check(&["--runtime", "jetson"]).assert_empty();
    image.check(&["--gpu", "Orin"]).error("unfit-cpu", "amd64");
    image.check(&["--gpu", "a100"]).error("missing-library", "libnvdla_compiler.so");
    image.file("/etc/nv_tegra_release", "R36").check(&[]).assert_empty();
}

#[test]
fn apptainer_does_not_read_the_user() {
    let image = Image::glibc().app(Elf::program()).user("nobody-here");
    image.check(&[]).error("broken-entrypoint", "nobody-here");
    image.check(&["--runtime", "apptainer"]).assert_empty();
}

#[test]
fn nvidias_images_for_servers_are_not_for_jetsons() {
    let image = Image::glibc().env("NVIDIA_DRIVER_CAPABILITIES", "compute,utility,video");
    for value in ["", "base-only"] {
        let image = image.clone().env("NVIDIA_REQUIRE_JETPACK_HOST_MOUNTS", value);
        image
            .clone()
            .app(Elf::program().needs("libnvcuvid.so.1"))
            .check(&["--driver", "550"])
            .assert_empty();
        image
            .app(Elf::program().needs("libnvrm_gpu.so"))
            .check(&[])
            .error("missing-library", "libnvrm_gpu.so");
    }
}

/// The files of `enroot import`, over an image that also has some for Singularity, as NVIDIA's do.
fn imported_by_enroot(environment: &str) -> StoredImage {
    let script = "# enroot-provenance: docker://nvcr.io#nvidia/app:1\n\nexec '/app/main'\n";
    let files = Layer::new()
        .file("/.singularity.d/env/90-environment.sh", "export A=1\n")
        .file("/etc/environment", environment)
        .file("/etc/rc", script)
        .executable("/bin/sh", Elf::program())
        .executable(APP, Elf::program().needs(CUDA));
    Image::glibc().layer(files).write(Format::Directory)
}

#[test]
fn enroot_only_mounts_what_the_variables_ask_for() {
    let check = |environment: &str| imported_by_enroot(environment).check(&["--gpu", "h100"]);
    check("NVIDIA_VISIBLE_DEVICES=all\nNVIDIA_DRIVER_CAPABILITIES=compute,utility\n")
        .assert_empty();
    let report = check("NVIDIA_VISIBLE_DEVICES=all\n");
    report.error("driver-not-delivered", CUDA).assert_mentions("lacks compute");
    let report = check("PATH=/bin\n");
    let finding = report.error("driver-not-delivered", CUDA).assert_field("/purpose", "entry");
    finding.assert_mentions("enroot mounts no driver").assert_field("/fix/proven", true);
    assert_eq!(finding.env("NVIDIA_VISIBLE_DEVICES"), "all");
    assert_eq!(finding.env("NVIDIA_DRIVER_CAPABILITIES"), "utility,compute");
    imported_by_enroot("PATH=/bin\n")
        .check(&["--gpu", "h100", "--runtime", "docker"])
        .assert_empty();
}
