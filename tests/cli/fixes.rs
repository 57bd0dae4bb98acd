//! What is advised to install, with which command, and in whose words.

use serde_json::json;

use crate::support::*;

const RULE: &str = "missing-library";
const APT: &str = "RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends";

fn needing(base: Image, sonames: &[&str]) -> Image {
    base.app(sonames.iter().fold(Elf::program(), |program, soname| program.needs(soname)))
}

fn fix_on(base: Image, soname: &str) -> String {
    needing(base, &[soname]).check(&[]).error(RULE, soname).fix().to_owned()
}

fn ubuntu(debian_version: &str) -> Image {
    let release = Layer::new().file("/etc/debian_version", debian_version);
    Image::glibc().layer(release.file("/etc/os-release", "ID=ubuntu\n"))
}

fn importing(wheel: Wheel) -> Image {
    Image::python().wheel(wheel).running("import solver\n")
}

fn solver(soname: &str) -> Wheel {
    Wheel::new("solver", "1.0").core("solver._core", Elf::module().needs(soname))
}

#[test]
fn one_command_installs_what_all_findings_lack_and_it_runs_as_root() {
    let image =
        needing(Image::glibc(), &["libharfbuzz.so.0", "libpython3.11.so.1.0"]).user("nobody");
    let command = format!("{APT} libharfbuzz0b libpython3.11");
    let report = image.check(&[]);
    assert_eq!(report.errors().len(), 2);
    for finding in report.errors() {
        finding.assert_untried_lines(&["USER root", &command, "USER nobody"]);
    }
    assert_eq!(image.run("check", &[]).stdout.matches("apt-get install").count(), 1);
}

#[test]
fn a_library_that_this_debian_lacks_gets_no_package() {
    let fix = fix_on(Image::glibc(), "libavcodec.so.58");
    assert!(fix.contains("Debian 12 has libavcodec.so.59") && fix.contains("Debian 11"), "{fix}");
    let fix = fix_on(Image::glibc(), "libacme.so.3");
    assert!(fix.contains("apt-file search libacme.so.3") && !fix.contains("libacme3"), "{fix}");
}

#[test]
fn ubuntu_gets_the_names_that_the_debians_around_it_share() {
    assert!(fix_on(ubuntu("bookworm/sid\n"), "libGL.so.1").ends_with(" libgl1"));
    assert!(fix_on(ubuntu("trixie/sid\n"), "libglib-2.0.so.0").ends_with(" libglib2.0-0t64"));
    assert!(fix_on(ubuntu("bookworm/sid\n"), "libjpeg.so.62").ends_with(" libjpeg62"));
    for (version, soname) in [("bookworm/sid", "libavcodec.so.58"), ("buster/sid", "libGL.so.1")] {
        assert!(fix_on(ubuntu(version), soname).contains("$(apt-file -lx search '^/(usr/)?lib/"));
    }
}

#[test]
fn an_rpm_system_installs_by_soname_with_the_program_that_it_has() {
    let base = Layer::new().whiteout("/etc/debian_version").file("/etc/redhat-release", "9\n");
    let image = Image::glibc().layer(base.executable("/usr/bin/microdnf", Elf::program()));
    assert!(fix_on(image, "libGL.so.1").ends_with("microdnf install -y 'libGL.so.1()(64bit)'"));
}

#[test]
fn an_image_without_a_package_manager_gets_no_line() {
    let distroless = Image::glibc().file("/var/lib/dpkg/status.d/base", "Package: base\n");
    let report = needing(distroless, &["libgomp.so.1"]).check(&[]);
    report.error(RULE, "libgomp.so.1").assert_fix("in a build stage").assert_lines(&[]);
}

#[test]
fn a_wheels_library_comes_from_what_it_requires_at_its_pin() {
    let report = importing(solver("libc10.so").requires("torch==2.3.1")).check(&[]);
    report.error(RULE, "libc10.so").assert_fix("pip install torch==2.3.1");
    let wheel = solver("libcusparseLt.so.0").requires("nvidia-cusparselt-cu12==0.6.2");
    let report = importing(wheel).check(&[]);
    report.error(RULE, "libcusparseLt.so.0").assert_fix("install nvidia-cusparselt-cu12==0.6.2");
}

#[test]
fn a_conda_package_gets_its_own_dependency_from_the_images_conda() {
    let record = json!({
        "name": "tool", "version": "1.0", "channel": "conda-forge", "files": ["bin/tool"],
        "depends": ["__glibc >=2.17", "geos >=3.14.1,<3.14.2.0a0"],
    });
    let prefix = Layer::new()
        .executable("/opt/env/bin/tool", Elf::program().needs("libgeos_c.so.1"))
        .file("/opt/env/conda-meta/tool-1.0-0.json", record.to_string())
        .executable("/bin/micromamba", Elf::program());
    let report = Image::glibc().layer(prefix).cmd(&["/opt/env/bin/tool"]).check(&[]);
    report.error(RULE, "libgeos_c.so.1").assert_untried_lines(&[
        "RUN /bin/micromamba install -y -p /opt/env -c conda-forge 'geos >=3.14.1,<3.14.2.0a0'",
    ]);
}

#[test]
fn a_python_without_pip_gets_one() {
    let image = Image::python().running("import requests\n");
    let fix = |image: Image| image.check(&[]).error("missing-module", "requests").fix().to_owned();
    let with_uv = image.clone().executable("/bin/uv", Elf::program());
    assert!(
        fix(with_uv).ends_with("/bin/uv pip install --python /usr/local/bin/python3.11 requests")
    );
    let whole = image.clone().file("/usr/local/lib/python3.11/ensurepip/__init__.py", "#\n");
    assert!(fix(whole).contains("-m ensurepip && "));
    let managed = image.file("/usr/local/lib/python3.11/EXTERNALLY-MANAGED", "");
    assert!(fix(managed).ends_with("--break-system-packages requests"));
}

#[test]
fn an_uninstalled_package_comes_back_in_the_release_that_was_there() {
    const SITE: &str = "/usr/local/lib/python3.11/site-packages";
    let uninstall = Layer::new().whiteout(&format!("{SITE}/solver"));
    let uninstall = uninstall.whiteout(&format!("{SITE}/solver-1.0.dist-info"));
    let report = importing(solver("libc.so.6")).layer(uninstall).check(&[]);
    report.error("missing-module", "solver").assert_fix("pip install solver==1.0");
}

#[test]
fn a_name_from_the_image_is_one_quoted_word() {
    let name = "liba 2$(reboot).so.1";
    for base in [Image::glibc(), ubuntu("bookworm/sid")] {
        let fix = fix_on(base, name);
        let unquoted: String = fix.split('\'').step_by(2).collect();
        assert!(fix.contains("reboot") && !unquoted.contains("reboot"), "{fix}");
    }
}

#[test]
fn a_preloaded_library_that_hides_the_right_one_is_to_be_removed() {
    let library = |version| Elf::library("libstdc++.so.6").defines_versioned("work", version);
    let program = Elf::program().needs("libstdc++.so.6");
    let image = Image::glibc()
        .library(SYSTEM, library("GLIBCXX_3.4.30"))
        .library("/opt/old", library("GLIBCXX_3.4.21"))
        .env("LD_PRELOAD", "/opt/old/libstdc++.so.6")
        .app(program.calls_versioned("work", "GLIBCXX_3.4.30", "libstdc++.so.6"));
    let report = image.check(&[]);
    let finding = report.error("missing-symbol-version", "GLIBCXX_3.4.30");
    finding.assert_fix("remove /opt/old/libstdc++.so.6 from LD_PRELOAD");
    finding.assert_lines(&["ENV LD_PRELOAD=\"\""]);
}

#[test]
fn a_python_in_roots_home_is_to_be_installed_elsewhere() {
    const PYTHON: &str = "/root/.local/share/uv/python/cpython-3.12/bin/python3.12";
    let venv = Layer::new().symlink("/app/.venv/bin/python", PYTHON);
    let image = Image::glibc().layer(venv).cmd(&["/app/.venv/bin/python"]);
    let home = Layer::new().dir("/root").mode(0o700).executable(PYTHON, Elf::program());
    for image in [image.clone().layer(home).user("nobody"), image] {
        let report = image.check(&[]);
        let finding = report.error_of("broken-entrypoint").assert_fix("UV_PYTHON_INSTALL_DIR");
        assert!(!finding.fix().contains("chmod"), "{}", finding.fix());
    }
}

#[test]
fn a_variable_of_the_command_line_is_not_set_in_the_recipe() {
    let image = needing(Image::glibc().libraries("/opt/lib", &["libwork.so.1"]), &["libwork.so.1"]);
    let report = image.check(&["--env=LD_LIBRARY_PATH=/data"]);
    let finding = report.error("unreachable-library", "libwork.so.1");
    finding
        .assert_fix("--env LD_LIBRARY_PATH=/data:/opt/lib")
        .assert_field("/fix/lines", json!([]));
}

#[test]
fn a_fallback_for_an_older_release_is_not_blamed_for_a_broken_package() {
    let source =
        "try:\n    from solver import new\nexcept ImportError:\n    from solver.old import new\n";
    let report = Image::python().wheel(solver("libgomp.so.1")).running(source).check(&[]);
    report.error(RULE, "libgomp.so.1");
}

#[test]
fn what_an_extension_is_known_to_import_is_installed() {
    let wheel = Wheel::new("pynacl", "1.5").file("nacl/__init__.py", "from . import _sodium\n");
    let wheel = wheel.file("nacl/_sodium.abi3.so", Elf::module().defines("PyInit__sodium"));
    let report = Image::python().wheel(wheel).running("import nacl\n").check(&[]);
    report.error("missing-module", "_cffi_backend").assert_fix("pip install cffi");
}
