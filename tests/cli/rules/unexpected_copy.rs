use crate::support::*;

const RULE: &str = "unexpected-copy";
const CUDART: &str = "libcudart.so.12";
const EXPECT: [&str; 2] = ["--expect", "libcudart.so.12=/opt/sim"];

fn with_simulator(image: Image) -> Image {
    image.libraries("/opt/sim", &[CUDART]).env(LIBRARY_PATH, "/opt/sim")
}

#[test]
fn the_expected_copy_wins() {
    with_simulator(Image::cuda(12, Elf::program())).check(&EXPECT).assert_empty();
}

#[test]
fn lost_to_path_order() {
    let image = with_simulator(Image::cuda(12, Elf::program()));
    let image = image.env(LIBRARY_PATH, &format!("{SYSTEM}:/opt/sim"));
    let report = image.check(&EXPECT);
    let finding = report.error(RULE, CUDART).assert_mentions("path order").assert_roots(&[APP]);
    assert_eq!(finding.env(LIBRARY_PATH), format!("/opt/sim:{SYSTEM}"));
    image.check(&[]).assert_empty();
}

#[test]
fn lost_to_an_rpath() {
    let report = with_simulator(Image::cuda(12, Elf::program().rpath(SYSTEM))).check(&EXPECT);
    assert_eq!(report.error(RULE, CUDART).env("LD_PRELOAD"), "/opt/sim/libcudart.so.12");
}

#[test]
fn lost_to_another_soname() {
    let report = with_simulator(Image::cuda(11, Elf::program())).check(&EXPECT);
    report.error(RULE, CUDART).assert_mentions("another soname").assert_mentions("so.11.0");
}

#[test]
fn lost_to_a_static_runtime() {
    let report =
        with_simulator(Image::glibc().app(Elf::program().static_cudart(12))).check(&EXPECT);
    report.error(RULE, CUDART).assert_files(&[APP]).assert_fix("-cudart shared");
}

#[test]
fn the_directory_lacks_it() {
    Image::cuda(12, Elf::program()).check(&EXPECT).error(RULE, CUDART).assert_mentions("not there");
}

#[test]
fn one_preload_keeps_the_images_own_and_meets_two_expectations() {
    let image = Image::cuda(12, Elf::program().needs("liba.so").rpath(SYSTEM))
        .libraries(SYSTEM, &["liba.so", "libjemalloc.so.2"])
        .libraries("/opt/sim", &["liba.so", CUDART])
        .env("LD_PRELOAD", "libjemalloc.so.2");
    let expect = [&EXPECT[..], &["--expect", "liba.so=/opt/sim"]].concat();
    let report = image.check(&expect);
    assert_eq!(report.errors().len(), 2, "{report}");
    for finding in report.errors() {
        assert!(finding.env("LD_PRELOAD").contains("libjemalloc.so.2"), "{report}");
        image.check_with_fix(finding, &expect).assert_empty();
    }
}
