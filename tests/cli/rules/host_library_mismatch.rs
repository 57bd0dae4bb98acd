use crate::support::*;

const RULE: &str = "host-library-mismatch";

fn check_on_host_with_glibc(image: &Image, glibc: &str) -> Report {
    let profile = format!(
        "format = 1\ndriver = '580.178.04'\n\
         [[library]]\nsoname = 'libGL.so.1'\nneeds = ['libc.so.6']\nglibc = '{glibc}'\n"
    );
    image.check_on(&[&profile], &["--runtime", "apptainer"])
}

#[test]
fn it_needs_a_newer_glibc() {
    let image = Image::glibc().libraries(SYSTEM, &["libGL.so.1"]);
    let image = image.app(Elf::program().needs("libGL.so.1"));
    let report = check_on_host_with_glibc(&image, "2.38");
    report.error(RULE, "GLIBC_2.38").assert_files(&[APP]).assert_mentions("libGL.so.1");
    check_on_host_with_glibc(&image, "2.34").assert_empty();
}

#[test]
fn it_needs_a_library_that_the_image_lacks() {
    let image = Image::glibc()
        .libraries(SYSTEM, &["libX11.so.6"])
        .app(Elf::program().needs("libGLX_nvidia.so.0"))
        .env("NVIDIA_DRIVER_CAPABILITIES", "all");
    let report = image.check(&["--driver", "580"]);
    report.error(RULE, "libXext.so.6").assert_roots(&[APP]).assert_fix("libxext6");
    image.libraries(SYSTEM, &["libXext.so.6"]).check(&["--driver", "580"]).assert_empty();
}

#[test]
fn nothing_loads_it() {
    check_on_host_with_glibc(&Image::glibc().app(Elf::program()), "2.38").assert_empty();
}

#[test]
fn the_driver_under_musl() {
    let image = Image::musl().app(Elf::program().interpreter(MUSL_LOADER).needs("libcuda.so.1"));
    image.check(&["--gpu", "h100"]).warning(RULE, "libcuda.so.1").assert_fix("glibc");
}
