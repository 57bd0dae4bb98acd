//! Names from an image stay text in every format.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{FORMATS, elements};
use crate::support::{Elf, Format, Image, Layer, Loadline};

const NAME: &str = "<img src=x onerror=alert(1)>]]>&\"'\n::error::x\r##[error]%0A\x1b[2J\u{9b}\u{202e}\
                    ```![a](b)*c*|@all $(touch x)[[ATTACHMENT|y]]";

/// Has `NAME` in sonames, paths and a build step, and bytes that are not UTF-8 in the first two.
pub fn image() -> Image {
    let raw = [NAME.as_bytes(), b"\xff\xfe"].concat();
    let stand_in = "x".repeat(raw.len());
    let mut program = Elf::program().needs(&stand_in).needs("libodd.so.1").build();
    while let Some(at) = memchr::memmem::find(&program, stand_in.as_bytes()) {
        program[at..at + raw.len()].copy_from_slice(&raw);
    }
    let mut header = tar::Header::new_gnu();
    header.set_size(program.len() as u64);
    header.set_mode(0o755);
    let mut archive = tar::Builder::new(Vec::new());
    let path = [b"usr/local/bin/", &raw[..]].concat();
    let path: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(&path);
    archive.append_data(&mut header, path, &program[..]).unwrap();

    let libraries =
        Layer::new().file("/opt/```<img src=x>$(touch x)/libodd.so.1", Elf::library("libodd.so.1"));
    let step = format!("RUN </code><script>alert(1)</script>{NAME}");
    let programs = Layer::new().raw(archive.into_inner().unwrap()).created_by(&step);
    Image::glibc().layer(libraries).layer(programs)
}

fn report(format: &str) -> String {
    image().run("check", &["--verbose", "--format", format]).assert_code(1).stdout.clone()
}

#[test]
fn nothing_acts_on_a_terminal_or_a_runner() {
    let image = image().write(Format::OciLayout);
    for format in FORMATS {
        // Forced colour turns off the stripping that would hide an escape.
        let arguments = ["check", image.arg(), "--verbose", "--format", format];
        let outcome = Loadline::new(&arguments).env("CLICOLOR_FORCE", "1").run();
        let out = &outcome.assert_code(1).assert_stdout("onerror").assert_stdout("xff").stdout;
        let is_active = |c: char| c.is_control() && c != '\n' && (c != '\x1b' || format != "text");
        assert!(!out.contains(is_active) && !out.contains(['\u{202e}', '\u{fffd}']), "{format}");
        assert!(!out.contains("\x1b[2J") && !out.contains("\n::error::"), "{format}");
    }
}

#[test]
fn json_and_xml_stay_well_formed() {
    for format in ["json", "sarif", "gitlab"] {
        serde_json::from_str::<serde_json::Value>(&report(format)).unwrap();
    }
    let xml = report("junit");
    let own =
        ["testsuites", "testsuite", "properties", "property", "testcase", "failure", "system-out"];
    assert!(elements(&xml).iter().all(|name| own.contains(&name.as_str())), "{xml}");
}

#[test]
fn markdown_gains_no_markup() {
    let markdown = report("markdown");
    assert!(markdown.contains("````\n"), "no fix has a fence in it: {markdown}");
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_HEADING_ATTRIBUTES) {
        let is_foreign = matches!(
            event,
            Event::Html(_)
                | Event::InlineHtml(_)
                | Event::InlineMath(_)
                | Event::Start(
                    Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Table(_)
                )
        );
        assert!(!is_foreign, "{event:?} in {markdown}");
    }
}

#[test]
fn each_finding_is_one_workflow_command() {
    let (commands, findings) = (report("github"), image().check(&[]).findings.len());
    // Two lines of coverage and the summary follow the findings.
    assert_eq!(commands.lines().count(), findings + 3, "{commands}");
    assert!(!commands.contains("##[") && commands.contains("%250A"), "{commands}");
}

#[test]
fn html_gains_no_elements() {
    let html = report("html");
    assert!(!html.contains("<img") && html.matches("<script").count() == 1, "{html}");
}
