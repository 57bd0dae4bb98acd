use crate::support::*;

const RULE: &str = "damaged-elf";

fn cut() -> Vec<u8> {
    Elf::library("libcut.so.1").build()[..100].to_vec()
}

#[test]
fn a_library_that_is_cut_short() {
    let file = "/usr/lib/libcut.so.1";
    Image::glibc().file(file, cut()).check(&[]).warning(RULE, file).assert_layer(1);
}

#[test]
fn a_program_on_path() {
    Image::glibc().executable("/usr/bin/tool", cut()).check(&[]).warning(RULE, "/usr/bin/tool");
}

#[test]
fn test_data_is_a_note() {
    let file = "/src/testdata/libcut.so.1";
    Image::glibc().file(file, cut()).check(&[]).note(RULE, file);
}

#[test]
fn one_that_is_loaded_is_reported_once() {
    let image = Image::glibc().file("/usr/lib/libcut.so.1", cut());
    let report = image.app(Elf::program().needs("libcut.so.1")).check(&[]);
    report.error("unloadable-library", "libcut.so.1");
    assert_eq!(report.findings.len(), 1, "{report}");
}

#[test]
fn the_loader_needs_no_section_headers() {
    let mut library = Elf::library("libcut.so.1").build();
    let section_table = u64::from_le_bytes(library[40..48].try_into().unwrap());
    library.truncate(section_table as usize);
    Image::glibc().file("/usr/lib/libcut.so.1", library).check(&[]).assert_empty();
}
