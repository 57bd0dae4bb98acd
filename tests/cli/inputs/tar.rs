//! The traps in tar and its compressors. In each, the image is only sound if `libx` is read right.

use std::process::Command;

use super::{LIBX, header, libx, member, pax, with_layer};
use crate::support::{Compression, tool};

fn plain() -> Vec<u8> {
    member(LIBX, b'0', &libx())
}

#[test]
fn odd_but_valid_layers_are_read() {
    let (len, long) = (libx().len(), format!("{}{LIBX}", "./".repeat(80)));
    let body = &plain()[512..];
    let gzip = |bytes: &[u8]| Compression::Gzip.compress(bytes);
    let zstd = |bytes: &[u8]| Compression::Zstd.compress(bytes);
    for (what, layer) in [
        ("no end blocks", plain()),
        ("the last file is not padded", plain()[..512 + len].to_vec()),
        ("a path that climbs", member(&format!("../../{LIBX}"), b'0', &libx())),
        (
            "a GNU long name",
            [member("././@LongLink", b'L', long.as_bytes()), member("x", b'0', &libx())].concat(),
        ),
        ("a global header", [member("g", b'g', b"11 a=12345\n"), plain()].concat()),
        ("an old-style directory", [header("lib/", b'0', 0, ""), plain()].concat()),
        (
            "a newline in a PAX value before the size",
            [
                &pax(&[
                    ("SCHILY.xattr.user.a", "b\nc"),
                    ("path", LIBX),
                    ("size", &len.to_string()),
                ]),
                &header("x", b'0', 0, ""),
                body,
            ]
            .concat(),
        ),
        (
            "a hard link with a size",
            [header("usr/bin/other", b'1', 512, "usr/bin/app"), plain()].concat(),
        ),
        (
            "gzip members and padding",
            [gzip(&plain()[..700]), gzip(&plain()[700..]), vec![0; 900]].concat(),
        ),
        (
            "zstd frames, one skippable",
            [zstd(&plain()[..700]), b"\x50\x2a\x4d\x18\x01\0\0\0x".to_vec(), zstd(&plain()[700..])]
                .concat(),
        ),
    ] {
        let outcome = with_layer(&layer);
        assert!(outcome.code == 0, "{what}: {outcome}");
    }
    with_layer(&[]).report().only("missing-library");
}

#[test]
fn zstd_may_use_its_longest_window() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(31).unwrap();
    std::io::Write::write_all(&mut encoder, &plain()).unwrap();
    with_layer(&encoder.finish().unwrap()).assert_code(0);
}

#[test]
fn broken_layers_never_pass() {
    let whole = [plain(), vec![0; 1024]].concat();
    let mut wrong_crc = Compression::Gzip.compress(&whole);
    let crc_at = wrong_crc.len() - 8;
    wrong_crc[crc_at] ^= 1;
    for (layer, cause) in [
        (plain()[..2000].to_vec(), "cut short"),
        ([plain(), header("data", b'0', 4096, ""), vec![1; 600]].concat(), "cut short"),
        ([plain(), vec![7; 512]].concat(), "is damaged"),
        ([vec![0; 512], plain()].concat(), "empty header"),
        (Compression::Gzip.compress(&whole)[..300].to_vec(), "gzip data is cut short"),
        (wrong_crc, "gzip data is damaged"),
        (b"not a tar".to_vec(), "not a tar"),
        (header("a", b'1', 0, "nowhere"), "hard link to /nowhere"),
    ] {
        with_layer(&layer).assert_code(2).assert_stderr("layer 1").assert_stderr(cause);
    }
}

#[test]
#[ignore = "needs GNU tar"]
fn sparse_files_are_read_in_every_format() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join(LIBX);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, libx()).unwrap();
    let opened = std::fs::File::options().write(true).open(&file).unwrap();
    (1..30)
        .for_each(|n| std::os::unix::fs::FileExt::write_all_at(&opened, b"data", n << 16).unwrap());
    for format in
        ["--format=gnu", "--sparse-version=0.0", "--sparse-version=0.1", "--sparse-version=1.0"]
    {
        let mut tar = Command::new("tar");
        tar.current_dir(&directory).args(format.starts_with("--sparse").then_some("--format=pax"));
        tool(tar.args([format, "-Scf", "layer.tar", LIBX]));
        let layer = std::fs::read(directory.path().join("layer.tar")).unwrap();
        assert!(layer.len() < 1 << 20, "{format} wrote no holes");
        with_layer(&layer).assert_code(0);
    }
}
