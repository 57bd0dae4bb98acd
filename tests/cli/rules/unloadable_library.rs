use crate::support::*;

const RULE: &str = "unloadable-library";
const FILE: &str = "/usr/lib/liba.so";

fn with(bytes: impl Into<Vec<u8>>) -> Image {
    Image::glibc().file(FILE, bytes).app(Elf::program().needs("liba.so"))
}

#[test]
fn empty() {
    let report = with("").check(&[]);
    report.error(RULE, "liba.so").assert_mentions("empty").assert_files(&[APP]).assert_layer(1);
}

#[test]
fn a_linker_script() {
    let report = with("/* GNU ld script */\nGROUP ( liba.so.1 )\n").check(&[]);
    report.error(RULE, "liba.so").assert_mentions("linker script");
}

#[test]
fn a_git_lfs_pointer() {
    let report = with("version https://git-lfs.github.com/spec/v1\nsize 1\n").check(&[]);
    report.error(RULE, "liba.so").assert_fix("git lfs pull");
}

#[test]
fn misaligned() {
    let mut library = Elf::library("liba.so").build();
    let (headers, _) = library[64..].as_chunks_mut::<56>();
    let stack = headers.iter_mut().find(|header| header[..4] == *b"Q\xe5td").unwrap();
    // An empty PT_LOAD whose address and offset disagree.
    stack[..4].copy_from_slice(&1u32.to_le_bytes());
    stack[16..24].copy_from_slice(&0x10_0008u64.to_le_bytes());
    with(library).check(&[]).error(RULE, "liba.so").assert_fix("patchelf");
}

#[test]
fn an_executable_stack_since_glibc_2_41() {
    let under = |minor| {
        let wheel = Wheel::new("gizmo", "1.0").core("gizmo._core", Elf::module().exec_stack());
        Image::python().layer(Layer::glibc_2(minor)).wheel(wheel).check(&[])
    };
    under(41).error(RULE, &format!("_core.{TAG}")).assert_fix("--clear-execstack");
    under(40).assert_empty();
}

#[test]
fn an_executable_stack_is_granted_at_start_up() {
    with(Elf::library("liba.so").exec_stack()).layer(Layer::glibc_2(41)).check(&[]).assert_empty();
}

#[test]
fn it_ends_the_search() {
    let image = with(Elf::library("liba.so")).file("/opt/lib/liba.so", "");
    image.check(&[]).assert_empty();
    let report = image.env(LIBRARY_PATH, "/opt/lib").check(&[]);
    report.error(RULE, "liba.so").assert_mentions(FILE).assert_lines(&["RUN rm /opt/lib/liba.so"]);
}

#[test]
fn a_block_of_static_tls_that_cannot_fit_once_the_program_runs() {
    let library = |bytes: u32, model: &str| {
        let source = format!(
            "static __thread char block[{bytes}] __attribute__((tls_model(\"{model}\")));\
             char *place(void) {{ return block; }}"
        );
        Elf::library("liballoc.so.2").source(&source).needs("libc.so.6").defines("__tls_get_addr")
    };
    let opening = |library| {
        let wheel =
            Wheel::new("store", "1.0").core("store._db", Elf::module().needs("liballoc.so.2"));
        Image::python().library(SYSTEM, library).wheel(wheel).running("import store\n")
    };
    let image = opening(library(2696, "initial-exec"));
    let report = image.check(&[]);
    let finding = report.error(RULE, "liballoc.so.2").assert_mentions("2696 bytes of static TLS");
    image.check_with_fix(finding, &[]).assert_empty();
    opening(library(1000, "initial-exec")).check(&[]).assert_empty();
    opening(library(2696, "global-dynamic")).check(&[]).assert_empty();
    let linked = Image::glibc().library(SYSTEM, library(2696, "initial-exec"));
    linked.app(Elf::program().needs("liballoc.so.2")).check(&[]).assert_empty();
}
