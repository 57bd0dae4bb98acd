//! ELF files of unusual shape and size.

use std::process::Command;

use super::{LIBX, libx, needing_libx};
use crate::support::{Compression, Elf, Format, Image, Layer, Loadline, tool};

fn word(file: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(file[at..at + 8].try_into().unwrap())
}

#[test]
fn section_headers_are_not_needed() {
    let strip = |mut file: Vec<u8>| {
        file[0x28..0x30].fill(0);
        file[0x3c..0x40].fill(0);
        file
    };
    let app = strip(Elf::program().calls_versioned("x", "V2", "libx.so.1").build());
    let with = |version| {
        let library = strip(Elf::library("libx.so.1").defines_versioned("x", version).build());
        Image::glibc()
            .layer(Layer::new().executable("/usr/bin/app", app.clone()).file(LIBX, library))
            .check(&[])
    };
    with("V2").assert_quiet();
    assert_eq!(with("V1").only("missing-symbol-version").subject, "V2");
}

#[test]
fn either_kind_of_hash_table_will_do() {
    for style in ["sysv", "gnu"] {
        let with = |symbol| {
            let library = Elf::library("libx.so.1")
                .defines(symbol)
                .link_arg(&format!("-Wl,--hash-style={style}"));
            needing_libx().layer(Layer::new().file(LIBX, library)).check(&[])
        };
        with("x").assert_quiet();
        with("y").only("missing-symbol");
    }
}

/// A 32-bit big-endian program, or library, whose only content is one `DT_NEEDED`.
fn big_endian(needed: &str, interpreter: Option<&str>) -> Vec<u8> {
    let strings = format!("\0{needed}\0{}\0", interpreter.unwrap_or_default());
    let (dynamic_at, strings_at, len) = (148, 180, 180 + strings.len() as u32);
    let interpreter =
        interpreter.map_or([0; 3], |name| [3, len - 1 - name.len() as u32, name.len() as u32 + 1]);
    let segment = |[kind, at, len]: [u32; 3]| [kind, at, at, at, len, len, 4, 4];
    let words = [
        &[0x0003_0014, 1, 0, 52, 0, 0, 0x0034_0020, 0x0003_0028, 0][..],
        &segment([1, 0, len]),
        &segment([2, dynamic_at, 32]),
        &segment(interpreter),
        &[1, 1, 5, strings_at, 10, strings.len() as u32, 0, 0],
    ];
    let words = words.concat().into_iter().flat_map(u32::to_be_bytes);
    b"\x7fELF\x01\x02\x01\0\0\0\0\0\0\0\0\0"
        .iter()
        .copied()
        .chain(words)
        .chain(strings.bytes())
        .collect()
}

#[test]
fn big_endian_32_bit_files_are_loaded_like_any_other() {
    let layer = Layer::new()
        .executable("/usr/bin/app", big_endian("liba.so", Some("/lib/ld.so.1")))
        .file("/lib/ld.so.1", big_endian("liba.so", None))
        .file("/lib/liba.so", big_endian("libgone.so", None));
    let report = Image::new().layer(layer).write(Format::Directory).check(&[]);
    let finding = report.only("missing-library");
    assert_eq!(
        (finding.subject.as_str(), &finding.files[..]),
        ("libgone.so", &["/lib/liba.so".to_owned()][..])
    );
}

/// Moves the segment with the symbol tables to the middle of a large file and makes it look like
/// code, which no plan made from the program headers would keep.
fn with_tables_out_of_reach(mut file: Vec<u8>) -> Vec<u8> {
    const MIDDLE: usize = 100 << 20;
    assert_eq!(file[64], 1, "the first segment is loaded");
    let tables = file[..word(&file, 64 + 32) as usize].to_vec();
    file[64 + 4] = 5;
    file[64 + 8..64 + 16].copy_from_slice(&(MIDDLE as u64).to_le_bytes());
    file.resize(MIDDLE, 0);
    file.extend(tables);
    file.resize(MIDDLE + (2 << 20), 0);
    file
}

#[test]
fn tables_that_had_streamed_past_are_fetched_again() {
    let library = with_tables_out_of_reach(
        Elf::library("libx.so.1").defines("x").needs("libgone.so.1").build(),
    );
    let stored = needing_libx()
        .layer(Layer::new().file(LIBX, library))
        .compression(Compression::Zstd)
        .write(Format::OciArchive);
    let archive = std::fs::read(stored.path()).unwrap();
    let check = |image: &str| Loadline::new(&["check", image, "--format", "json"]);
    let without_scratch = || check(stored.arg()).env("TMPDIR", "/nonexistent").run().report();
    assert_eq!(without_scratch().only("missing-library").subject, "libgone.so.1");
    std::fs::write(stored.path(), Compression::Gzip.compress(&archive)).unwrap();
    assert_eq!(without_scratch().only("missing-library").subject, "libgone.so.1");
    assert_eq!(
        check("-").stdin(archive).run().report().only("missing-library").subject,
        "libgone.so.1"
    );
}

#[test]
#[ignore = "needs patchelf"]
fn a_library_that_patchelf_rewrote_is_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, libx()).unwrap();
    for arguments in [["--add-needed", "libadded.so.1"], ["--set-rpath", &"/long".repeat(500)]] {
        tool(Command::new("patchelf").args(arguments).arg(file.path()));
    }
    let report =
        needing_libx().layer(Layer::new().file(LIBX, std::fs::read(file).unwrap())).check(&[]);
    assert_eq!(report.only("missing-library").subject, "libadded.so.1");
}
