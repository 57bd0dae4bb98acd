//! What a pass proves: the three verdicts, the gaps, and what closes them.

use serde_json::json;

use crate::support::*;

const GONE: &str = "libgone.so.1";

fn python(source: &str) -> Image {
    Image::python().file("/app/main.py", source).workdir("/app").cmd(&["python3", "main.py"])
}

fn computed_import() -> Image {
    python("import importlib\nimportlib.import_module(input())\n")
}

fn script(lines: &str) -> Image {
    let image = Image::python().tools("server curl tclsh cron");
    image.app(format!("#!/bin/sh\nset -e\n{lines}\n"))
}

/// A console script of an installed package.
fn tool(arguments: &[&str]) -> Image {
    let wheel = Wheel::new("launch", "1").file("launch/__init__.py", "def main():\n    pass\n");
    let script = "#!/usr/local/bin/python3\nfrom launch import main\nmain()\n";
    let image = Image::python().wheel(wheel).executable("/usr/local/bin/launch", script);
    image.workdir("/app").entrypoint(&["launch"]).cmd(arguments)
}

/// A compiled program that can open files by computed names.
fn opener() -> Elf {
    Elf::program().needs("libc.so.6").calls_versioned("dlopen", "GLIBC_2.2.5", "libc.so.6")
}

#[test]
fn every_format_starts_its_summary_with_the_verdict() {
    for (image, verdict, code) in [
        (python("import os\n"), "verified", 0),
        (computed_import(), "unverified", 0),
        (python("import gone\n"), "fails", 1),
    ] {
        let image = image.write(Format::OciLayout);
        let report = image.check(&[]);
        report.assert_code(code).assert_verdict(verdict);
        assert_eq!(report.json["passed"], code == 0);
        assert_eq!(report.json["targets"][0]["verdict"], verdict);
        for (format, part) in [
            ("text", format!("{verdict}: ")),
            ("markdown", format!("**{verdict}: ")),
            ("github", format!("loadline: {verdict}: ")),
            ("html", format!("class=\"summary\">{verdict}: ")),
            ("junit", format!("name=\"verdict\" value=\"{verdict}\"")),
            ("sarif", format!("\"verdict\": \"{verdict}\"")),
        ] {
            image.run("check", &["--format", format]).assert_stdout(&part);
        }
        let audit = loadline(&["audit", image.arg(), "--format", "json"]).json();
        assert_eq!(audit["images"][0]["cells"][0]["verdict"], verdict);
        assert_eq!(audit["summary"]["verified"], u8::from(verdict == "verified"));
    }
}

#[test]
fn a_gap_has_its_file_its_line_and_the_option_that_settles_it() {
    let image = computed_import().file("/app/plugin.py", "#\n").write(Format::OciLayout);
    let report = image.check(&[]);
    let gap = report.assert_quiet().gap("computed-import");
    assert_eq!((&gap["file"], &gap["line"]), (&json!("/app/main.py"), &json!(2)));
    assert_eq!(gap["option"], "--entry python:MODULE");
    image.run("check", &[]).assert_stdout("gap        /app/main.py:2: it imports a module whose");
    image.check(&["--entry", "python:plugin"]).assert_verdict("verified");
    image.check(&["--entry", "python:gone"]).assert_verdict("fails");
    image.check(&["--entry", "python3"]).assert_verdict("unverified");
}

#[test]
fn fail_on_unverified_stops_what_is_not_proven() {
    let image = computed_import().write(Format::OciLayout);
    image.check(&["--fail-on", "warning"]).assert_code(0);
    let report = image.check(&["--fail-on", "unverified"]);
    report.assert_code(1).assert_verdict("unverified");
    assert_eq!(report.json["passed"], false);
    let config = text_file("format = 1\nfail_on = \"unverified\"\n");
    image.check(&["--config", config.to_str().unwrap()]).assert_code(1);
    for (format, part) in [
        ("junit", "failures=\"1\""),
        ("github", "::error title=loadline unv"),
        ("gitlab", "\"check_name\": \"unverified\""),
    ] {
        image.run("check", &["--fail-on", "unverified", "--format", format]).assert_stdout(part);
    }
    python("import os\n").check(&["--fail-on", "unverified"]).assert_code(0);
    python("import gone\n").check(&["--fail-on", "unverified"]).assert_code(1);
}

#[test]
fn an_error_that_is_set_aside_is_no_proof() {
    let arguments = ["--ignore", "missing-module", "--fail-on", "unverified"];
    let report = python("import gone\n").check(&arguments);
    assert_eq!(report.assert_code(0).gap("finding")["accepted"], true);
    let report = python("import gone\n").check(&["--mount", "/app"]);
    report.assert_quiet().gap("finding");
}

#[test]
fn a_gap_can_be_accepted_by_an_ignore_or_a_baseline() {
    let needy = Wheel::new("models", "1").file("models/__init__.py", "#\n").requires("tokens");
    let in_use = "def handle():\n    import models\n";
    let image = python(in_use).wheel(needy.clone()).write(Format::OciLayout);
    let report = image.check(&["--fail-on", "unverified"]);
    assert_eq!(
        report.assert_code(1).gap("unmet-requirement")["option"],
        "--ignore unverified:models"
    );
    let with = |more: &[&str]| image.check(&[&["--fail-on", "unverified"], more].concat());
    with(&["--ignore", "unverified:models"]).assert_code(0).assert_verdict("unverified");
    with(&["--ignore", "rule=unverified,package=models"]).assert_code(0);
    with(&["--ignore", "unverified:other"]).assert_code(1);
    with(&["--ignore", "package=models"]).assert_code(1);

    let baseline = text_file(&report.json.to_string());
    let arguments = ["--fail-on", "unverified", "--baseline", baseline.to_str().unwrap()];
    image.check(&arguments).assert_code(0).assert_verdict("unverified");
    python(&format!("{in_use}exec(input())\n")).wheel(needy).check(&arguments).assert_code(1);
}

#[test]
fn a_framework_may_import_any_module_of_the_application() {
    let with = |migration: &str| {
        let django =
            Wheel::new("django", "5").file("django/__init__.py", "def setup():\n    pass\n");
        python("import django\ndjango.setup()\n")
            .wheel(django)
            .env("DJANGO_SETTINGS_MODULE", "shop.settings")
            .file("/app/shop/__init__.py", "#\n")
            .file("/app/shop/settings.py", "INSTALLED_APPS = ['shop']\n")
            .file("/app/shop/tests.py", "import pytest\n")
            .file("/app/shop/migrations/0001_initial.py", migration)
            .check(&[])
    };
    with("import os\n").assert_verdict("verified");
    with("import gone\n").assert_quiet().gap("framework");
}

#[test]
fn a_warning_ends_the_proof_only_if_the_start_may_meet_it() {
    let report = python("def later():\n    import gone\n").check(&[]);
    assert_eq!(report.gap("finding")["line"], 2);
    let other = Wheel::new("other", "1").core("other._core", Elf::module().needs(GONE));
    let report = python("import os\n").wheel(other).check(&[]);
    report.assert_verdict("verified").warning("missing-library", GONE);
}

#[test]
fn whatever_a_script_runs_unread_is_a_gap() {
    for (lines, kind) in [
        ("eval \"$(curl x)\"\nexec server", "unknown-command"),
        ("curl x | sh\nexec server", "not-followed"),
        ("curl x | python3 -\nexec server", "not-followed"),
        ("curl x | sh", "not-followed"),
        ("exec python3 <<END\nimport gone\nEND", "not-followed"),
        ("exec tclsh </app/main.tcl", "not-followed"),
        ("tclsh /app/setup.tcl\nexec server", "not-followed"),
        ("exec cron -f", "not-followed"),
        ("cron -f &\nexec server", "not-followed"),
        ("export LD_LIBRARY_PATH=$(curl x)\nexec server", "unknown-environment"),
    ] {
        let report = script(lines).check(&[]);
        assert_eq!(report.assert_quiet().gap(kind)["file"], APP, "{lines}");
    }
    for lines in ["curl x\nexec server", "tclsh --version\nexec server", "exec tclsh"] {
        script(lines).check(&[]).assert_verdict("verified");
    }
}

#[test]
fn a_script_that_depends_on_an_absent_program_is_no_proof() {
    let lines = |program: &str| {
        [
            format!("command -v {program} >/dev/null || exit 1"),
            format!("[ -x /usr/bin/{program} ] || exit 1"),
            format!("until {program} db; do :; done"),
            format!("ok=1; {program} || ok=0; [ $ok = 1 ] || exit 1"),
        ]
    };
    let with = |line: &String| script(&format!("{line}\nexec server")).check(&[]);
    let [looked_up, tested, awaited, remembered] = lines("nc");
    for broken in [looked_up, awaited] {
        with(&broken).error("broken-entrypoint", "nc");
    }
    for broken in [tested, remembered] {
        with(&broken).assert_verdict("unverified");
    }
    for healthy in &lines("curl") {
        with(healthy).assert_verdict("verified");
    }
    with(&"nc db || true".to_owned()).assert_verdict("verified");
}

#[test]
fn a_password_does_not_get_into_a_gap() {
    for arguments in [&["--basic-auth", "admin:hush"][..], &["admin:hush"]] {
        let outcome = tool(arguments).run("graph", &["--trace"]);
        assert!(!outcome.stdout.contains("hush") && !outcome.stderr.contains("hush"), "{outcome}");
    }
}

#[test]
fn a_launcher_without_a_row_is_a_gap() {
    let image = script("exec wrap --cpu 1 server").executable("/usr/bin/wrap", opener());
    image.check(&[]).gap("unreached-code");
    image.check(&["--entry", "server"]).assert_verdict("verified");
}

#[test]
fn whatever_python_runs_unread_is_a_gap() {
    for (source, kind) in [
        ("exec(open('x').read())", "computed-code"),
        ("import runpy\nrunpy.run_path(input())", "computed-import"),
        ("import subprocess\nsubprocess.run(input())", "unknown-command"),
        ("import sys\nsys.path.append(input())\nimport elsewhere", "import-not-found"),
        ("raise RuntimeError('no')", "early-exit"),
        ("import shutil, sys\nif not shutil.which('git'):\n    sys.exit(1)", "early-exit"),
        ("import shutil\nassert shutil.which('git'), 'no git'", "early-exit"),
        ("import ctypes\nctypes.CDLL(input())", "computed-import"),
        ("app.config.from_object('config.Production')", "unreached-code"),
        ("configure({'formatters': {'json': {'()': 'jsonlog.Formatter'}}})", "unreached-code"),
        ("import django", "framework"),
    ] {
        let django = Wheel::new("django", "5").file("django/__init__.py", "#\n");
        let image = python(&format!("{source}\n")).file("/opt/elsewhere.py", "#\n").wheel(django);
        assert_eq!(image.check(&[]).gap(kind)["file"], "/app/main.py", "{source}");
    }
    for source in [
        "import sys\ndef main():\n    return input()\nsys.exit(main())",
        "import importlib\ntry:\n    importlib.import_module(input())\nexcept ImportError:\n    pass",
    ] {
        python(&format!("{source}\n")).check(&[]).assert_verdict("verified");
    }
}

#[test]
fn a_computed_import_within_a_package_is_bounded_by_its_modules() {
    let load = "import importlib\nimportlib.import_module('plugins.' + input())\n";
    let own = |plugin: &str| {
        let image = python(load).file("/app/plugins/__init__.py", "#\n");
        image.file("/app/plugins/a.py", "#\n").file("/app/plugins/b.py", plugin).check(&[])
    };
    own("import os\n").assert_verdict("verified");
    own("import gone\n").assert_verdict("unverified").warning("missing-module", "gone");

    let installed = |plugin: &str| {
        let wheel = Wheel::new("plugins", "1").file("plugins/__init__.py", load);
        python("import plugins\n").wheel(wheel.file("plugins/b.py", plugin)).check(&[])
    };
    installed("import os\n").assert_verdict("verified");
    installed("import gone\n").assert_quiet().gap("computed-import");
}

#[test]
fn a_package_in_use_must_have_what_it_declares() {
    let lazy = "import importlib\ndef load(name):\n    importlib.import_module(name)\n";
    let library = Wheel::new("models", "1").file("models/__init__.py", lazy).requires("tokens>=2");
    let tokens = |version| Wheel::new("tokens", version).file("tokens/__init__.py", "#\n");
    let image = python("import models\n").wheel(library.clone());
    image.clone().wheel(tokens("2")).check(&[]).assert_verdict("verified");
    for image in [image.clone(), image.clone().wheel(tokens("1"))] {
        image.check(&[]).assert_verdict("unverified").warning("unmet-requirement", "tokens");
    }
    let deleted = Layer::new().whiteout(&format!("{SITE}/tokens"));
    image.wheel(tokens("2")).layer(deleted.clone()).check(&[]).gap("lost-file");

    let unused = python("import os\n").wheel(library).wheel(tokens("2")).layer(deleted);
    unused.check(&[]).assert_verdict("verified");
}

#[test]
fn a_lost_program_counts_where_a_library_names_it() {
    let with = |source: &str| {
        let wheel = Wheel::new("audio", "1").file("audio/__init__.py", source);
        let ffmpeg = Layer::new().executable("/usr/bin/ffmpeg", Elf::program());
        let image = python("import audio\n").wheel(wheel).layer(ffmpeg.owned_by_dpkg("ffmpeg"));
        image.layer(Layer::new().whiteout("/usr/bin/ffmpeg")).check(&[])
    };
    with("def load(file):\n    run(['ffmpeg', file])\n").gap("lost-file");
    with("def load(file):\n    run(['sox', file])\n").assert_verdict("verified");
}

#[test]
fn compiled_code_is_bounded_by_its_package_and_what_that_needs() {
    let with = |plugin: Elf, status: &str| {
        let server = Layer::new().executable("/usr/sbin/server", opener());
        let server = server.file("/usr/lib/server/auth.so", plugin).owned_by_dpkg("server");
        let helper = Layer::new().executable("/usr/libexec/helper", Elf::program());
        let image = Image::glibc().layer(server).layer(helper.owned_by_dpkg("helper"));
        let status = format!("Package: helper\nProvides: aid\n\nPackage: server\n{status}\n");
        image.file("/var/lib/dpkg/status", status).cmd(&["server"])
    };
    let without_helper = || Layer::new().whiteout("/usr/libexec/helper");
    with(Elf::module(), "Depends: other | aid (>= 1)").check(&[]).assert_verdict("verified");
    with(Elf::module(), "Depends: other").check(&[]).gap("unmet-requirement");
    with(Elf::module(), "Depends: aid").layer(without_helper()).check(&[]).gap("lost-file");
    with(Elf::module(), "").layer(without_helper()).check(&[]).assert_verdict("verified");
    with(Elf::module().needs(GONE), "").check(&[]).assert_quiet().gap("unloadable-file");
}

#[test]
fn a_tool_that_is_given_code_is_judged_with_that_code() {
    tool(&["--port", "80"]).check(&[]).assert_verdict("verified");
    tool(&["run", "embed:app"]).check(&[]).gap("unreached-code");
    let with = |source| tool(&["run", "embed:app"]).file("/app/embed.py", source).check(&[]);
    with("app = 1\n").assert_verdict("verified");
    with("import gone\napp = 1\n").gap("unreached-code");
    tool(&["run"]).file("/app/service.py", "#\n").check(&[]).gap("unreached-code");
}

#[test]
fn another_language_says_what_it_does_not_read() {
    let node = |source: &str| {
        let image = Image::glibc().executable("/usr/bin/node", Elf::program()).workdir("/app");
        image
            .file("/app/node_modules/web/index.js", "function later() { require('qs') }\n")
            .file(
                "/app/node_modules/web/package.json",
                r#"{"name":"web","dependencies":{"qs":"6"}}"#,
            )
            .file("/app/main.js", source)
            .cmd(&["node", "main.js"])
    };
    node("require('fs')\n").check(&[]).assert_verdict("verified");
    node("require(process.argv[2])\n").check(&[]).gap("computed-import");
    node("require('child_process')\n").check(&[]).gap("unknown-command");
    node("require('web')\n").check(&[]).gap("unmet-requirement");
    let whole = node("require('web')\n").file("/app/node_modules/qs/index.js", "1\n");
    whole.check(&[]).assert_verdict("verified");
    let linting = |source: &str| {
        let tool = node(source).file("/app/node_modules/lint/package.json", r#"{"name":"lint"}"#);
        let tool = tool.file("/app/node_modules/lint/cli.js", "1\n");
        tool.cmd(&["node", "node_modules/lint/cli.js", "main.js"]).check(&[])
    };
    linting("require('fs')\n").assert_verdict("verified");
    linting("require('gone')\n").assert_quiet().gap("unreached-code");
    let typed = node("").file("/app/main.ts", "import 'x'\n").cmd(&["node", "main.ts"]);
    typed.check(&[]).gap("not-followed");
}

#[test]
fn losing_the_trail_makes_no_finding_worse() {
    let broken = Wheel::new("broken", "1").core("broken._core", Elf::module().needs(GONE));
    for image in [python("import os\n"), computed_import(), script("exec cron -f")] {
        image.wheel(broken.clone()).check(&[]).warning("missing-library", GONE);
    }
}

#[test]
fn an_image_without_a_command_proves_what_it_is_for() {
    Image::glibc().env("PATH", "/opt/bin").check(&[]).gap("no-entry-point");
    let chosen = Image::glibc().executable("/usr/local/bin/tool", Elf::program());
    chosen.check(&[]).assert_verdict("verified");
    let refusing = chosen.clone().executable("/usr/local/bin/job", "#!/bin/sh\nexit 101\n");
    refusing.check(&[]).assert_verdict("verified");
    let dead = Layer::new().executable("/usr/bin/samtools", Elf::program().needs(GONE));
    chosen.layer(dead.owned_by_dpkg("samtools")).check(&[]).gap("finding");
}
