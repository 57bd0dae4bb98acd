//! One container, as options and the configuration describe it.

mod manifests;
mod nodes;
mod real;

use std::fs;

use serde_json::json;

use crate::servers::{Gate, Registry, Stored, shadowed};
use crate::support::*;

const LIBRARY: &str = "libsolve.so.1";

/// Its `solver` only loads with the image's variables.
fn solver() -> Image {
    Image::glibc()
        .library("/opt/lib", Elf::library(LIBRARY))
        .executable("/opt/bin/solver", Elf::program().needs(LIBRARY))
        .env("PATH", "/opt/bin:/usr/bin:/bin")
        .env("LD_LIBRARY_PATH", "/opt/lib")
        .cmd(&["solver"])
}

/// It also has a program `broken`, which never loads.
fn both() -> Image {
    solver().executable("/opt/bin/broken", Elf::program().needs("libgone.so.1"))
}

#[test]
fn a_command_takes_the_place_of_cmd_and_an_entry_point_of_both() {
    solver().check(&[]).assert_verdict("verified");
    both().check(&["--", "broken", "--gpu"]).error("missing-library", "libgone.so.1");
    let wrapped = solver().tools("env").entrypoint(&["env"]).cmd(&["absent"]);
    wrapped.check(&["--", "solver"]).assert_verdict("verified");
    wrapped.check(&["--entrypoint", "solver"]).assert_verdict("verified");
    wrapped.check(&["--entrypoint", "absent"]).error("broken-entrypoint", "absent");
    wrapped.check(&["--entrypoint", ""]).error("broken-entrypoint", "command");
    solver().run("check", &["solver"]).assert_code(2).assert_stderr("put -- before a command");
    solver().run("check", &["-v", "/a:/b"]).assert_code(2).assert_stderr("write --volume");
}

#[test]
fn every_command_that_shows_one_image_takes_a_container() {
    let image = both().write(Format::OciLayout);
    image
        .run("inspect", &["--user", "77", "--", "broken"])
        .assert_stdout("broken")
        .assert_stdout("77");
    image.run("graph", &["--", "broken"]).assert_stdout("/opt/bin/broken");
    image.run("why", &["libgone.so.1", "--", "broken"]).assert_stdout("broken → libgone.so.1");
    image.run("ldd", &["/opt/bin/solver"]).assert_code(0);
    image.run("ldd", &["/opt/bin/solver", "--tmpfs", "/opt/lib"]).assert_code(1);
    image.run("compat", &["--read-only", "--", "solver"]).assert_code(0);
}

#[test]
fn a_mount_hides_the_images_files_and_brings_its_own() {
    let source = tempfile::tempdir().unwrap();
    let bind = format!("{}:/opt/lib:ro", source.path().display());
    for mount in [["--volume", &bind], ["--tmpfs", "/opt/lib"]] {
        let report = solver().check(&mount);
        report.error("missing-library", LIBRARY).assert_mentions("the mount at /opt/lib");
    }
    fs::write(source.path().join(LIBRARY), Elf::library(LIBRARY).build()).unwrap();
    solver().check(&["--volume", &bind]).assert_verdict("verified");
    solver().check(&["--volume", "data:/opt/lib"]).assert_verdict("verified");
    solver().check(&["--volume", "/on/another/machine:/opt/lib"]).assert_verdict("unverified");
    let file = format!("type=bind,source={}/{LIBRARY},target=/opt/lib", source.path().display());
    solver().check(&["--mount", &file]).assert_code(1);
}

#[test]
fn a_file_of_variables_is_read_as_docker_reads_it() {
    let check =
        |text: &str| solver().run("check", &["--env-file", text_file(text).to_str().unwrap()]);
    check("\u{feff}# Ours\r\n\r\n  LD_LIBRARY_PATH=/opt/lib\r\n").assert_code(0);
    check("LD_LIBRARY_PATH=\"/opt/lib\"\n").assert_code(1);
    let refused = check("export TOKEN=hunter2\n");
    assert!(!refused.assert_code(2).assert_stderr("line 1").stderr.contains("hunter2"));
}

#[test]
fn a_user_must_exist_and_be_able_to_read() {
    let private = solver().layer(Layer::new().dir("/opt/lib").mode(0o750).owner(0, 44));
    private.check(&[]).assert_empty();
    private.check(&["--user", "1000:1000"]).errors()[0].assert_mentions("the user that is given");
    private.check(&["--user", "1000:1000", "--group-add", "44"]).assert_empty();
    private.check(&["--user", "ghost"]).error("broken-entrypoint", "ghost");
}

#[test]
fn a_health_check_must_start() {
    let with = |test| solver().config("Healthcheck", json!({ "Test": test }));
    let curl = with(json!(["CMD", "curl", "-f", "localhost"]));
    curl.check(&[]).error("broken-entrypoint", "curl").assert_mentions("health check");
    curl.check(&["--no-healthcheck"]).assert_empty();
    curl.check(&["--runtime", "apptainer"]).assert_code(0);
    let broken = both().config("Healthcheck", json!({"Test": ["CMD", "broken"]}));
    broken.check(&[]).error("missing-library", "libgone.so.1");
    with(json!(["NONE"])).check(&[]).assert_empty();
}

#[test]
fn an_absent_script_is_an_error_once_the_mounts_are_known() {
    let image = Image::python().file("/main.py", "").cmd(&["sh", "/job.sh"]);
    image.check(&[]).assert_verdict("unverified");
    image.check(&["--", "sh", "/job.sh"]).error("broken-entrypoint", "/job.sh");
    image
        .check(&["--volume", "/elsewhere:/jobs", "--", "sh", "/jobs/a.sh"])
        .assert_verdict("unverified");
    let probed = image.check(&["--health-cmd", "python3 /probe.py", "--", "python3", "/main.py"]);
    probed.error("missing-module", "/probe.py");
    let line = "python3 /main.py && sh /made.sh";
    image.check(&["--health-cmd", line, "--", "python3", "/main.py"]).assert_code(0);
}

#[test]
fn each_configured_container_gets_a_verdict() {
    let config = text_file(
        "[[container]]\nname = 'web'\n\n[[container]]\nname = 'worker'\ncommand = ['broken']\n",
    );
    let check = |more: &[&str]| {
        both().run(
            "check",
            &[&["--config", config.to_str().unwrap(), "--format", "json"], more].concat(),
        )
    };
    let json = check(&[]).assert_code(1).json();
    assert_eq!([0, 1].map(|it| &json["containers"][it]["verdict"]), ["verified", "fails"]);
    assert_eq!(json["findings"][0]["containers"], json!(["worker"]));
    check(&["--container", "web"]).assert_code(0);
    check(&["--container", "db"]).assert_code(2).assert_stderr("web and worker");
}

#[test]
fn a_platform_starts_an_image_in_its_own_way() {
    let run_by = |image: Image, platform| image.check(&["--run-by", platform]);
    run_by(solver(), "sagemaker").error("broken-entrypoint", "serve");
    run_by(solver().tools("serve"), "sagemaker").assert_code(0);
    let tools =
        solver().executable("/bin/bash", Elf::program()).tools("awk date grep sed tail tee");
    run_by(tools.clone(), "nextflow").error("broken-entrypoint", "ps").assert_mentions("Nextflow");
    run_by(tools.tools("ps"), "nextflow").assert_code(0);
    run_by(solver().entrypoint(&["absent"]), "pyxis").assert_code(0);
    solver().run("check", &["--run-by", "heroku"]).assert_code(2).assert_stderr("lambda");
}

#[test]
fn lambda_imports_the_handler_on_a_read_only_root() {
    let function = |source: &str| {
        Image::python()
            .wheel(Wheel::new("awslambdaric", "4.2").file("awslambdaric/__main__.py", ""))
            .file(
                "/task/app.py",
                format!("import os\n{source}\ndef handler(event, context): pass\n"),
            )
            .workdir("/task")
            .entrypoint(&["python3", "-m", "awslambdaric"])
            .cmd(&["app.handler"])
            .check(&["--run-by", "lambda"])
    };
    function("import absent").error("missing-module", "absent");
    function("os.mkdir('/task/out')").error("unwritable-path", "/task/out");
    function("os.mkdir('/tmp/out')").assert_code(0);
}

#[test]
fn what_is_left_out_of_a_root_is_unknown() {
    let root = solver().write(Format::Directory);
    let check = |more: &[&str]| {
        root.check(
            &[more, &["--env", "LD_LIBRARY_PATH=/opt/lib", "--", "/opt/bin/solver"]].concat(),
        )
    };
    check(&[]).assert_verdict("verified");
    check(&["--exclude", "/opt/lib"]).assert_verdict("unverified");
}

#[test]
fn an_ignore_and_fail_on_hold_for_their_repository() {
    let (registry, stored) = Registry::holding(&shadowed());
    for (pattern, is_met) in [("team/*", true), ("other/*", false)] {
        for text in [
            format!(
                "[[ignore]]\nrepository = '{pattern}'\nrule = 'missing-symbol'\nreason = 'a test'\n"
            ),
            format!("[[repository]]\nname = '{pattern}'\nfail_on = 'never'\n"),
        ] {
            let config = text_file(&text);
            let options = ["--config", config.to_str().unwrap()];
            loadline(&["audit", &registry.reference("v1"), options[0], options[1]])
                .assert_code(i32::from(!is_met));
            let gate = Gate::start(&format!("http://{}", registry.host()), &options);
            assert_eq!(gate.put("v2", &Stored::bytes(&stored)).status == 201, is_met, "{text}");
        }
    }
}
