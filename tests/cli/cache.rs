//! The cache saves work, and never changes an answer.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crate::servers::{Registry, Stored, check, fixed, noise, shadowed, sif};
use crate::support::{Format, Layer, Outcome, loadline};

fn cached(image: &str, cache: &Path, arguments: &[&str]) -> Outcome {
    check(image, &[&["--cache-dir", cache.to_str().unwrap()], arguments].concat()).run()
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("layers"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// Until then, a file is too new for its times to be trusted.
pub fn let_files_settle() {
    thread::sleep(Duration::from_millis(100));
}

/// Flips one bit in place, and puts the file's time back.
fn alter(path: &Path, find: impl Fn(&[u8]) -> usize) {
    let (mut bytes, modified) =
        (fs::read(path).unwrap(), fs::metadata(path).unwrap().modified().unwrap());
    let at = find(&bytes);
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
    File::open(path).unwrap().set_modified(modified).unwrap();
    let_files_settle();
}

#[test]
fn only_new_layers_are_downloaded() {
    let ((registry, stored), cache) =
        (Registry::holding(&shadowed()), tempfile::tempdir().unwrap());
    let run = |arguments| cached(&registry.reference("v1"), cache.path(), arguments);
    let first = run(&[]);
    assert_eq!(registry.downloads(&stored), stored.layers());
    assert_eq!(run(&[]).stdout, first.assert_code(1).stdout);
    assert_eq!(registry.downloads(&stored), [""; 0]);
    run(&["--no-cache"]).assert_code(1);
    assert_eq!(registry.downloads(&stored), stored.layers());

    let rebuilt = Stored::of(&shadowed().layer(Layer::new().whiteout("/opt/old")));
    registry.put("v1", &rebuilt);
    run(&[]).assert_code(0);
    assert_eq!(registry.downloads(&rebuilt), rebuilt.layers()[3..]);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let ((registry, stored), cache) =
        (Registry::holding(&shadowed()), tempfile::tempdir().unwrap());
    let run = || {
        (
            cached(&registry.reference("v1"), cache.path(), &[]).stdout,
            registry.downloads(&stored).len(),
        )
    };
    let (report, files) = (run().0, entries(cache.path()));
    fs::copy(&files[0], &files[1]).unwrap();
    alter(&files[0], |bytes| bytes.len() / 2);
    fs::write(&files[2], "").unwrap();
    assert_eq!(run(), (report.clone(), 3));
    assert_eq!(run(), (report, 0));
}

#[test]
fn a_known_digest_does_not_vouch_for_a_local_file() {
    let (layout, cache) = (fixed().write(Format::OciLayout), tempfile::tempdir().unwrap());
    let blob = layout.path().join("blobs").join(Stored::of(&fixed()).layers()[1].replace(':', "/"));
    let run = || cached(layout.arg(), cache.path(), &[]);
    let_files_settle();
    run().assert_code(0);
    run().assert_code(0);
    alter(&blob, |_| 4);
    run().assert_code(2).assert_stderr("does not match its digest");
    alter(&blob, |_| 4);
    run().assert_code(0);
    File::options().write(true).open(&blob).unwrap().set_len(100).unwrap();
    run().assert_code(2).assert_stderr("cut short");
    fs::remove_file(&blob).unwrap();
    run().assert_code(2).assert_stderr("missing");
}

#[test]
fn nor_for_a_member_of_an_archive() {
    let image = fixed().layer(Layer::new().file("/data", "a marker"));
    let (archive, cache) = (image.write(Format::DockerArchive), tempfile::tempdir().unwrap());
    let_files_settle();
    cached(archive.arg(), cache.path(), &[]).assert_code(0);
    alter(archive.path(), |bytes| memchr::memmem::find(bytes, b"a marker").unwrap());
    cached(archive.arg(), cache.path(), &[])
        .assert_code(2)
        .assert_stderr("does not match its digest");
}

#[test]
#[ignore = "needs Apptainer"]
fn a_sif_that_is_overwritten_is_read_anew() {
    let directory = tempfile::tempdir().unwrap();
    let (good, bad) =
        (sif(&fixed(), directory.path(), "a.sif"), sif(&shadowed(), directory.path(), "b.sif"));
    cached(&good, directory.path(), &[]).assert_code(0);
    assert_eq!(entries(directory.path()).len(), 1);
    fs::write(&good, fs::read(bad).unwrap()).unwrap();
    cached(&good, directory.path(), &[]).assert_code(1);
}

#[test]
fn a_directory_that_cannot_be_written_is_no_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let outcome = cached(fixed().write(Format::OciLayout).arg(), file.path(), &[]);
    assert_eq!(outcome.assert_code(0).stderr, "");
}

#[test]
fn many_processes_share_a_directory() {
    let ((registry, _), cache) = (Registry::holding(&shadowed()), tempfile::tempdir().unwrap());
    let run = || cached(&registry.reference("v1"), cache.path(), &[]).assert_code(1).stdout.clone();
    let reports =
        thread::scope(|scope| [(); 8].map(|()| scope.spawn(run)).map(|run| run.join().unwrap()));
    assert!(reports.iter().all(|report| *report == reports[0]));
    assert_eq!(entries(cache.path()).len(), 3);
}

#[test]
fn what_was_used_longest_ago_is_evicted() {
    let (registry, cache) = (Registry::start(), tempfile::tempdir().unwrap());
    let run = |version: usize| {
        let stored = Stored::of(&fixed().layer(Layer::new().file("/data", noise(version))));
        registry.put("v1", &stored);
        cached(&registry.reference("v1"), cache.path(), &["--cache-size", "22KiB"]).assert_code(0);
        let_files_settle();
        registry.downloads(&stored).len()
    };
    assert_eq!([1, 2, 3, 4, 4, 1].map(run), [4, 1, 1, 1, 0, 1]);
    assert!(entries(cache.path()).len() <= 5);
}

#[test]
fn clean_removes_the_caches_own_files_alone() {
    let ((registry, _), cache) = (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let command = |verb| loadline(&["cache", verb, "--cache-dir", cache.path().to_str().unwrap()]);
    command("info").assert_code(0).assert_stdout("0 entries");
    cached(&registry.reference("v1"), cache.path(), &[]).assert_code(0);
    let foreign = cache.path().join("layers/notes.txt");
    fs::write(&foreign, "").unwrap();
    command("info").assert_stdout("3 entries").assert_stdout(cache.path().to_str().unwrap());
    command("clean").assert_code(0).assert_stdout("3 entries");
    assert_eq!(entries(cache.path()), [foreign]);
}
