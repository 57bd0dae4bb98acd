use crate::support::*;

const RULE: &str = "missing-symbol-version";
const STDCXX: &str = "libstdc++.so.6";

fn stdcxx(version: &str) -> Elf {
    Elf::library(STDCXX).defines_versioned("throws", version)
}

fn cpp_program() -> Elf {
    Elf::program().calls_versioned("throws", "GLIBCXX_3.4.29", STDCXX)
}

#[test]
fn glibc_is_too_old() {
    let image =
        Image::glibc().app(Elf::program().calls_versioned("new", "GLIBC_2.39", "libc.so.6"));
    let report = image.check(&[]);
    let finding = report.error(RULE, "GLIBC_2.39").assert_files(&[APP]).assert_layer(1);
    finding.assert_mentions("GLIBC_2.36").assert_fix("glibc 2.39");
}

#[test]
fn a_weak_symbol_still_needs_its_version() {
    let program = Elf::program().calls_weak_versioned("new", "GLIBC_2.39", "libc.so.6");
    Image::glibc().app(&program).check(&[]).error(RULE, "GLIBC_2.39");
    Image::new().layer(Layer::glibc_2(39)).app(&program).check(&[]).assert_empty();
}

#[test]
fn the_newest_of_several_leads() {
    let program = Elf::program().calls_versioned("one", "GLIBC_2.38", "libc.so.6").calls_versioned(
        "two",
        "GLIBC_2.40",
        "libc.so.6",
    );
    Image::glibc().app(program).check(&[]).error(RULE, "GLIBC_2.40").assert_mentions("GLIBC_2.38");
}

#[test]
fn libstdcxx_is_too_old() {
    let with = |version| Image::glibc().library(SYSTEM, stdcxx(version)).app(cpp_program());
    with("GLIBCXX_3.4.28").check(&[]).error(RULE, "GLIBCXX_3.4.29").assert_lines(&[]);
    with("GLIBCXX_3.4.29").check(&[]).assert_empty();
}

#[test]
fn a_hidden_copy_would_work() {
    let image = Image::glibc()
        .library(SYSTEM, stdcxx("GLIBCXX_3.4.29"))
        .library("/opt/conda/lib", stdcxx("GLIBCXX_3.4.26"))
        .app(cpp_program())
        .env(LIBRARY_PATH, "/opt/conda/lib");
    let report = image.check(&[]);
    let finding = report.error(RULE, "GLIBCXX_3.4.29").assert_layer(2);
    finding
        .assert_mentions(&format!("{SYSTEM}/{STDCXX}"))
        .assert_mentions("through LD_LIBRARY_PATH");
    image.check_with_fix(finding, &[]).assert_empty();
}

#[test]
fn only_a_preload_beats_an_rpath() {
    let image = Image::glibc()
        .library("/opt/new", stdcxx("GLIBCXX_3.4.29"))
        .library("/opt/old", stdcxx("GLIBCXX_3.4.26"))
        .app(cpp_program().rpath("/opt/old"));
    let report = image.check(&[]);
    let finding = report.error(RULE, "GLIBCXX_3.4.29").assert_mentions("RPATH");
    finding.assert_lines(&["ENV LD_PRELOAD=/opt/new/libstdc++.so.6"]);
}

#[test]
fn musl_ignores_versions() {
    let image = Image::musl().library("/usr/lib", stdcxx("GLIBCXX_3.4.26"));
    image.app(cpp_program().interpreter(MUSL_LOADER)).check(&[]).assert_empty();
}
