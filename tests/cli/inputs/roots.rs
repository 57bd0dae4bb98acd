//! Tars of a root file system, and skopeo's directories.

use std::fs;
use std::process::Command;

use super::needing_libx;
use crate::support::*;

#[test]
fn a_tar_of_a_root_is_read_from_a_file_or_a_pipe() {
    let root = needing_libx().write(Format::Directory);
    let mut tar = tar::Builder::new(Vec::new());
    tar.follow_symlinks(false);
    tar.append_dir_all(".", root.path()).unwrap();
    let tar = tar.into_inner().unwrap();
    for compression in [Compression::None, Compression::Gzip, Compression::Zstd] {
        let (file, bytes) = (text_file(""), compression.compress(&tar));
        fs::write(&file, &bytes).unwrap();
        for name in [file.to_str().unwrap(), "-"] {
            let check = Loadline::new(&["check", name, "--format", "json"]);
            let report = check.stdin(bytes.clone()).run().report();
            report.error("missing-library", "libx.so.1");
            assert_eq!(report.json["image"]["kind"], "root-archive");
        }
    }
}

#[test]
#[ignore = "needs skopeo"]
fn skopeos_directory_gives_the_findings_of_the_layout() {
    let (layout, copy) = (needing_libx().write(Format::OciLayout), tempfile::tempdir().unwrap());
    let target = format!("dir:{}", copy.path().display());
    tool(Command::new("skopeo").args(["copy", &format!("oci:{}:latest", layout.arg()), &target]));
    for name in [&target, &target[4..]] {
        let report = loadline(&["check", name, "--format", "json"]).report();
        assert_eq!(report.assert_code(1).findings, layout.check(&[]).findings);
    }
}
