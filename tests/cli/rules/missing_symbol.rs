use crate::support::*;

const RULE: &str = "missing-symbol";
const OLD_ABI: &str = "_ZN3c104warnERKSs";
const NEW_ABI: &str = "_ZN3c104warnERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";

fn extension_of_torch(defined: &str, called: &str) -> Image {
    let torch = Wheel::torch("2.5.1", Some("12.4"), Elf::library("libc10.so").defines(defined));
    let module = Elf::module().needs("libc10.so").calls(called);
    let wheel = Wheel::new("flash-attn", "2.7.0").requires("torch").core("flash_attn._C", module);
    Image::python().wheel(torch).wheel(wheel)
}

#[test]
fn a_versioned_symbol() {
    let library = Elf::library("liba.so").defines_versioned("old", "A_1");
    let image = Image::glibc().app(Elf::program().calls_versioned("new", "A_1", "liba.so"));
    let report = image.clone().library(SYSTEM, library.clone()).check(&[]);
    report.error(RULE, "new").assert_files(&[APP]).assert_mentions("liba.so");
    image.library(SYSTEM, library.defines_versioned("new", "A_1")).check(&[]).assert_empty();
}

#[test]
fn cpp_names_are_demangled() {
    let report = Image::glibc().app(Elf::program().calls("_ZN4demo5startEi")).check(&[]);
    report.error(RULE, "_ZN4demo5startEi").assert_mentions("demo::start(int)");
}

#[test]
fn a_weak_symbol_may_be_absent() {
    Image::glibc().app(Elf::program().calls_weak("hook")).check(&[]).assert_empty();
}

#[test]
fn anything_in_the_process_may_define_it() {
    let image =
        Image::glibc().library(SYSTEM, Elf::library("liba.so").calls("callback").bind_now());
    let program = Elf::program().needs("liba.so");
    image.clone().app(&program).check(&[]).error(RULE, "callback").assert_roots(&[APP]);
    image.app(program.defines("callback")).check(&[]).assert_empty();
}

#[test]
fn a_packaged_librarys_lazy_call_may_never_be_made() {
    let layer = Layer::new().library(SYSTEM, Elf::library("liba.so").calls("rare"));
    let check = |layer| Image::glibc().layer(layer).app(Elf::program().needs("liba.so")).check(&[]);
    check(layer.clone().owned_by_dpkg("liba")).warning(RULE, "rare");
    check(layer).error(RULE, "rare");
}

#[test]
fn an_older_copy_hides_the_right_one() {
    let image = Image::glibc()
        .library("/opt/new", Elf::library("liba.so").defines("new"))
        .libraries("/opt/old", &["liba.so"])
        .app(Elf::program().needs("liba.so").calls("new").runpath("/opt/new"));
    image.check(&[]).assert_empty();
    let image = image.env(LIBRARY_PATH, "/opt/old");
    let report = image.check(&[]);
    let finding = report.error(RULE, "new").assert_layer(2).assert_mentions("/opt/new/liba.so");
    image.check_with_fix(finding.assert_mentions("/opt/old/liba.so"), &[]).assert_empty();
}

#[test]
fn an_extension_for_another_torch() {
    let report = extension_of_torch("_ZN3c103newEv", "_ZN3c103oldEv").check(&[]);
    let finding = report.error(RULE, "_ZN3c103oldEv").assert_fix("torch 2.5.1").assert_layer(3);
    finding.assert_files(&[&format!("{SITE}/flash_attn/_C.{TAG}")]);
    extension_of_torch(NEW_ABI, NEW_ABI).check(&[]).assert_empty();
}

#[test]
fn the_other_string_abi() {
    let report = extension_of_torch(OLD_ABI, NEW_ABI).check(&[]);
    report.error(RULE, NEW_ABI).assert_fix("_GLIBCXX_USE_CXX11_ABI=0");
    let report = extension_of_torch(NEW_ABI, OLD_ABI).check(&[]);
    report.error(RULE, OLD_ABI).assert_fix("_GLIBCXX_USE_CXX11_ABI=1");
}

#[test]
fn the_interpreter_defines_pythons_functions() {
    let calling = |function| {
        let wheel = Wheel::new("gizmo", "1.0").core("gizmo._core", Elf::module().calls(function));
        Image::python().wheel(wheel).check(&[])
    };
    calling("PyLong_FromLong").assert_empty();
    calling("PyLong_AsInt").error(RULE, "PyLong_AsInt");
}
