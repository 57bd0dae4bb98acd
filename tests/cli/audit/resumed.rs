//! An audit that is run again, or merged, keeps only what still holds.

use std::fs;

use serde_json::Value;

use super::{audit, put};
use crate::servers::{Registry, Response, Stored, fixed, shadowed};
use crate::support::*;

const IGNORE: &str = "[[ignore]]\nrule = 'missing-symbol'\nreason = 'a test'\n";

#[test]
fn a_file_is_known_by_its_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("a.tar");
    let with = |command: &str| {
        put(
            directory.path(),
            "a.tar",
            &fixed().compression(Compression::None).entrypoint(&[]).cmd(&[command]),
        );
        fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        (fs::metadata(&file).unwrap().len(), audit(&directory, &["a.tar", "--out", "out"]).code)
    };
    let (size, code) = with("/lib64/ld-linux-x86-64.so.2");
    assert_eq!((code, with("/lib64/ld-linux-x86-64.so.3")), (0, (size, 1)));

    // The same bytes again are not checked again, so the report stays as it is.
    let report =
        fs::read_dir(directory.path().join("out/reports")).unwrap().next().unwrap().unwrap().path();
    fs::write(&report, "kept").unwrap();
    assert_eq!(with("/lib64/ld-linux-x86-64.so.3").1, 1);
    assert_eq!(fs::read_to_string(report).unwrap(), "kept");
}

#[test]
fn a_piped_configuration_and_the_files_that_it_names_count() {
    let directory = tempfile::tempdir().unwrap();
    put(directory.path(), "a.tar", &shadowed());
    let piped = |config: &str| {
        let run = Loadline::new(&["audit", "a.tar", "--out", "out", "--config", "-"]);
        run.current_dir(&directory).stdin(config).run().code
    };
    assert_eq!([piped(IGNORE), piped("format = 1\n")], [0, 1]);

    put(directory.path(), "a.tar", &Image::with_kernels(12, "sm_80"));
    let with_row = |arch: u32| {
        let row = format!(
            "[[gpu]]\nnames = ['Z1']\narch = {arch}\nbrand = 'data-center'\nsource = 'a test'\n"
        );
        fs::write(directory.path().join("site.toml"), row).unwrap();
        piped("rule_files = ['site.toml']\n[[target]]\ngpus = ['Z1']\n")
    };
    assert_eq!([with_row(80), with_row(90)], [0, 1]);
}

#[test]
fn a_layer_that_is_lost_or_damaged_since_is_noticed() {
    let ((registry, stored), directory) =
        (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let layout = fixed().write(Format::OciLayout);
    let run = || {
        audit(
            &directory,
            &[&registry.reference("v1"), layout.arg(), "--out", "out", "--format", "json"],
        )
    };
    run().assert_code(0);
    let layer = stored.layers().remove(0);
    let file = layout.path().join("blobs/sha256").join(&layer["sha256:".len()..]);
    fs::write(&file, vec![0; fs::read(&file).unwrap().len()]).unwrap();
    registry.intercept(
        move |request, usual| {
            if request.target.contains(&layer) { Response::new(404) } else { usual() }
        },
    );
    assert_eq!(run().assert_code(2).json()["summary"]["unreadable"], 2);
    assert_eq!(fs::read_dir(directory.path().join("out/reports")).unwrap().count(), 0);
}

#[test]
fn a_share_whose_image_has_changed_is_not_merged() {
    let ((registry, _), directory) = (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    put(directory.path(), "a.tar", &fixed());
    let share = |share| {
        audit(&directory, &["a.tar", &registry.reference("v1"), "--shard", share, "--out", "out"])
            .code
    };
    let merge = || audit(&directory, &["--merge", "out"]);
    assert_eq!([share("0/2"), share("1/2")], [0, 0]);
    assert_eq!(merge().assert_code(0).stderr, "");

    put(directory.path(), "a.tar", &shadowed());
    merge().assert_code(2).assert_stderr("a.tar has changed since share 0/2");
    assert_eq!((share("0/2"), merge().code), (1, 1));
    registry.put("v1", &Stored::of(&shadowed()));
    merge().assert_code(2).assert_stderr("has changed since share 1/2");

    // A machine that only has the shares cannot tell.
    assert_eq!(share("1/2"), 1);
    fs::remove_file(directory.path().join("a.tar")).unwrap();
    merge().assert_code(1).assert_stderr("cannot be told from here whether a.tar changed");
}

#[test]
fn a_share_does_not_outlive_an_ignore() {
    let directory = tempfile::tempdir().unwrap();
    put(directory.path(), "a.tar", &shadowed());
    fs::write(directory.path().join("loadline.toml"), format!("{IGNORE}expires = 2999-01-01\n"))
        .unwrap();
    audit(&directory, &["a.tar", "--shard", "0/1", "--out", "out"]).assert_code(0);
    audit(&directory, &["--merge", "out"]).assert_code(0);

    let file = directory.path().join("out/share-0-of-1.json");
    let mut share: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(
        std::mem::replace(&mut share["shard"]["expires"], "2001-01-01".into()),
        "2999-01-01"
    );
    fs::write(&file, share.to_string()).unwrap();
    audit(&directory, &["--merge", "out"]).assert_code(2).assert_stderr("expired on 2001-01-01");
}

#[test]
fn a_second_run_spends_no_pull_of_a_registry() {
    let ((registry, _), directory) = (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let run = || audit(&directory, &[&registry.reference("v1"), "--out", "out"]).code;
    let pulls = || registry.server.take_log().iter().filter(|it| it.gets("/manifests/")).count();
    assert_eq!((run(), pulls(), run(), pulls()), (0, 1, 0, 0));
    registry.put("v1", &Stored::of(&shadowed()));
    assert_eq!(run(), 1);
}
