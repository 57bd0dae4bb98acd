//! What a check must not disclose or destroy.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Mutex, mpsc};

use crate::servers::{Registry, fixed};
use crate::support::*;

const FORMATS: [&str; 8] =
    ["text", "json", "sarif", "junit", "markdown", "github", "gitlab", "html"];
const INSTALL: &str = "pip install -i https://ci:hush@pypi.example/simple app";

fn broken() -> Image {
    let step = format!("RUN |1 VERSION=hush /bin/sh -c {INSTALL} # buildkit");
    let layer = Layer::new().executable(APP, Elf::program().needs("libgone.so.1"));
    Image::glibc().layer(layer.created_by(&step))
}

#[track_caller]
fn assert_tells_nothing(image: &Image) {
    let stored = image.write(Format::OciLayout);
    let checks = FORMATS.map(|format| stored.run("check", &["--verbose", "--format", format]));
    let others = [
        stored.run("inspect", &[]),
        stored.run("inspect", &["--format", "json"]),
        stored.run("why", &["libgone.so.1", "--format", "json"]),
        stored.run("audit", &["--format", "json"]),
    ];
    for outcome in checks.iter().chain(&others) {
        assert!(outcome.code < 2 && !outcome.to_string().contains("hush"), "{outcome}");
    }
}

#[test]
fn no_report_has_a_login_a_build_argument_or_a_secret_option() {
    assert_tells_nothing(&broken().cmd(&[
        APP,
        "--api-key",
        "hush hush",
        "--db",
        "postgres://a:hush@db/x",
    ]));
    // The whole line is taken for the program's name, and so becomes the subject.
    assert_tells_nothing(&broken().cmd(&["serve --password hush"]));
    let script = "#!/bin/sh\nexec \"serve --db $DATABASE_URL\"\n";
    let image = broken().executable("/bin/sh", Elf::program()).executable("/start.sh", script);
    assert_tells_nothing(&image.env("DATABASE_URL", "mysql://a:hush@db/x").cmd(&["/start.sh"]));
}

#[test]
fn a_step_without_its_secrets_still_finds_its_line() {
    let dockerfile = text_file(&format!("FROM a\nARG VERSION\nRUN {INSTALL}\n"));
    let arguments = ["--format", "github", "--dockerfile", dockerfile.to_str().unwrap()];
    broken()
        .cmd(&[APP])
        .run("check", &arguments)
        .assert_stdout("line=3,")
        .assert_stdout("https://***@pypi");
}

#[test]
fn a_finding_with_a_secret_keeps_its_fingerprint_and_its_place_in_an_old_baseline() {
    const SUBJECT: &str = "serve --password hush";
    let image = Image::glibc().cmd(&[SUBJECT]);
    let report = image.check(&[]);
    let expected =
        &digest(format!("broken-entrypoint\0{SUBJECT}\0").as_bytes())["sha256:".len()..][..32];
    report
        .error("broken-entrypoint", "serve --password ***")
        .assert_field("/fingerprint", expected);

    let old = text_file(&report.json.to_string().replace("***", "hush"));
    let against_old = ["--baseline", old.to_str().unwrap()];
    image.check(&against_old).assert_empty();
    let mended = fixed().check(&against_old).json.to_string();
    assert!(mended.contains("serve --password ***") && !mended.contains("hush"), "{mended}");
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn the_cache_is_private_unless_a_site_has_made_it() {
    let (image, directory) = (fixed().write(Format::OciLayout), tempfile::tempdir().unwrap());
    let open = |path: &Path| {
        fs::create_dir(path).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o775)).unwrap();
    };
    let [new, shared, usual] =
        ["new/cache", "shared", "loadline"].map(|it| directory.path().join(it));
    open(&shared);
    open(&usual);
    for cache in [&new, &shared] {
        image.check(&["--cache-dir", cache.to_str().unwrap()]).assert_code(0);
    }
    Loadline::new(&["check", image.arg()])
        .env("XDG_CACHE_HOME", directory.path())
        .run()
        .assert_code(0);
    assert_eq!([&new, &shared, &usual].map(|it| mode(it)), [0o700, 0o775, 0o700]);

    let entry =
        |cache: &Path| fs::read_dir(cache.join("layers")).unwrap().next().unwrap().unwrap().path();
    let plain = directory.path().join("plain");
    fs::write(&plain, "").unwrap();
    assert_eq!((mode(&entry(&new)), mode(&entry(&shared))), (0o600, mode(&plain) & 0o664));
}

#[test]
fn an_audit_has_no_temporary_file_that_a_signal_could_leave() {
    let ((registry, _), scratch) = (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let (path, (sender, counts)) = (scratch.path().to_owned(), mpsc::channel());
    let sender = Mutex::new(sender);
    registry.intercept(move |_, usual| {
        sender.lock().unwrap().send(fs::read_dir(&path).unwrap().count()).unwrap();
        usual()
    });
    let first = fixed().write(Format::OciLayout);
    let arguments = ["audit", "--no-cache", "--jobs", "1", first.arg(), &registry.reference("v1")];
    Loadline::new(&arguments).env("TMPDIR", scratch.path()).run().assert_code(0);
    assert_eq!(counts.try_iter().max(), Some(0));
}

#[test]
fn no_output_overwrites_an_input() {
    let (archive, layout) = (fixed().write(Format::OciArchive), fixed().write(Format::OciLayout));
    let baseline = text_file(&archive.check(&[]).json.to_string());
    let (config, link) = (text_file("format = 1\n"), archive.path().with_file_name("link"));
    fs::hard_link(archive.path(), &link).unwrap();
    let index = layout.path().join("index.json");
    let [baseline, config, link, index] =
        [&*baseline, &config, &link, &index].map(|it| it.to_str().unwrap());
    let prefixed = format!("oci-archive:{}:latest", archive.arg());
    for (arguments, file) in [
        (vec![archive.arg()], archive.arg()),
        (vec![&prefixed], link),
        (vec![layout.arg()], index),
        (vec![layout.arg(), "--base", archive.arg()], archive.arg()),
        (vec![layout.arg(), "--baseline", baseline], baseline),
        (vec![layout.arg(), "--config", config], config),
    ] {
        let (before, output) = (fs::read(file).unwrap(), format!("json={file}"));
        let outcome = loadline(&[&["check", "-o", &output], &arguments[..]].concat());
        outcome.assert_code(2).assert_stderr("would overwrite");
        assert_eq!(fs::read(file).unwrap(), before);
    }
    let notes = format!("{}/notes.txt", layout.arg());
    fs::write(&notes, "mine").unwrap();
    let outcome = layout.run("check", &["-o", &format!("json={notes}")]);
    outcome.assert_code(2).assert_stderr("would overwrite");
    let beside = format!("json={}/report.json", layout.arg());
    for output in [&format!("json={baseline}"), &beside, &beside] {
        layout.check(&["-o", output]).assert_code(0);
    }
}

#[test]
fn an_error_message_is_no_command_to_a_runner() {
    let image = Image::glibc().executable("/bin/sh", Elf::program());
    let image =
        image.executable("/##[warning]x", "#!/bin/sh\nf() { f; }\nf\n").cmd(&["/##[warning]x"]);
    let outcome = image.run("check", &["--format", "github"]);
    assert!(!outcome.assert_code(2).assert_stderr("warning]x").stderr.contains("##["), "{outcome}");
}
