//! SIF, OCI-SIF, bare squashfs and sandboxes.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{LIBX, Layout, essence, libx, needing_libx};
use crate::support::{Format, Image, Layer, Outcome, loadline, tool};

const PARTITION: u32 = 0x4004;

/// A SIF for amd64 with objects of the given type, extra field and data.
fn sif(objects: &[(u32, Vec<u8>, Vec<u8>)]) -> Vec<u8> {
    let mut file = vec![0; 4096 + 585 * objects.len()];
    file[32..48].copy_from_slice(b"SIF_MAGIC\x0001\x0002\0");
    file[88..104]
        .copy_from_slice([objects.len() as u64, 4096].map(u64::to_le_bytes).as_flattened());
    for (index, (kind, extra, data)) in objects.iter().enumerate() {
        let (at, place) = (4096 + 585 * index, [file.len() as u64, data.len() as u64]);
        file[at..at + 5].copy_from_slice(&[&kind.to_le_bytes()[..], &[1]].concat());
        file[at + 17..at + 33].copy_from_slice(place.map(u64::to_le_bytes).as_flattened());
        file[at + 201..][..extra.len()].copy_from_slice(extra);
        file.extend(data);
    }
    file
}

fn partition(file_system: u32, role: u32, data: Vec<u8>) -> (u32, Vec<u8>, Vec<u8>) {
    (PARTITION, [file_system, role].map(u32::to_le_bytes).concat(), data)
}

fn check(bytes: &[u8]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    loadline(&["check", file.path().to_str().unwrap(), "--format", "json"])
}

fn squash(directory: &Path, options: &[&str]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    tool(
        Command::new("mksquashfs")
            .args([directory, file.path()])
            .args(["-noappend", "-quiet"])
            .args(options),
    );
    fs::read(file).unwrap()
}

fn sandbox(environment: &str) -> Image {
    let layer = Layer::new()
        .file("/opt/x/libx.so.1", libx())
        .file("/.singularity.d/env/90-environment.sh", environment);
    needing_libx().tools("locate-x").layer(layer)
}

#[test]
fn the_environment_comes_from_the_scripts() {
    let check = |script| sandbox(script).write(Format::Directory).check(&[]);
    check("ROOT=/opt\nif [ -d $ROOT/x ]; then export LD_LIBRARY_PATH=\"$ROOT/x${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"; fi").assert_quiet();
    let report = check("export LD_LIBRARY_PATH=/opt/y");
    report
        .assert_code(1)
        .only("unreachable-library")
        .assert_mentions("%environment")
        .assert_mentions("/opt/y:/opt/x");
    let report = check("export LD_LIBRARY_PATH=`locate-x`");
    assert_eq!(report.assert_code(0).notes()[0].rule, "unknown-environment");
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let mut lzma = vec![0; 96];
    lzma[..4].copy_from_slice(b"hsqs");
    (lzma[14], lzma[20], lzma[28]) = (2, 2, 4);
    let whole = sif(&[partition(1, 2, lzma.clone())]);
    for (bytes, cause) in [
        (sif(&[partition(5, 2, vec![0; 99])]), "encrypted"),
        (sif(&[partition(2, 2, vec![0; 99])]), "ext3"),
        (sif(&[]), "no root file system"),
        (whole[..whole.len() - 9].to_vec(), "cut short"),
        (whole, "lzma"),
        (lzma, "lzma"),
    ] {
        check(&bytes).assert_code(2).assert_stderr(cause);
    }
}

#[test]
#[ignore = "needs mksquashfs"]
fn every_compressor_gives_the_findings_of_the_directory() {
    let filler: Vec<u8> = (0..400_000u32).map(|n| (n % 251) as u8).collect();
    let big = crate::support::Elf::library("libx.so.1")
        .needs("libgone.so.2")
        .defines("x")
        .section(".filler", filler);
    let many = (0..600)
        .fold(Layer::new(), |layer, n| layer.file(&format!("/usr/share/many/{n}"), n.to_string()));
    let root = needing_libx()
        .layer(many.file("/opt/real.so", big).hardlink(LIBX, "/opt/real.so"))
        .write(Format::Directory);
    let expected = essence(&root.check(&[]));
    assert!(expected[0].contains("libgone.so.2"), "{expected:?}");
    for options in [
        &["-comp", "gzip"][..],
        &["-comp", "zstd"],
        &["-comp", "xz", "-Xbcj", "x86"],
        &["-comp", "lz4"],
        &["-comp", "lzo"],
        &["-noI", "-noD", "-noF", "-b", "4096"],
        &["-always-use-fragments"],
    ] {
        let squashfs = squash(root.path(), options);
        assert_eq!(essence(&check(&squashfs).report()), expected, "{options:?}");
        assert_eq!(essence(&check(&sif(&[partition(1, 2, squashfs.clone())])).report()), expected);
        check(&squashfs[..squashfs.len() / 2]).assert_code(2).assert_stderr("cut short");
    }
}

#[test]
#[ignore = "needs mksquashfs and root"]
fn the_layers_of_an_oci_sif_merge_as_overlayfs_does() {
    let base = needing_libx().layer(Layer::new().file(LIBX, libx())).write(Format::Directory);
    let (deleting, hiding) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    [&deleting, &hiding]
        .into_iter()
        .for_each(|top| fs::create_dir_all(top.path().join(LIBX).parent().unwrap()).unwrap());
    tool(Command::new("mknod").arg(deleting.path().join(LIBX)).args(["c", "0", "0"]));
    rustix::fs::setxattr(
        hiding.path().join("lib"),
        "trusted.overlay.opaque",
        b"y",
        rustix::fs::XattrFlags::empty(),
    )
    .unwrap();
    let oci_sif = |directories: &[&Path]| {
        let layers: Vec<_> = directories.iter().map(|directory| squash(directory, &[])).collect();
        let layout = Layout::new();
        let manifest =
            layout.manifest("amd64", &layers.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let layout = layout.index(&[manifest]);
        let blob = |file: fs::DirEntry| {
            (
                0x400b,
                format!("sha256:{}", file.file_name().display()).into_bytes(),
                fs::read(file.path()).unwrap(),
            )
        };
        let mut objects: Vec<_> = fs::read_dir(layout.0.path().join("blobs/sha256"))
            .unwrap()
            .flatten()
            .map(blob)
            .collect();
        objects.push((0x400a, Vec::new(), fs::read(layout.0.path().join("index.json")).unwrap()));
        check(&sif(&objects)).report()
    };
    oci_sif(&[base.path()]).assert_quiet();
    for top in [deleting, hiding] {
        let report = oci_sif(&[base.path(), top.path()]);
        assert!(
            report
                .errors()
                .iter()
                .any(|error| error.subject == "libx.so.1" && error.json["layer"]["index"] == 1),
            "{report}"
        );
    }
}

#[test]
#[ignore = "needs Apptainer"]
fn a_sif_from_apptainer_gives_the_findings_of_its_source() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("image.sif").display().to_string();
    let image = needing_libx()
        .layer(Layer::new().file("/opt/x/libx.so.1", crate::support::Elf::library("libx.so.1")));
    let layout = image.env("LD_LIBRARY_PATH", "/opt/x").write(Format::OciLayout);
    let apptainer = |arguments: &[&str]| {
        tool(Command::new("apptainer").env("APPTAINER_CACHEDIR", directory.path()).args(arguments))
    };
    apptainer(&["build", &file, &format!("oci:{}", layout.arg())]);
    let report = || loadline(&["check", &file, "--format", "json"]).report();
    report().only("missing-symbol");
    assert_eq!(essence(&report()), essence(&layout.check(&[])));

    apptainer(&["overlay", "create", "--size", "64", &file]);
    assert_eq!(report().errors()[0].rule, "incomplete-image");
}

#[test]
#[ignore = "needs mksquashfs"]
fn a_compressed_sif_is_read_like_a_plain_one() {
    let root = sandbox("").write(Format::Directory);
    let plain = sif(&[partition(1, 2, squash(root.path(), &[]))]);
    let packed = check(&crate::support::Compression::Gzip.compress(&plain)).report();
    assert_eq!(packed.assert_code(1).findings, check(&plain).report().findings);
}

#[test]
fn enroots_files_give_the_environment_and_the_command() {
    let with = |environment: &str| {
        let files = Layer::new()
            .file("/opt/x/libx.so.1", libx())
            .file("/etc/environment", environment)
            .file("/etc/rc", "cd \"/usr/bin\" && unset OLDPWD || exit 1\nexec './app'\n");
        needing_libx().layer(files).write(Format::Directory).check(&[])
    };
    let report = with("PATH=/bin\n");
    report.error("unreachable-library", "libx.so.1").assert_field("/purpose", "entry");
    with("LD_LIBRARY_PATH=/opt/x\n").assert_empty();
}

#[test]
#[ignore = "needs mksquashfs"]
fn a_damaged_block_is_found_in_a_file_that_nothing_loads() {
    let numbers: String = (0..400_000).map(|number| format!("{number}\n")).collect();
    let layer = Layer::new().file(LIBX, libx()).file("/data/numbers.csv", numbers);
    let root = needing_libx().layer(layer).write(Format::Directory);
    let mut squashfs = squash(root.path(), &[]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    fs::write(&file, sif(&[partition(1, 2, squashfs.clone())])).unwrap();
    loadline(&["check", path]).assert_code(0);

    // The numbers fill nearly all of the file system.
    let middle = squashfs.len() / 2;
    squashfs[middle] ^= 0xff;
    fs::write(&file, sif(&[partition(1, 2, squashfs)])).unwrap();
    loadline(&["check", path]).assert_code(2).assert_stderr("numbers.csv");
}
