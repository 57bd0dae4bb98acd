use crate::support::*;

const RULE: &str = "driver-in-image";
const CUDA: &str = "libcuda.so.1";
const COMPAT: &str = "/usr/local/cuda/compat";

fn with_driver(directory: &str, version: &str) -> Image {
    Image::with_kernels(12, "sm_80 sm_90").layer(Layer::driver(directory, version))
}

fn on_path(directory: &str, version: &str) -> Image {
    with_driver(directory, version).env(LIBRARY_PATH, &format!("{directory}:/opt/lib"))
}

#[test]
fn a_driver_of_another_version() {
    let image = on_path("/opt/driver", "550.54.15");
    let report = image.check(&["--driver", "580.178.04"]);
    let finding = report.error(RULE, CUDA).assert_mentions("803").assert_roots(&[APP]);
    finding.assert_layer(3).assert_lines(&["ENV LD_LIBRARY_PATH=/opt/lib"]);
    image.check(&["--driver", "550.54.15"]).assert_empty();
}

#[test]
fn without_a_target_it_is_a_warning() {
    on_path("/opt/driver", "550.54.15").check(&[]).warning(RULE, CUDA);
}

#[test]
fn a_patched_driver_on_the_host() {
    let report = on_path("/opt/driver", "550.54.15").check(&["--driver", "550.54.15-p2p"]);
    report.warning(RULE, CUDA).assert_mentions("550.54.15-p2p");
}

#[test]
fn ldconfig_links_the_newer_of_two_drivers() {
    let image = with_driver(SYSTEM, "570.86.10");
    image.check(&["--driver", "550.54.15"]).error(RULE, CUDA).assert_mentions("570.86.10");
    image.check(&["--driver", "580.178.04"]).assert_quiet();
}

#[test]
fn an_empty_leftover() {
    let image = Image::with_kernels(12, "sm_90").file("/opt/lib/libcuda.so.1", "");
    image.check(&[]).assert_quiet();
    let report = image.env(LIBRARY_PATH, "/opt/lib").check(&[]);
    report.error(RULE, CUDA).assert_layer(3).assert_lines(&["RUN rm /opt/lib/libcuda.so.1"]);
}

#[test]
fn compat_that_is_older_than_the_host() {
    let image = on_path(COMPAT, "550.54.15");
    image.check(&["--gpu", "h100", "--driver", "570"]).error(RULE, CUDA).assert_mentions("803");
    image.check(&["--gpu", "h100", "--driver", "535"]).assert_empty();
}

#[test]
fn a_directory_whose_name_only_contains_compat_holds_a_whole_driver() {
    let report = on_path("/opt/incompatible", "550.54.15").check(&["--gpu=h100", "--driver=535"]);
    assert_eq!((&*report.findings[0].severity, &*report.findings[0].rule), ("error", RULE));
}

#[test]
fn compat_on_a_gpu_without_forward_compatibility() {
    let report = on_path(COMPAT, "550.54.15").check(&["--gpu", "RTX 3090", "--driver", "535"]);
    report.error(RULE, CUDA).assert_mentions("804");
}

#[test]
fn compat_left_alone() {
    let image = with_driver(COMPAT, "550.54.15");
    image.check(&[]).assert_empty();
    image.check(&["--gpu", "RTX 3090", "--driver", "550"]).assert_empty();
    image.check(&["--gpu", "h100", "--driver", "535"]).assert_empty();
    image.check(&["--gpu", "h100", "--driver", "580"]).assert_empty();
}

#[test]
fn the_runtime_relinks_what_docker_commit_left_in_the_system_directory() {
    let leftovers = Layer::new()
        .file(&format!("{SYSTEM}/libcuda.so.590.44.01"), "")
        .symlink(&format!("{SYSTEM}/{CUDA}"), "libcuda.so.590.44.01");
    let image = Image::with_kernels(12, "sm_90").layer(leftovers);
    image.check(&["--driver", "580.178.04"]).assert_quiet();
    image.check(&["--runtime", "apptainer"]).assert_quiet();
}

#[test]
fn compat_that_would_break_whatever_comes_to_use_cuda() {
    let image = Image::glibc().for_gpu().layer(Layer::compat("550.54.15", &[535]));
    let on = |gpu| image.check(&["--runtime", "docker", "--gpu", gpu, "--driver", "535"]);
    on("RTX 2080 Ti").warning(RULE, CUDA).assert_mentions("804");
    on("h100").assert_empty();
    image.check(&[]).assert_empty();
}
