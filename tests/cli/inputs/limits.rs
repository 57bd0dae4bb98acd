//! Input past a limit of `docs/limits.md` is refused, and the message names the limit.

use serde_json::json;

use super::{LIBX, Layout, header, libx, member, needing_libx, pax, with_layer};
use crate::support::{Elf, Layer, loadline};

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
fn a_file_past_an_elf_limit_is_a_finding_and_the_rest_is_checked() {
    let mut entry = [0; 48];
    (entry[0], entry[4], entry[28]) = (2, 48, 90);
    let fat_binary = [
        &b"\x50\xed\x55\xba\x01\0\x10\0"[..],
        &(48 * 70_000u64).to_le_bytes(),
        &entry.repeat(70_000),
    ]
    .concat();
    let crowded = Elf::library("libk.so").section(".nv_fatbin", fat_binary);
    let report = needing_libx().layer(Layer::new().file("/opt/libk.so", crowded)).check(&[]);
    assert_eq!(report.errors()[0].subject, "libx.so.1");
    report.warnings()[0].assert_mentions("than the limit");
}

#[test]
fn a_stream_that_expands_without_end_is_refused() {
    let zeros = crate::support::Compression::Zstd.compress(&vec![0; 64 << 20]);
    with_layer(&zeros.repeat(200)).assert_code(2).assert_stderr("expands past the limit");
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
