use crate::support::*;

const RULE: &str = "foreign-extension";

fn wheel(tag: &str) -> Wheel {
    Wheel::new("gizmo", "1.0")
        .file("gizmo/__init__.py", "from . import _core\n")
        .file(&format!("gizmo/_core.{tag}"), Elf::module().defines("PyInit__core"))
}

#[test]
fn for_another_python() {
    let tag = "cpython-312-x86_64-linux-gnu.so";
    let report = Image::python().wheel(wheel(tag)).check(&[]);
    let finding = report.error(RULE, "gizmo").assert_layer(2).assert_mentions("3.12");
    finding.assert_files(&[&format!("{SITE}/gizmo/_core.{tag}")]).assert_fix("pip install");
}

#[test]
fn for_another_libc() {
    let report = Image::python().wheel(wheel("cpython-311-x86_64-linux-musl.so")).check(&[]);
    report.error(RULE, "gizmo").assert_mentions("musl");
    let python = Layer::python_from("/usr/local", Elf::program().interpreter(MUSL_LOADER));
    Image::musl().layer(python).wheel(wheel(TAG)).check(&[]).error(RULE, "gizmo");
}

#[test]
fn its_own_tag_and_the_stable_abi() {
    for tag in [TAG, "abi3.so", "so"] {
        Image::python().wheel(wheel(tag)).check(&[]).assert_empty();
    }
}

#[test]
fn a_spare_build_beside_the_right_one() {
    let both = wheel("cpython-312-x86_64-linux-gnu.so").extension("gizmo._core", Elf::module());
    Image::python().wheel(both).check(&[]).assert_quiet();
}

#[test]
fn a_package_that_falls_back_to_python() {
    let guarded = "try:\n    from . import _core\nexcept ImportError:\n    _core = None\n";
    let wheel = wheel("cpython-312-x86_64-linux-gnu.so").file("gizmo/__init__.py", guarded);
    Image::python().wheel(wheel).check(&[]).warning(RULE, "gizmo");
}

#[test]
fn packages_copied_from_another_stage() {
    let site = "/usr/local/lib/python3.12/site-packages";
    let image = Image::python().layer(wheel("cpython-312-x86_64-linux-gnu.so").install_in(site));
    image.check(&[]).error(RULE, site).assert_layer(2);
    image.executable("/usr/local/bin/python3.12", Elf::program()).check(&[]).assert_empty();
}

#[test]
fn red_hats_own_packages_have_an_interpreter_of_their_own() {
    let old = Wheel::new("gpg", "1.13").file("gpg/__init__.py", "");
    let image = Image::glibc()
        .layer(Layer::python("/usr"))
        .layer(old.install_in("/usr/lib/python3.6/site-packages"));
    assert_eq!(image.check(&[]).errors()[0].rule, RULE);
    let platform = Layer::new()
        .executable("/usr/libexec/platform-python3.6", Elf::program())
        .symlink("/usr/libexec/platform-python", "platform-python3.6");
    image.layer(platform).check(&[]).assert_empty();
}

#[test]
fn a_stray_build_in_a_wheel_that_fits() {
    for stray in ["_extra", "gizmo/_extra"] {
        let file = format!("{stray}.cpython-310-x86_64-linux-gnu.so");
        let wheel = wheel("abi3.so").file(&file, Elf::module().defines("PyInit__extra"));
        Image::python().wheel(wheel).check(&[]).note(RULE, "gizmo");
    }
}
