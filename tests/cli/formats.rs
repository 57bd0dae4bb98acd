//! The forms of a report.

mod browser;
mod hostile;
mod schemas;

use std::fs;

use quick_xml::events::Event;
use serde_json::Value;

use crate::servers::{MISSING_SYMBOL, fixed, shadowed};
use crate::support::{Elf, Format, Image, Layer, Loadline, loadline, text_file};

const FORMATS: [&str; 8] =
    ["text", "json", "sarif", "junit", "markdown", "github", "gitlab", "html"];

/// The names of the elements of well-formed XML.
fn elements(xml: &str) -> Vec<String> {
    let (mut reader, mut names) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()));
                names.push(tag.split(' ').next().unwrap().to_owned());
            }
            Event::Eof => return names,
            _ => {}
        }
    }
}

#[test]
fn one_scan_writes_every_format() {
    let (image, directory) = (shadowed().write(Format::OciLayout), tempfile::tempdir().unwrap());
    let outputs = FORMATS.map(|format| format!("--output={format}={format}.out"));
    let arguments = [&["check", image.arg()], &outputs.each_ref().map(String::as_str)[..]].concat();
    Loadline::new(&arguments).current_dir(&directory).run().assert_code(1).assert_stdout("1 error");
    for format in FORMATS {
        let printed = image.run("check", &["--format", format]);
        printed.assert_code(1).assert_stdout(MISSING_SYMBOL);
        let written = fs::read_to_string(directory.path().join(format!("{format}.out"))).unwrap();
        assert_eq!(written, printed.stdout);
        fixed().run("check", &["--format", format]).assert_code(0);
    }
}

#[test]
fn a_check_that_breaks_off_leaves_no_earlier_report() {
    let report = text_file("an earlier pass");
    loadline(&["check", "/absent.tar", "-o", &format!("json={}", report.display())]).assert_code(2);
    assert_eq!(fs::read_to_string(&report).unwrap(), "");
}

#[test]
fn a_bad_output_is_refused() {
    for (output, why) in [
        ("report.html", "FORMAT=FILE"),
        ("pdf=a", "sarif"),
        ("json=/absent/a", "no such directory"),
    ] {
        fixed().run("check", &["--output", output]).assert_code(2).assert_stderr(why);
    }
}

#[test]
fn a_finding_points_at_the_line_that_made_its_layer() {
    let app = Layer::new().executable("/app", Elf::program().needs("libz.so.1"));
    let image = Image::glibc()
        .layer(
            app.file("/usr/lib/libz.so.1", Elf::library("libz.so.1"))
                .created_by("COPY out / # buildkit"),
        )
        .layer(
            Layer::new()
                .whiteout("/usr/lib/libz.so.1")
                .created_by("RUN /bin/sh -c rm /usr/lib/libz* # buildkit"),
        )
        .entrypoint(&["/app"])
        .write(Format::OciLayout);
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("my.Dockerfile");
    fs::write(&file, "FROM base\r\nCOPY out /\r\n\r\nRUN rm \\\r\n  /usr/lib/libz*\r\n").unwrap();
    let run = |format| {
        let arguments =
            ["check", image.arg(), "--dockerfile", file.to_str().unwrap(), "--format", format];
        Loadline::new(&arguments).current_dir(&directory).run()
    };
    let place = &run("sarif").json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my.Dockerfile");
    assert_eq!(place["region"]["startLine"], 4);
    run("github")
        .assert_stdout("::error file=my.Dockerfile,line=4,title=loadline missing-library::");
    let place = &run("gitlab").json()[0]["location"];
    assert_eq!(*place, serde_json::json!({ "path": "my.Dockerfile", "lines": { "begin": 4 } }));
}

#[test]
fn gitlab_gets_each_finding_under_its_fingerprint() {
    let broken = || Elf::program().interpreter("/lib/gone.so");
    let layer = Layer::new()
        .executable("/usr/local/bin/one", broken())
        .executable("/usr/local/bin/two", Elf::program().needs("libgone.so.1"));
    let image = Image::glibc().layer(layer).write(Format::OciLayout);
    let findings = image.run("check", &["--format", "json"]).json()["findings"].clone();
    let issues = image.run("check", &["--format", "gitlab"]).assert_code(1).json();
    let column = |rows: &Value, key: &str| -> Vec<Value> {
        rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
    };
    assert_eq!(column(&issues, "check_name"), column(&findings, "rule"));
    assert_eq!(column(&issues, "fingerprint"), column(&findings, "fingerprint"));
    assert_eq!(column(&issues, "severity"), ["critical", "critical"]);
}

#[test]
fn gitlab_keeps_what_a_baseline_knows_and_drops_what_is_ignored() {
    let image = shadowed().write(Format::OciLayout);
    let baseline = text_file(&image.run("check", &["--format", "json"]).stdout);
    let issues = |flags: &[&str]| {
        image.run("check", &[&["--format", "gitlab"], flags].concat()).assert_code(0).json()
    };
    let known = issues(&["--baseline", baseline.to_str().unwrap()]);
    assert_eq!(known[0]["check_name"], "missing-symbol");
    assert_eq!(issues(&["--ignore", "missing-symbol"]), serde_json::json!([]));
}

#[test]
fn junit_fails_the_cases_that_fail_the_check() {
    let count = |flags: &[&str], element: &str| {
        let xml = shadowed().run("check", &[&["--format", "junit"], flags].concat()).stdout;
        elements(&xml).iter().filter(|name| *name == element).count()
    };
    assert_eq!(count(&[], "failure"), 1);
    assert_eq!(count(&["--fail-on", "never"], "failure"), 0);
    assert_eq!(count(&["--ignore", "missing-symbol"], "skipped"), 1);
}

#[test]
fn long_reports_stay_within_githubs_limits() {
    let layer = (0..300).fold(Layer::new(), |layer, n| {
        let tool = Elf::program().needs("libgone.so").needs(&format!("lib{n:060}.so"));
        layer.executable(&format!("/usr/local/bin/tool{n}"), tool)
    });
    let image = Image::glibc().layer(layer).write(Format::OciLayout);
    let markdown = image.run("check", &["--format", "markdown"]);
    assert!(markdown.assert_stdout("more findings").stdout.len() < 65_536);
    let sarif = image.run("check", &["--format", "sarif"]).json();
    let files =
        |result: &Value| result["locations"][0]["logicalLocations"].as_array().unwrap().len();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().iter().map(files).max(), Some(100));
}

#[test]
fn the_text_fits_eighty_columns() {
    let image = shadowed().write(Format::OciLayout);
    let check =
        ["check", image.arg(), "--ignore", "rule=missing-library,path=/opt/vendor/tools/**"];
    for arguments in [&check[..], &["rules"], &["explain", "mixed-cuda"]] {
        let text = Loadline::new(arguments).env("COLUMNS", "80").run().stdout;
        assert!(!text.is_empty() && text.lines().all(|line| line.chars().count() <= 80), "{text}");
    }
}

#[test]
fn sarif_leaves_the_hash_of_a_dockerfiles_line_to_github() {
    let (image, dockerfile) = (Image::glibc().cmd(&["/gone"]), text_file("FROM a\n"));
    let fingerprints = |more: &[&str]| {
        let sarif = image.run("check", &[&["--format", "sarif"], more].concat()).json();
        sarif["runs"][0]["results"][0]["partialFingerprints"].clone()
    };
    let own = &image.check(&[]).findings[0].json["fingerprint"].clone();
    assert_eq!(
        fingerprints(&[]),
        serde_json::json!({ "loadline/v1": own, "primaryLocationLineHash": own })
    );
    assert_eq!(
        fingerprints(&["--dockerfile", dockerfile.to_str().unwrap()]),
        serde_json::json!({ "loadline/v1": own })
    );
}
