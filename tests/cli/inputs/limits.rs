//! Input past a limit of `docs/limits.md` is refused, and the message names the limit.

use serde_json::json;

use super::{LIBX, Layout, base_tar, header, libx, member, needing_libx, pax, with_layer};
use crate::support::{Elf, Format, Image, Layer, Loadline, loadline};

#[test]
fn names_and_headers_in_a_tar_are_bounded() {
    let sparse =
        [("GNU.sparse.size", "900000000000"), ("GNU.sparse.map", &format!("0,{}", libx().len()))];
    for (layer, cause) in [
        (header("././@LongLink", b'L', 600 << 20, ""), "more than the limit"),
        (
            [pax(&[("path", &"a".repeat(5000))]), member("x", b'0', b"")].concat(),
            "limit of 4096 bytes",
        ),
        (
            [pax(&[("path", &"a/".repeat(300))]), member("x", b'5', b"")].concat(),
            "limit of 256 directories",
        ),
        (pax(&[("a", "b")]).repeat(100), "extended headers in a row"),
        (
            [pax(&sparse), member(LIBX, b'0', &libx())].concat(),
            "sparse files expand past the limit",
        ),
        ([header("etc/passwd", b'0', 1 << 30, ""), vec![b'a'; 512]].concat(), "limit of 64 MiB"),
    ] {
        with_layer(&layer).assert_code(2).assert_stderr(cause);
    }
}

#[test]
fn links_cannot_deepen_the_tree_without_end() {
    let step = |n: usize| {
        [
            member(&format!("l{n}/{}x", "d/".repeat(40)), b'5', b""),
            header(&format!("l{}", n + 1), b'2', 0, &format!("l{n}/{}", "d/".repeat(40))),
        ]
        .concat()
    };
    with_layer(&(0..10).flat_map(step).collect::<Vec<_>>())
        .assert_code(2)
        .assert_stderr("limit of 256 directories");
}

#[test]
fn manifests_are_bounded_in_size_depth_and_number() {
    let index_of = |layout: &Layout, manifests| {
        layout.blob(
            "index.v1+json",
            json!({ "schemaVersion": 2, "manifests": manifests }).to_string(),
        )
    };
    let refuses = |top: &dyn Fn(&Layout) -> serde_json::Value, cause| {
        let layout = Layout::new();
        let top = top(&layout);
        loadline(&["check", layout.index(&[top]).arg()]).assert_code(2).assert_stderr(cause);
    };
    refuses(&|layout| layout.blob("manifest.v1+json", vec![b' '; 17 << 20]), "limit of 16 MiB");
    refuses(
        &|layout| {
            (0..20).fold(layout.manifest("amd64", &[]), |inner, _| index_of(layout, vec![inner]))
        },
        "nest deeper than the limit",
    );
    refuses(
        &|layout| {
            (0..6).fold(layout.manifest("amd64", &[]), |inner, _| index_of(layout, vec![inner; 30]))
        },
        "more manifests than the limit",
    );
    refuses(&|layout| layout.manifest("amd64", &[&b""[..]; 4097]), "limit of 4096");
}

#[test]
fn a_chain_of_links_ends_where_the_kernel_ends_it() {
    let with = |links: usize| {
        let chain = (1..links).fold(Layer::new().symlink(LIBX, "/l1"), |layer, n| {
            layer.symlink(&format!("/l{n}"), &format!("l{}", n + 1))
        });
        needing_libx().layer(chain.file(&format!("/l{links}"), libx())).check(&[]).code
    };
    assert_eq!([with(40), with(41)], [0, 1]);
}

#[test]
fn an_archive_is_bounded_in_members_and_documents() {
    let members: Vec<u8> = (0..65_537).flat_map(|n| header(&n.to_string(), b'2', 0, "x")).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &members).unwrap();
    let name = format!("docker-archive:{}", file.path().display());
    loadline(&["check", &name]).assert_code(2).assert_stderr("more members than the limit");
    let piped = |archive: Vec<u8>| Loadline::new(&["check", "-"]).stdin(archive).run();
    piped(members).assert_code(2).assert_stderr("more members than the limit");
    let document = member("a.json", b'0', &vec![b'['; 16 << 20]);
    piped(document.repeat(17)).assert_code(2).assert_stderr("manifests exceed the limit");
}

#[test]
fn all_layers_together_are_bounded_in_entries() {
    let crowded = header("d", b'5', 0, "").repeat(20_000);
    let (layout, base) = (Layout::new(), base_tar());
    let layers: Vec<&[u8]> = [&base[..]].into_iter().chain([&crowded[..]; 200]).collect();
    let manifest = layout.manifest("amd64", &layers);
    loadline(&["check", layout.index(&[manifest]).arg()])
        .assert_code(2)
        .assert_stderr("more than the limit of 4000000");
}

#[test]
fn decoder_windows_are_bounded() {
    let sealed = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        [bytes, &crc.sum().to_le_bytes()].concat()
    };
    // Each header asks for a window of 4 GiB.
    let xz = [&b"\xfd7zXZ\0"[..], &sealed(b"\0\x01"), &sealed(b"\x02\0\x21\x01\x28\0\0\0")];
    with_layer(&xz.concat()).assert_code(2).assert_stderr("xz window is larger than the limit");
    with_layer(b"\x28\xb5\x2f\xfd\0\xb0\x01\0\0")
        .assert_code(2)
        .assert_stderr("zstd window is larger than the limit");
}

const CROWDED: &str = "/opt/libk.so";

#[track_caller]
fn assert_damaged_and_the_rest_checked(report: &crate::support::Report, cause: &str) {
    assert_eq!(report.errors()[0].subject, "libx.so.1");
    report.warnings()[0].assert_subject(CROWDED).assert_mentions(cause);
}

#[test]
fn fat_binaries_are_bounded_in_number_and_entries() {
    let fat_binary = |entries: usize| {
        let mut entry = [0; 48];
        (entry[0], entry[4], entry[28]) = (1, 48, 90);
        let len = (48 * entries as u64).to_le_bytes();
        [&b"\x50\xed\x55\xba\x01\0\x10\0"[..], &len, &entry.repeat(entries)].concat()
    };
    for section in [fat_binary(65_537), fat_binary(1).repeat(1_000_001)] {
        let crowded = Elf::library("libk.so").section(".nv_fatbin", section);
        let report = needing_libx().layer(Layer::new().file(CROWDED, crowded)).check(&[]);
        assert_damaged_and_the_rest_checked(&report, "than the limit");
    }
}

/// Where `bare_library` puts its `tables`.
const TABLES: u64 = 176;

/// One segment of `len` bytes at least, which holds `tables` and then the dynamic entries.
fn bare_library(tables: &[u8], dynamic: &[[u64; 2]], len: u64) -> Vec<u8> {
    let (dynamic_at, dynamic_len) = (TABLES + tables.len() as u64, 16 * dynamic.len() as u64);
    let segment = |kind: u64, at, len| [4 << 32 | kind, at, at, at, len, len, 8];
    let headers = [
        &[0x0001_0102_464c_457f, 0, 0x0001_003e_0003, 0, 64, 0, 0x0038_0040 << 32, 2][..],
        &segment(1, 0, len.max(dynamic_at + dynamic_len)),
        &segment(2, dynamic_at, dynamic_len),
    ];
    let bytes = |words: Vec<u64>| words.into_iter().flat_map(u64::to_le_bytes);
    bytes(headers.concat()).chain(tables.iter().copied()).chain(bytes(dynamic.concat())).collect()
}

#[test]
fn elf_tables_are_bounded() {
    use goblin::elf::dynamic::{DT_DEBUG, DT_STRSZ, DT_STRTAB, DT_SYMTAB, DT_VERNEED};
    const HUGE: u64 = 257 << 20;
    let linked_record = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 16, 0, 0, 0];
    let versions = [[DT_STRTAB, TABLES], [DT_SYMTAB, TABLES], [DT_VERNEED, TABLES]];
    for (tables, dynamic, len, cause) in [
        (vec![], vec![[DT_DEBUG, 0]; 32_769], 0, "limit of 32768 dynamic entries"),
        (linked_record.repeat(32_769), versions.to_vec(), 0, "version records than the limit"),
        (vec![], vec![[DT_STRTAB, TABLES], [DT_STRSZ, HUGE]], 2 * HUGE, "limit of 256 MiB"),
    ] {
        let library = bare_library(&tables, &dynamic, len);
        let len = len.max(library.len() as u64);
        let stored = needing_libx().file(CROWDED, library).write(Format::Directory);
        let file = std::fs::File::options().write(true).open(stored.path().join(&CROWDED[1..]));
        file.unwrap().set_len(len).unwrap();
        assert_damaged_and_the_rest_checked(&stored.check(&["--entry", "app"]), cause);
    }
}

/// A script that takes about `steps` steps.
fn busy(steps: usize) -> String {
    format!("f() {{ {}}}\n{}", "A=b; ".repeat(100), "f\n".repeat(steps / 100))
}

#[test]
fn an_entry_script_past_a_limit_is_refused() {
    let nested = format!("{}A=b{}\n", "if true; then ".repeat(501), "; fi".repeat(501));
    for (body, limit) in [
        (busy(1_010_000), "1000000 steps"),
        (nested, "500 levels of nesting"),
        ("f() { f; }; f\n".to_owned(), "2000 levels of calls"),
        (format!("A=x\n{}", "A=$A$A\n".repeat(23)), "4194304 bytes in one shell value"),
        (format!("#{}\n", " ".repeat(4 << 20)), "4194304 bytes of commands"),
        ("/bin/sh\n".repeat(20_001), "20000 commands"),
    ] {
        let image = Image::glibc().executable("/start", format!("#!/bin/sh\n{body}"));
        let refusal = format!("limit of {limit}");
        image.clone().cmd(&["/start"]).run("check", &[]).assert_code(2).assert_stderr(&refusal);
        image.env("PATH", "/").check(&[]).assert_code(0);
    }
}

#[test]
fn an_endless_loop_is_no_limit() {
    let script = "#!/bin/sh\nn=0\nwhile true; do n=$((n + 1)); log=$log.; /bin/sh; done\n";
    Image::glibc().app(script).check(&[]).assert_empty();
}

#[test]
fn scripts_on_path_share_a_number_of_steps() {
    let after = |scripts: usize| {
        let image = (0..scripts).fold(Image::glibc(), |image, n| {
            image.executable(&format!("/usr/bin/busy{n}"), format!("#!/bin/sh\n{}", busy(45_000)))
        });
        let image = image.executable("/opt/real", Elf::program().needs("libgone.so"));
        image.executable("/usr/bin/last", "#!/bin/sh\nexec /opt/real\n").check(&[]).errors().len()
    };
    assert_eq!([after(1), after(23)], [1, 0]);
}

#[test]
fn scripts_within_scripts_are_followed_to_a_depth() {
    let code = |scripts: usize| {
        let image = (1..=scripts).fold(Image::glibc(), |image, n| {
            image.executable(&format!("/s{n}"), format!("#!/bin/sh\nexec /s{}\n", n + 1))
        });
        image.entrypoint(&["/s1"]).run("check", &[]).code
    };
    assert_eq!([code(127), code(128)], [1, 2]);
}

#[test]
fn a_stream_that_expands_without_end_is_refused() {
    let zeros = crate::support::Compression::Zstd.compress(&vec![0; 64 << 20]);
    with_layer(&zeros.repeat(200)).assert_code(2).assert_stderr("limit of 8192 MiB plus");
    let empty_with_wide_window = b"\x28\xb5\x2f\xfd\0\xa8\x01\0\0";
    with_layer(&[empty_with_wide_window, &zeros.repeat(20)[..]].concat())
        .assert_code(2)
        .assert_stderr("limit of 512 MiB plus");
    with_layer(&[&zeros[..], empty_with_wide_window].concat())
        .assert_code(2)
        .assert_stderr("window is larger than the limit of 512 MiB");
}

#[test]
#[ignore = "takes a minute without optimisation"]
fn the_loader_gives_up_on_endless_search_paths() {
    let program = (0..40).fold(Elf::program(), |program, n| program.needs(&format!("lib{n}.so")));
    let image = needing_libx().layer(Layer::new().executable("/usr/bin/app", program));
    let image = image.env("LD_LIBRARY_PATH", &"x:".repeat(60_000));
    let many = (0..5)
        .fold(Layer::new(), |layer, n| layer.hardlink(&format!("/usr/bin/app{n}"), "/usr/bin/app"));
    image.layer(many).run("check", &[]).assert_code(2).assert_stderr("more than the limit");
}
