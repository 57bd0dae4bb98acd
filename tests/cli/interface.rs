//! What other programs rely on: exit codes, streams, flags and the shape of the JSON.

use serde_json::json;

use crate::support::{Elf, Format, Image, Layer, Loadline, loadline};

const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/demo.tar.gz");

fn off_path() -> Image {
    let layer = Layer::new()
        .executable("/app", Elf::program().needs("libx.so.1"))
        .file("/opt/libx.so.1", Elf::library("libx.so.1"));
    Image::glibc().layer(layer.created_by("COPY app /")).entrypoint(&["/app"])
}

#[test]
fn the_demo_shows_what_the_readme_says() {
    let outcome = loadline(&["check", DEMO]);
    outcome
        .assert_code(1)
        .assert_stdout("error[missing-library]: libnvrtc.so.11.2 cannot be found");
    assert!(include_str!("../../README.md").contains(&outcome.stdout), "{outcome}");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_finding_has_the_promised_fields() {
    let report = off_path().check(&[]);
    let finding = &report.only("unreachable-library").json;
    assert_eq!(report.json["schema_version"], 1);
    assert_eq!(report.json["image"]["kind"], "oci-layout");
    assert_eq!((&finding["severity"], &finding["subject"]), (&json!("error"), &json!("libx.so.1")));
    assert_eq!((&finding["files"], &finding["roots"]), (&json!(["/app"]), &json!(["/app"])));
    assert_eq!(finding["layer"], report.json["image"]["layers"][1]);
    assert_eq!(
        (&finding["layer"]["index"], &finding["layer"]["created_by"]),
        (&json!(1), &json!("COPY app /"))
    );
    assert_eq!(finding["fix"]["env"], json!({ "LD_LIBRARY_PATH": "/opt" }));
}

#[test]
fn fail_on_sets_the_threshold() {
    let preloading = Image::glibc().env("LD_PRELOAD", "libgone.so").cmd(&["/bin/sh"]);
    for (image, codes) in [(off_path(), [1, 1, 0]), (preloading, [0, 1, 0])] {
        let image = image.write(Format::OciLayout);
        assert_eq!(
            ["error", "warning", "never"].map(|level| image.check(&["--fail-on", level]).code),
            codes
        );
    }
}

#[test]
fn env_works_as_in_docker_run() {
    let image = off_path().write(Format::OciLayout);
    image.check(&["--env", "LD_LIBRARY_PATH=/opt"]).assert_quiet();
    let passed_on = Loadline::new(&["check", image.arg(), "--env", "LD_LIBRARY_PATH"]);
    passed_on.env("LD_LIBRARY_PATH", "/opt").run().assert_code(0);
    // A name that has no value here is unset there.
    off_path().env("LD_LIBRARY_PATH", "/opt").check(&["--env", "LD_LIBRARY_PATH"]).assert_code(1);
}

#[test]
fn what_cannot_be_checked_exits_2_and_prints_no_report() {
    for arguments in [
        &["check", "/no/such/image"][..],
        &["check", DEMO, "--format", "yaml"],
        &["check", DEMO, "--gpu", "rtx 9090"],
    ] {
        let outcome = loadline(arguments);
        outcome.assert_code(2).assert_stderr("error");
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let run = |variables: &[&str]| {
        variables
            .iter()
            .fold(Loadline::new(&["check", DEMO]), |run, name| run.env(name, "1"))
            .run()
            .stdout
    };
    assert!(run(&["CLICOLOR_FORCE"]).contains('\x1b'));
    assert!(!run(&[]).contains('\x1b') && !run(&["CLICOLOR_FORCE", "NO_COLOR"]).contains('\x1b'));
}

#[test]
fn the_number_of_threads_does_not_change_the_report() {
    let program = |n: u32| Elf::program().needs(&format!("libgone.so.{}", n % 3));
    let layer = (0..30)
        .fold(Layer::new(), |layer, n| layer.executable(&format!("/usr/bin/p{n}"), program(n)));
    let image = Image::glibc().layer(layer).write(Format::OciLayout);
    let run = |threads| {
        Loadline::new(&["check", image.arg(), "--format", "json"])
            .env("RAYON_NUM_THREADS", threads)
            .run()
    };
    assert_eq!(run("1").report().errors().len(), 3);
    assert_eq!(run("1").stdout, run("16").stdout);
}

#[test]
fn entry_raises_a_program_or_a_plug_in_to_an_error() {
    let layer = Layer::new()
        .executable("/opt/tool", Elf::program().needs("liba.so"))
        .file("/opt/plugin.so", Elf::module().needs("libb.so"));
    let image = Image::glibc().layer(layer).write(Format::OciLayout);
    image.check(&[]).assert_code(0);
    for (entry, subject) in [("/opt/tool", "liba.so"), ("/opt/plugin.so", "libb.so")] {
        assert_eq!(image.check(&["--entry", entry]).errors()[0].subject, subject);
    }
}

#[test]
fn only_commands_that_may_add_a_library_soften_an_entry_scripts_verdict() {
    let code = |line: &str| {
        let script = format!("#!/bin/sh\nset -e\nlist[0]=x\n{line}\nexec /app\n");
        let layer =
            Layer::new().executable("/start", script).executable("/usr/bin/cp", Elf::program());
        off_path().layer(layer).entrypoint(&["/start"]).check(&[]).code
    };
    assert_eq!([code("cp /etc/a.conf /etc/b.conf"), code("cp /opt/libx.so.1 /lib")], [1, 0]);
}

#[test]
fn a_directory_named_like_test_data_excuses_nothing_on_path() {
    let layer = Layer::new().executable("/opt/examples/bin/tool", Elf::program().needs("liba.so"));
    let image = Image::glibc().layer(layer);
    image.check(&[]).assert_quiet();
    image.env("PATH", "/opt/examples/bin").check(&[]).assert_code(1);
}
