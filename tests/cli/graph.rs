//! `graph`, `why` for a path or a module, and `--trace`.

use serde_json::{Value, json};

use crate::support::*;

fn image() -> StoredImage {
    let frames = Wheel::new("frames", "1")
        .core("frames._core", Elf::module().needs("libfast.so.1"))
        .file("frames/plots.py", "#\n");
    let main = "import frames\ndef later():\n    import report\n\
                try:\n    import optional\nexcept ImportError:\n    pass\n";
    let library = Layer::new()
        .file(&format!("{SYSTEM}/libfast.so.1.2"), Elf::library("libfast.so.1"))
        .symlink(&format!("{SYSTEM}/libfast.so.1"), "libfast.so.1.2");
    let own = ["report", "optional", "unused"]
        .iter()
        .fold(Layer::new(), |layer, name| layer.file(&format!("/app/{name}.py"), "#\n"));
    let image = Image::python().wheel(frames).layer(library).layer(own).file("/app/main.py", main);
    image.workdir("/app").app("#!/bin/sh\nexec python3 main.py\n").write(Format::OciLayout)
}

#[test]
fn graph_lists_each_file_once_with_what_leads_to_it() {
    let listing = image().run("graph", &["--format", "json"]).json();
    let nodes = listing["nodes"].as_array().unwrap();
    let named = |name: &str| -> &Value {
        let found: Vec<_> = nodes.iter().filter(|node| node["name"] == name).collect();
        assert_eq!(found.len(), 1, "{name} in {listing:#}");
        found[0]
    };
    let before = |name: &str| &nodes[named(name)["from"].as_u64().unwrap() as usize]["name"];
    for (name, kind, path, certainty) in [
        ("python3", "program", "/usr/local/bin/python3.11", "sure"),
        ("libfast.so.1", "library", &format!("{SYSTEM}/libfast.so.1.2"), "sure"),
        ("report", "module", "/app/report.py", "likely"),
        ("optional", "module", "/app/optional.py", "possible"),
    ] {
        let node = named(name);
        assert_eq!([&node["kind"], &node["path"], &node["certainty"]], [kind, path, certainty]);
    }
    assert_eq!(before("libfast.so.1"), "frames._core");
    assert_eq!(named("report")["at"], json!({ "file": "/app/main.py", "line": 3 }));
    assert!(nodes.iter().all(|node| node["name"] != "unused" && node["name"] != "frames.plots"));
    assert_eq!((&listing["verdict"], &listing["gaps"]), (&json!("verified"), &json!([])));
}

#[test]
fn the_text_leaves_out_what_is_only_possible() {
    let image = image();
    let text = image.run("graph", &[]);
    text.assert_code(0).assert_stdout("report  /app/report.py  (at /app/main.py:3)");
    text.assert_stdout("and 1 more file that may be loaded").assert_stdout("\nverified: ");
    image.run("graph", &["--verbose"]).assert_stdout("optional  /app/optional.py");
}

#[test]
fn why_takes_a_path_or_a_module() {
    let image = image();
    for (subject, answer) in [
        ("python:frames._core", "the start is sure to load it"),
        (&format!("{SYSTEM}/libfast.so.1"), "the start is sure to load it"),
        ("/app/report.py", "the start is likely to load it"),
        ("python:frames.plots", "nothing leads there\n"),
        ("/app/unused.py", "nothing leads there\n"),
        ("python:gone", "it is not in the image"),
    ] {
        image.run("why", &[subject]).assert_stdout(&format!("{subject}: {answer}"));
    }
    let way = image.run("why", &["python:report", "--format", "json"]).json();
    assert_eq!(way["route"], json!([APP, "python3", "main.py", "report"]));
    assert_eq!(way["at_start"], true);
}

#[test]
fn why_shows_a_fault_that_no_finding_has() {
    let wheel =
        Wheel::new("frames", "1").requires("gone").file("frames/__init__.py", "import gone\n");
    let image = Image::python().wheel(wheel).cmd(&["python3", "-c", "import frames"]);
    let why = image.run("why", &["python:gone"]);
    why.assert_stdout("it is asked for, but not in the image").assert_stdout("frames → gone");
    why.assert_stdout("hidden     unmet-requirement at frames").assert_stdout("covers it");
}

#[test]
fn the_trace_says_what_was_followed() {
    let image = image();
    let traced = image.run("check", &["--trace"]);
    traced.assert_stderr("import module=\"report\" file=\"/app/report.py\"");
    traced.assert_stderr("load library=\"libfast.so.1\"");
    let plain = image.run("check", &[]);
    assert_eq!((&plain.stdout, plain.stderr.as_str()), (&traced.stdout, ""));
}

#[test]
fn text_from_the_image_stays_text() {
    let name = "/app/\u{1b}[31mred";
    let image = Image::glibc().executable(name, Elf::program()).cmd(&[name]);
    for outcome in [image.run("graph", &["--trace"]), image.run("why", &[name])] {
        outcome.assert_stdout("31mred");
        assert!(!outcome.stdout.contains('\u{1b}') && !outcome.stderr.contains('\u{1b}'));
    }
}
