//! Users' rows in the four general forms.

use crate::support::*;

fn check(image: &Image, rows: &str, arguments: &[&str]) -> Report {
    let rows = text_file(&format!("{rows}\nsource = 'a test'\n"));
    image.check(&[&["--rules", rows.to_str().unwrap()], arguments].concat())
}

fn with_package(main: &str) -> Image {
    let wheel = Wheel::new("audio", "2.1").file("audio/__init__.py", "def load(name):\n    pass\n");
    Image::python().wheel(wheel).file("/app/main.py", main).cmd(&["python3", "/app/main.py"])
}

#[test]
fn the_manuals_examples_are_accepted() {
    let image = Image::glibc().write(Format::OciLayout);
    for page in [
        include_str!("../../docs/tables.md"),
        include_str!("../../docs/tables-forms.md"),
        include_str!("../../docs/tables-hosts.md"),
        include_str!("../../docs/tables-programs.md"),
        include_str!("../../docs/tables-python.md"),
    ] {
        let examples = page.split("```toml\n").skip(1).filter_map(|it| it.split("```").next());
        let rows = text_file(&examples.collect::<String>());
        image.check(&["--rules", rows.to_str().unwrap()]).assert_code(0);
    }
}

#[test]
fn a_mistake_in_an_older_row_is_shown_at_its_place() {
    for (rows, place, hint) in [
        ("[[launcher]]\nnames = []\noperands = 'x'\nsource = 's'", "line 3", "invalid type"),
        ("[[companion]]\nopens = []\nneed = 'often'\nsource = 's'", "line 3", "often"),
        ("[[loads]]\nlibraries = ['{home}/a.so']\nsource = 's'", "line 2", "not a known place"),
        ("\n[[driver_use]]\nlibraries = []", "line 2", "source"),
    ] {
        let rows = text_file(rows);
        let outcome = Image::glibc().run("check", &["--rules", rows.to_str().unwrap()]);
        outcome.assert_code(2).assert_stderr(place).assert_stderr(hint);
    }
}

#[test]
fn a_file_loads_the_first_of_some_libraries_if_the_conditions_hold() {
    let row = "[[loads]]\nfiles = ['daemon']\nlibraries = ['libtls.so.3|libtls.so.1']\n\
               only_if = ['!$PLAIN', '../etc/tls.conf']";
    let bare =
        Image::glibc().executable("/opt/bin/daemon", Elf::program()).cmd(&["/opt/bin/daemon"]);
    check(&bare, row, &[]).assert_empty();
    let image = bare.file("/opt/etc/tls.conf", "");
    check(&image, row, &[]).error("missing-library", "libtls.so.3");
    check(&image, &format!("{row}\nwhen = 'on-use'"), &[])
        .warning("missing-library", "libtls.so.3");
    check(&image, row, &["--env", "PLAIN=1"]).assert_empty();
    check(&image.libraries(SYSTEM, &["libtls.so.1"]), row, &[]).assert_empty();
}

#[test]
fn a_module_or_a_call_imports_the_first_of_some_modules() {
    let image = with_package("import audio\naudio.load('a.wav')\n");
    for who in ["modules = ['audio']", "calls = ['audio.load']"] {
        let row = format!("[[imports]]\n{who}\nimports = ['fast|slow']");
        check(&image, &row, &[]).error("missing-module", "fast");
        check(&image, &format!("{row}\nwhen = 'on-use'"), &[]).warning("missing-module", "fast");
        check(&image, &format!("{row}\nwhen = 'guarded'"), &[]).assert_quiet();
        check(&image, &format!("{row}\nonly_if = ['audio >=2']"), &[]).assert_code(1);
        check(&image, &format!("{row}\nonly_if = ['audio <2']"), &[]).assert_quiet();
        check(&image.clone().file(&format!("{SITE}/slow.py"), ""), &row, &[]).assert_quiet();
    }
}

#[test]
fn a_program_starts_the_command_behind_its_options() {
    let row = "[[starts]]\nnames = ['pin']\nflags = ['-q']\nvalued_options = ['-c', '--cores']\n\
               export_options = ['-e']";
    let image = Image::glibc()
        .executable("/usr/bin/pin", Elf::program())
        .executable("/opt/app", Elf::program().needs("libx.so.1"))
        .libraries("/opt/lib", &["libx.so.1"]);
    let run = |line: &str| check(&image.clone().cmd(&Vec::from_iter(line.split(' '))), row, &[]);
    for line in ["pin -c 0 /opt/app", "pin -qc0 -- /opt/app", "pin --cores=0 -q /opt/app"] {
        run(line).error("unreachable-library", "libx.so.1");
    }
    run("pin -e LD_LIBRARY_PATH=/opt/lib /opt/app").assert_quiet();
    // The word after an unknown option may be its value, so it is not said to be a missing command.
    run("pin --policy all /opt/app").assert_code(0);
}

#[test]
fn env_takes_long_options_and_a_line_to_split() {
    let image = Image::glibc()
        .executable("/usr/bin/env", Elf::program())
        .executable("/opt/app", Elf::program().needs("libx.so.1"))
        .libraries("/opt/lib", &["libx.so.1"])
        .env("LD_LIBRARY_PATH", "/opt/lib");
    let run = |words: &[&str]| image.clone().cmd(words).check(&[]);
    run(&["env", "--chdir", "/opt", "A=1", "./app"]).assert_quiet();
    run(&["env", "-S", "-uA B=1 /opt/app"]).assert_quiet();
    run(&["env", "--unset", "LD_LIBRARY_PATH", "/opt/app"])
        .error("unreachable-library", "libx.so.1");
}

#[test]
fn a_program_or_a_script_requires_a_command_that_can_load() {
    let row = "[[requires]]\nprograms = ['backup']\narguments = ['--pack']\n\
               commands = ['$PACKER|zstd']";
    for program in [Elf::program().build(), b"#!/bin/sh\n".to_vec()] {
        let image = Image::glibc().executable("/opt/backup", program);
        check(&image.clone().cmd(&["/opt/backup"]), row, &[]).assert_quiet();
        let image = image.cmd(&["/opt/backup", "--pack"]);
        check(&image, row, &[]).error("broken-entrypoint", "zstd");
        check(&image, &format!("{row}\nwhen = 'on-use'"), &[]).warning("broken-entrypoint", "zstd");
        check(&image.clone().executable("/usr/bin/zstd", Elf::program()), row, &[]).assert_quiet();
        let image = image.executable("/opt/packer", Elf::program().needs("libz.so.1"));
        check(&image, row, &["--env", "PACKER=/opt/packer"]).error("missing-library", "libz.so.1");
    }
}

#[test]
fn a_module_or_a_call_requires_a_command() {
    let image = with_package("import audio\naudio.load('a.wav')\n");
    for who in ["modules = ['audio']", "calls = ['audio.load']"] {
        let row = format!("[[requires]]\n{who}\ncommands = ['ffmpeg']");
        check(&image, &row, &[]).error("broken-entrypoint", "ffmpeg");
        check(&with_package("pass\n"), &row, &[]).assert_code(0);
        let whole = image.clone().executable("/usr/bin/ffmpeg", Elf::program());
        check(&whole, &row, &[]).assert_quiet();
    }
}
