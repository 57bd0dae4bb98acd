//! Layouts, archives, indexes and directories.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{LIBX, Layout, base_tar, essence, libx, member, needing_libx};
use crate::support::{Compression, Format, Layer, Loadline, loadline, tool};

#[test]
fn every_kind_of_input_gives_the_same_findings() {
    let image =
        needing_libx().layer(Layer::new().file(LIBX, libx())).layer(Layer::new().whiteout(LIBX));
    let expected = essence(&image.check(&[]));
    assert_eq!(expected.len(), 1);
    for compression in [Compression::None, Compression::Gzip, Compression::Zstd] {
        for (format, prefix) in [
            (Format::OciLayout, "oci"),
            (Format::OciArchive, "oci-archive"),
            (Format::DockerArchive, "docker-archive"),
            (Format::Directory, "rootfs"),
        ] {
            let stored = image.clone().compression(compression).write(format);
            assert_eq!(essence(&stored.check(&[])), expected, "{format:?}");
            assert_eq!(
                essence(
                    &loadline(&[
                        "check",
                        &format!("{prefix}:{}", stored.arg()),
                        "--format",
                        "json"
                    ])
                    .report()
                ),
                expected
            );
            if stored.path().is_file() {
                let whole = compression.compress(&fs::read(stored.path()).unwrap());
                fs::write(stored.path(), &whole).unwrap();
                assert_eq!(essence(&stored.check(&[])), expected, "{format:?} in {compression:?}");
                assert_eq!(
                    essence(
                        &Loadline::new(&["check", "-", "--format", "json"])
                            .stdin(whole)
                            .run()
                            .report()
                    ),
                    expected
                );
            }
        }
    }
}

#[test]
fn a_missing_cut_or_altered_layer_is_exit_2() {
    let top = member(LIBX, b'0', &[libx(), b"padding".to_vec()].concat());
    let layout = Layout::new();
    let (file, manifest) = (
        layout.file(&layout.blob("layer.v1.tar", &top)),
        layout.manifest("amd64", &[&base_tar(), &top]),
    );
    let layout = layout.index(&[manifest]);
    let check = || loadline(&["check", layout.arg()]);
    check().assert_code(0);
    let mut altered = top.clone();
    altered[512 + libx().len()] ^= 1;
    fs::write(&file, altered).unwrap();
    check().assert_code(2).assert_stderr("does not match its digest");
    fs::write(&file, &top[..1024]).unwrap();
    check().assert_code(2).assert_stderr("cut short");
    fs::remove_file(&file).unwrap();
    check().assert_code(2).assert_stderr("is missing");
}

#[test]
fn an_altered_or_cut_archive_is_exit_2_from_a_file_and_a_pipe() {
    let image = needing_libx()
        .layer(Layer::new().file(LIBX, libx()).file("/note", "genuine"))
        .compression(Compression::None);
    for format in [Format::OciArchive, Format::DockerArchive] {
        let stored = image.write(format);
        let whole = fs::read(stored.path()).unwrap();
        let mut altered = whole.clone();
        altered[memchr::memmem::find(&whole, b"genuine").unwrap()] = b'G';
        for (bytes, cause) in [
            (altered, "does not match its digest"),
            (whole[..whole.len() / 2].to_vec(), "cut short"),
        ] {
            fs::write(stored.path(), &bytes).unwrap();
            stored.run("check", &[]).assert_code(2).assert_stderr(cause);
            Loadline::new(&["check", "-"]).stdin(bytes).run().assert_code(2).assert_stderr(cause);
        }
    }
}

#[test]
fn a_nested_index_gives_the_platform_that_is_asked_for() {
    let layout = Layout::new();
    let for_platform = |architecture: &str, os: &str, layers: &[&[u8]]| {
        let mut manifest = layout.manifest(architecture, layers);
        manifest["platform"] = json!({ "os": os, "architecture": architecture });
        manifest
    };
    let not_pulled = for_platform("s390x", "linux", &[]);
    fs::remove_file(layout.file(&not_pulled)).unwrap();
    let (base, top) = (base_tar(), member(LIBX, b'0', &libx()));
    let manifests = [
        for_platform("unknown", "unknown", &[b"{}"]),
        for_platform("arm64", "linux", &[&base]),
        for_platform("amd64", "linux", &[&base, &top]),
        not_pulled,
    ];
    let inner = layout
        .blob("index.v1+json", json!({ "schemaVersion": 2, "manifests": manifests }).to_string());
    let layout = layout.index(&[inner]);
    let check = |platform| loadline(&["check", layout.arg(), "--platform", platform]);
    loadline(&["check", layout.arg()]).assert_code(1).assert_stdout("of 2 platforms");
    check("linux/amd64").assert_code(0);
    check("linux/arm64").assert_code(1).assert_stdout("is built for amd64");
    check("linux/s390x").assert_code(2).assert_stderr("is missing");
    check("linux/riscv64").assert_code(2).assert_stderr("linux/arm64, linux/amd64 and linux/s390x");
}

#[test]
fn a_layout_with_several_images_needs_a_tag() {
    let layout = Layout::new();
    let tagged = |tag: &str, layers: &[&[u8]]| {
        let mut manifest = layout.manifest("amd64", layers);
        manifest["annotations"] = json!({ "org.opencontainers.image.ref.name": tag });
        manifest
    };
    let manifests = [
        tagged("bad", &[&base_tar()]),
        tagged("good", &[&base_tar(), &member(LIBX, b'0', &libx())]),
    ];
    let layout = layout.index(&manifests);
    let check = |suffix: &str| loadline(&["check", &format!("oci:{}{suffix}", layout.arg())]);
    assert_eq!([check(":good").code, check(":bad").code], [0, 1]);
    check("").assert_code(2).assert_stderr("bad and good");
    check(":other").assert_code(2).assert_stderr("no image named other");
}

#[test]
fn latest_is_only_preferred_within_one_repository() {
    let code = |other: &str| {
        let layout = Layout::new();
        let named = |name: &str, layers: &[&[u8]]| {
            let mut manifest = layout.manifest("amd64", layers);
            manifest["annotations"] = json!({
                "org.opencontainers.image.ref.name": name.split_once(':').unwrap().1,
                "io.containerd.image.name": name,
            });
            manifest
        };
        let whole = named("a:latest", &[&base_tar(), &member(LIBX, b'0', &libx())]);
        let manifests = [named(other, &[&base_tar()]), whole];
        loadline(&["check", layout.index(&manifests).arg()]).code
    };
    assert_eq!([code("a:1.0"), code("b:1.0")], [0, 2]);
}

#[test]
fn links_in_a_directory_stay_inside_it() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    fs::write(outside.path(), libx()).unwrap();
    for target in [
        outside.path().display().to_string(),
        format!("{}{}", "../".repeat(20), outside.path().display()),
    ] {
        let image = needing_libx().layer(Layer::new().symlink(LIBX, &target));
        image
            .write(Format::Directory)
            .check(&[])
            .assert_code(1)
            .only("unreachable-library")
            .assert_mentions("dangling");
    }
}

#[test]
fn what_is_no_image_is_named_as_such() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("image.sif");
    loadline(&["check", directory.path().to_str().unwrap()])
        .assert_code(2)
        .assert_stderr("neither an OCI layout nor a root");
    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (b"<html>404</html>".to_vec(), "not an image"),
        (Layer::new().file("/notes.txt", "text").tar(), "put rootfs: before its name"),
    ] {
        fs::write(&file, bytes).unwrap();
        loadline(&["check", file.to_str().unwrap()]).assert_code(2).assert_stderr(cause);
    }
}

#[test]
#[ignore = "needs Docker and skopeo"]
fn real_tools_archives_give_the_same_findings() {
    let (image, directory) = (needing_libx(), tempfile::tempdir().unwrap());
    let layout = image.write(Format::OciLayout);
    let [copied, saved] =
        ["skopeo.tar", "saved.tar"].map(|name| directory.path().join(name).display().to_string());
    let name = format!("localhost/loadline-save-{}:1", std::process::id());
    tool(Command::new("skopeo").args([
        "copy",
        &format!("oci:{}", layout.arg()),
        &format!("docker-archive:{copied}:{name}"),
    ]));
    for arguments in [&["load", "-i", &copied][..], &["save", "-o", &saved, &name], &["rmi", &name]]
    {
        tool(Command::new("docker").args(arguments));
    }
    for archive in [copied, saved] {
        assert_eq!(
            essence(&loadline(&["check", &archive, "--format", "json"]).report()),
            essence(&layout.check(&[]))
        );
    }
}
