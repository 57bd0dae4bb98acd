//! `--baseline` and `--base`.

use crate::support::{Elf, Format, Image, Layer, Loadline, Outcome, Report};

fn image(program: Elf) -> Image {
    Image::glibc().layer(Layer::new().executable("/app", program)).entrypoint(&["/app"])
}

fn lacking(libraries: &[&str]) -> Image {
    image(libraries.iter().fold(Elf::program(), |program, library| program.needs(library)))
}

fn against(baseline: impl ToString, image: &Image) -> Outcome {
    let image = image.write(Format::OciLayout);
    let arguments = ["check", image.arg(), "--format", "json", "--baseline", "-"];
    Loadline::new(&arguments).stdin(baseline.to_string()).run()
}

fn since(before: &Image, after: &Image) -> Report {
    against(before.check(&[]).json, after).report()
}

#[test]
fn a_known_finding_passes_after_a_rebuild() {
    let before = lacking(&["liba.so.1"]);
    let moved = Layer::new().executable("/opt/v2/app", Elf::program().needs("liba.so.1"));
    let rebuilt =
        Image::glibc().layer(Layer::new().file("/x", "")).layer(moved).entrypoint(&["/opt/v2/app"]);
    let report = since(&before, &rebuilt);
    assert_eq!(
        report.assert_quiet().json["comparison"]["known"][0]["fingerprint"],
        before.check(&[]).errors()[0].json["fingerprint"]
    );
    // That report serves as the next baseline.
    against(&report.json, &rebuilt).assert_code(0);
}

#[test]
fn what_broke_and_what_was_mended_are_told_apart() {
    let before = lacking(&["liba.so.1", "libb.so.1"]).write(Format::OciArchive);
    let after = lacking(&["libb.so.1", "libc2.so.1"]);
    let report = after.check(&["--base", before.arg()]);
    assert_eq!(report.assert_code(1).only("missing-library").subject, "libc2.so.1");
    after
        .run("check", &["--base", before.arg()])
        .assert_stdout("1 new error")
        .assert_stdout("1 finding known, 1 mended")
        .assert_stdout("mended     error[missing-library]: liba.so.1");
}

#[test]
fn a_new_subject_in_a_known_group_is_new() {
    let one = Elf::program().calls("one").bind_now();
    let (one, both) = (image(one.clone()), image(one.calls("two")));
    since(&one, &both)
        .assert_code(1)
        .only("missing-symbol")
        .assert_mentions("two; the rest was known");
    since(&both, &one).assert_quiet();
}

#[test]
fn a_severity_that_rose_is_new() {
    let image = lacking(&["liba.so.1"]);
    let mut baseline = image.check(&[]).json;
    baseline["findings"][0]["severity"] = "note".into();
    against(baseline, &image).assert_code(1).assert_stdout("it was only a note");
}

#[test]
fn one_more_broken_program_is_new() {
    let before = lacking(&["liba.so.1"]);
    let tool = Layer::new().executable("/usr/local/bin/tool", Elf::program().needs("liba.so.1"));
    let report = since(&before, &before.clone().layer(tool));
    report.only("missing-library").assert_mentions("also breaks /usr/local/bin/tool");
}

#[test]
fn lost_gpus_and_drivers_are_named() {
    let before = Image::with_kernels(11, "sm_70 sm_80").write(Format::OciLayout);
    Image::with_kernels(12, "sm_80 sm_90")
        .run("check", &["--base", before.arg()])
        .assert_code(0)
        .assert_stdout("lost       no longer runs on Volta (sm_70)")
        .assert_stdout("gained     now runs on Hopper (sm_90)")
        .assert_stdout("lost       drivers before 525");
}

#[test]
fn a_finding_for_one_gpu_does_not_excuse_another() {
    let image = Image::with_kernels(12, "sm_80").write(Format::OciLayout);
    let baseline = image.check(&["--gpu", "h100"]).json.to_string();
    for (gpu, code) in [("h100", 0), ("v100", 1)] {
        let arguments = ["check", image.arg(), "--gpu", gpu, "--baseline", "-"];
        Loadline::new(&arguments).stdin(&*baseline).run().assert_code(code);
    }
}

#[test]
fn the_least_of_reports_opens() {
    let least = r#"{"schema_version": 1, "later": true, "findings":
        [{"rule": "missing-library", "severity": "error", "subject": "liba.so.1"}]}"#;
    against(format!("\u{feff}{least}"), &lacking(&["liba.so.1"])).assert_code(0);
}

#[test]
fn what_is_no_baseline_is_refused() {
    let refused = |text| against(text, &Image::glibc());
    refused("").assert_code(2).assert_stderr("not a report");
    refused(r#"{"schema_version": 1}"#).assert_code(2).assert_stderr("not a report");
    refused(r#"{"schema_version": 9}"#).assert_code(2).assert_stderr("newer");
    Loadline::new(&["check", "-", "--base", "-"]).run().assert_code(2).assert_stderr("not both");
}

#[test]
fn a_known_fault_that_moves_to_another_program_is_new() {
    let with = |broken: &str, sound: &str| {
        let programs = Layer::new()
            .executable(broken, Elf::program().needs("liba.so.1"))
            .executable(sound, Elf::program());
        Image::glibc().layer(programs).entrypoint(&["/usr/bin/app"])
    };
    let before = with("/usr/bin/tool", "/usr/bin/app");
    since(&before, &with("/usr/bin/app", "/usr/bin/tool")).assert_code(1);
}
