//! `loadline.toml`, severities and ignores.

use std::fs;

use crate::servers::{Gate, Registry, Stored, shadowed};
use crate::support::{Elf, Format, Image, Layer, Loadline, Outcome};

/// `/app` and `/usr/local/bin/tool` lack one library.
fn broken() -> Image {
    let program = Elf::program().needs("libgone.so.1");
    let layer =
        Layer::new().executable("/app", &program).executable("/usr/local/bin/tool", &program);
    Image::glibc().layer(layer).entrypoint(&["/app"])
}

/// Checks in a directory that has these files.
fn check_with(image: &Image, files: &[(&str, &[u8])], arguments: &[&str]) -> Outcome {
    let (directory, image) = (tempfile::tempdir().unwrap(), image.write(Format::OciLayout));
    for (name, bytes) in files {
        let file = directory.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
    let arguments = [&["check", image.arg(), "--format", "json"], arguments].concat();
    Loadline::new(&arguments).current_dir(&directory).run()
}

fn check(image: &Image, config: &str, arguments: &[&str]) -> Outcome {
    check_with(image, &[("loadline.toml", config.as_bytes())], arguments)
}

fn ignore(keys: &str) -> String {
    format!("[[ignore]]\n{keys}\nreason = 'mounted'\n")
}

#[test]
fn flags_win_over_the_file() {
    let config = "[env]\nLD_LIBRARY_PATH = '/opt/new'";
    check(&shadowed(), config, &[]).assert_code(0);
    check(&shadowed(), config, &["--env", "LD_LIBRARY_PATH=/opt/old"]).assert_code(1);
    check(&shadowed(), config, &["--no-config"]).assert_code(1);
    check(&broken(), "fail_on = 'never'", &[]).assert_code(0);
    check(&broken(), "fail_on = 'never'", &["--fail-on", "error"]).assert_code(1);

    let config = format!("{config}\n[expect]\n'libcudart.so.11.0' = '/opt/old'");
    check(&shadowed(), &config, &[]).report().only("unexpected-copy");
    check(&shadowed(), &config, &["--expect", "libcudart.so.11.0=/opt/new"]).assert_code(0);
}

#[test]
fn entries_and_mounts_are_read() {
    check(&Image::glibc(), "entries = ['/absent']", &[]).report().only("broken-entrypoint");
    let image = broken().env("LD_LIBRARY_PATH", "/site/lib");
    check(&image, "", &[]).assert_code(1);
    check(&image, "mounts = ['/site']", &[]).assert_code(0);
    check(&image, "", &["--mount", "/site"]).assert_code(0);
}

#[test]
fn targets_use_the_files_own_rows_and_paths() {
    let config = "[[target]]\nname = 'new'\ngpus = ['Z900']\ndriver = 580\nruntime = 'podman'\n\
                  [[target]]\nhost = 'node.toml'\n\
                  [[rules.gpu]]\nnames = ['Z900']\narch = 90\nbrand = 'data-center'\nsource = 'us'";
    let files: [(_, &[u8]); 2] =
        [("ci/policy.toml", config.as_bytes()), ("ci/node.toml", b"format = 1\ndriver = '535.54'")];
    let run = |flags: &[&str]| {
        check_with(&Image::glibc(), &files, &[&["--config", "ci/policy.toml"], flags].concat())
    };
    run(&[]).assert_stdout("new: Z900 (sm_90), driver 580").assert_stdout("driver 535.54");
    run(&["--driver", "550"]).assert_stdout("new: Z900 (sm_90), driver 550");
}

#[test]
fn a_rule_can_be_regraded() {
    let report = check(&broken(), "[severity]\nmissing-library = 'warning'", &[]).report();
    report.assert_code(0).only("missing-library").assert_severity("warning");
}

#[test]
fn an_ignore_hides_what_it_names_and_nothing_else() {
    for (keys, status) in [
        ("rule = 'missing-library'", "used"),
        ("subject = 'libgone.so.*'", "used"),
        ("path = '/{app,usr/local}'", "used"),
        ("rule = 'missing-library'\nexpires = 2999-01-01", "used"),
        ("rule = 'missing-library'\nexpires = '2020-01-01'", "expired"),
        ("rule = 'missing-symbol'\nsubject = 'libgone.so.1'", "unused"),
        ("package = 'numpy'", "unused"),
        ("path = '/usr/local/**'", "partial"),
    ] {
        let report = check(&broken(), &ignore(keys), &[]).report();
        assert_eq!(report.json["ignores"][0]["status"], status, "{keys}");
        assert_eq!(report.json["ignored"][0]["reason"] == "mounted", status == "used", "{keys}");
        report.assert_code(i32::from(status != "used"));
    }
    let both = ignore("path = '/app'") + &ignore("path = 'bin/tool'");
    check(&broken(), &both, &[]).assert_code(0);
}

#[test]
fn an_ignore_matches_the_package_that_owns_the_file() {
    let status = "Package: viewer\nStatus: install ok installed\nVersion: 1.0\n";
    let layer = Layer::new()
        .executable("/usr/bin/view", Elf::program().needs("libgone.so.1"))
        .file("/var/lib/dpkg/status", status)
        .file("/var/lib/dpkg/info/viewer.list", "/usr/bin/view\n");
    let image = Image::glibc().layer(layer).entrypoint(&["/usr/bin/view"]);
    image.check(&["--ignore", "package=viewer"]).assert_quiet();
    image.check(&["--ignore", "package=other"]).assert_code(1);
}

#[test]
fn one_subject_does_not_excuse_its_group() {
    let app = Elf::program().calls("one").calls("two").bind_now();
    let image = Image::glibc().layer(Layer::new().executable("/app", app)).entrypoint(&["/app"]);
    image.check(&["--ignore", "subject=one"]).only("missing-symbol").assert_mentions("not for two");
    image.check(&["--ignore", "subject=one", "--ignore", "missing-symbol:two"]).assert_quiet();
}

#[test]
fn the_flag_ignores_for_one_run() {
    for what in ["missing-library", "libgone.so.1", "rule=missing-library,path=/{app,usr}"] {
        broken().check(&["--ignore", what]).assert_quiet();
    }
    broken().run("check", &["--ignore", "jit-only"]).assert_stdout("(--ignore) matches nothing");
    broken()
        .run("check", &["--ignore", "missing-libary"])
        .assert_code(2)
        .assert_stderr("missing-library");
    broken().run("check", &["--ignore", "pth=x"]).assert_code(2).assert_stderr("`pth=x`");
}

#[test]
fn a_mistake_gets_its_place_and_a_suggestion() {
    for (config, place, hint) in [
        ("\nfail-on = 'never'", "line 2, column 1", "did you mean `fail_on`?"),
        ("fail_on = 'warn'", "line 1, column 11", "did you mean `warning`?"),
        ("fail_on = never", "line 1, column 11", "in quotes"),
        ("fail_on = “never”", "line 1, column 11", "straight quotes"),
        ("entries = '/app'", "line 1, column 11", "in brackets"),
        ("mounts = ['data']", "line 1, column 11", "`/data`"),
        ("[severity]\nmising-symbol = 'note'", "line 2, column 1", "`missing-symbol`"),
        ("[severity]\njit-only = 'off'", "line 2, column 12", "[[ignore]]"),
        ("[expect]\nlibz.so = '/lib'", "line 2, column 1", "needs quotes"),
        ("[[target]]\ngpus = ['a100', 'h1000']", "line 2, column 17", "did you mean"),
        ("[[target]]\ndriver = 550.10", "line 2, column 10", "in quotes"),
        ("[[target]]\nruntime = 'dokcer'", "line 2, column 11", "`docker`"),
        ("[[target]]\nhost = 'absent.toml'", "line 2, column 8", "absent.toml"),
        ("[ignore]\nrule = 'jit-only'", "line 1, column 1", "double brackets"),
        ("[[ignore]]\nrule = 'jit-only'", "line 1, column 1", "reason = "),
        ("[[ignore]]\nreason = 'all'", "line 1, column 1", "every finding"),
        (&ignore("path = '/a'\nexpires = '01/02/2030'"), "line 3, column 11", "year-month-day"),
        ("later_key = 1\nformat = 2", "line 2, column 10", "newer"),
    ] {
        let outcome = check(&Image::glibc(), config, &[]);
        outcome
            .assert_code(2)
            .assert_stderr("loadline.toml")
            .assert_stderr(place)
            .assert_stderr(hint);
    }
}

#[test]
fn it_does_not_matter_how_an_editor_saves_the_files() {
    let config =
        format!("# Zoë\n[[target]]\nhost = 'node.toml'\n{}", ignore("path = '/{app,usr}'"));
    let host = "format = 1\ndriver = '535.54'\n";
    let saves: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    let results = saves.map(|save| {
        let files = [("loadline.toml", &save(&config)[..]), ("node.toml", &save(host)[..])];
        let json = check_with(&broken(), &files, &[]).assert_code(0).json();
        (json["ignores"].clone(), json["assumptions"].clone())
    });
    assert!(results.iter().all(|result| *result == results[0]), "{results:#?}");
}

#[test]
fn a_file_whose_letters_were_replaced_is_named() {
    let config = format!("{}# Zoë\n", ignore("path = '/{app,usr}'"));
    let latin_1: Vec<u8> = config.chars().map(|c| c as u8).collect();
    check_with(&broken(), &[("loadline.toml", &latin_1)], &[])
        .assert_code(0)
        .assert_stderr("loadline.toml has bytes that are not UTF-8");
    assert_eq!(check(&broken(), &config, &[]).stderr, "");
}

#[test]
fn the_gate_reads_the_same_file() {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, ignore("rule = 'missing-symbol'")).unwrap();
    let (registry, stored) = (Registry::start(), Stored::of(&shadowed()));
    registry.put_blobs(&stored);
    let arguments = ["--config", config.path().to_str().unwrap()];
    let gate = Gate::start(&format!("http://{}", registry.host()), &arguments);
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
}
