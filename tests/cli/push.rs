//! `loadline push` sends what it checked, or nothing.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use crate::servers::{
    Authority, Distribution, DockerImage, Engine, Logins, MISSING_SYMBOL, fixed, script, shadowed,
    sif,
};
use crate::support::{Format, Loadline, Outcome, tool};

const DESTINATION: &str = "127.0.0.1:1/team/app:v1";

/// Runs with stand-ins for the tools, and also returns how they were called.
fn run(engine: &Engine, arguments: &[&str], status: u8) -> (Outcome, String) {
    let directory = engine.directory();
    let calls = directory.join("calls");
    fs::write(&calls, "").unwrap();
    for name in ["docker", "podman"] {
        script(
            directory,
            name,
            &format!("echo {name} \"$@\" >> {}; echo chatter; exit {status}", calls.display()),
        );
    }
    let run = Loadline::new(arguments).env("PATH", directory);
    let outcome = run.env("DOCKER_HOST", engine.host()).env("CONTAINER_HOST", engine.host()).run();
    (outcome, fs::read_to_string(calls).unwrap())
}

#[test]
fn a_broken_image_is_not_pushed() {
    let (outcome, calls) = run(&Engine::holding(&shadowed()), &["push", "app:v1", DESTINATION], 0);
    outcome.assert_code(1).assert_stdout(MISSING_SYMBOL).assert_stderr("nothing was pushed");
    assert_eq!(calls, "");
}

#[test]
fn the_checked_id_is_what_is_pushed() {
    let engine = Engine::holding(&fixed());
    let (outcome, calls) = run(&engine, &["push", "app:v1", DESTINATION, "--format", "json"], 0);
    outcome.assert_code(0).assert_stderr("chatter").report();
    assert_eq!(
        calls,
        format!("docker tag {} {DESTINATION}\ndocker push {DESTINATION}\n", engine.id())
    );
    assert_eq!(run(&engine, &["push", DESTINATION], 0).1, format!("docker push {DESTINATION}\n"));
    let calls = run(&engine, &["push", DESTINATION, "--with", "podman"], 0).1;
    assert_eq!(
        calls,
        format!("podman push {} docker://{DESTINATION}\n", &engine.id()["sha256:".len()..])
    );
}

#[test]
fn a_name_that_leads_elsewhere_is_not_pushed() {
    // The stand-in does not tag, so this name never comes to mean the checked image.
    let (outcome, calls) =
        run(&Engine::holding(&fixed()), &["push", "app:v1", "127.0.0.1:1/other:v1"], 0);
    outcome.assert_code(2).assert_stderr("changed while it was checked");
    assert!(!calls.contains("push"));
}

#[test]
fn every_platform_that_would_be_pushed_is_checked() {
    let engine = Engine::holding(&fixed());
    let held = |architecture| json!({ "Kind": "image", "Available": true, "ImageData": { "Platform": { "os": "linux", "architecture": architecture } } });
    engine.edit(|image| image.inspection["Manifests"] = json!([held("amd64"), held("arm64")]));
    let (outcome, calls) = run(&engine, &["push", DESTINATION], 0);
    outcome.assert_code(2).assert_stderr("linux/arm64");
    assert_eq!(calls, "");
    let calls = run(&engine, &["push", DESTINATION, "--platform", "linux/amd64"], 0).1;
    assert_eq!(calls, format!("docker push --platform=linux/amd64 {DESTINATION}\n"));
}

#[test]
fn what_cannot_be_done_is_exit_2() {
    let (engine, layout) = (Engine::holding(&fixed()), fixed().write(Format::OciLayout));
    run(&engine, &["push", DESTINATION], 1).0.assert_code(2).assert_stderr("`docker push` failed");
    run(&engine, &["push", layout.arg(), DESTINATION], 0)
        .0
        .assert_code(2)
        .assert_stderr("only a SIF");
    run(&engine, &["push", "app:v1", "oras://127.0.0.1:1/a:b"], 0)
        .0
        .assert_code(2)
        .assert_stderr("only a SIF");
}

#[test]
#[ignore = "needs Docker and docker-registry"]
fn it_is_a_docker_plug_in() {
    let registry = Distribution::start(&Authority::new(), None, Logins::Basic);
    let config = registry.login_for(&registry.host);
    fs::create_dir(config.join("cli-plugins")).unwrap();
    symlink(env!("CARGO_BIN_EXE_loadline"), config.join("cli-plugins/docker-loadline")).unwrap();
    for (image, tag, code) in [(shadowed(), "bad", 1), (fixed(), "good", 0)] {
        let name = format!("{}/team/app:{tag}", registry.host);
        let image = DockerImage::load(&image, &format!("{name}-local"));
        let mut docker = Command::new("docker");
        docker.arg("--config").arg(&config).args([
            "loadline",
            "push",
            "--no-cache",
            &format!("{name}-local"),
            &name,
        ]);
        Outcome::from(docker.output().unwrap()).assert_code(code);
        let pushed = image.inspect()["RepoDigests"][0]
            .as_str()
            .map(|name| name.split('@').nth(1).unwrap().to_owned());
        assert_eq!((pushed.is_some(), &pushed), (code == 0, &registry.tagged(tag)));
    }
    assert!(
        tool(Command::new("docker").arg("--config").arg(&config).arg("--help"))
            .contains("loadline")
    );
}

#[test]
#[ignore = "needs Apptainer and docker-registry"]
fn a_sif_is_pushed_with_apptainer() {
    let (registry, directory) =
        (Distribution::start(&Authority::new(), None, Logins::Open), tempfile::tempdir().unwrap());
    for (image, tag, code) in [(shadowed(), "bad", 1), (fixed(), "good", 0)] {
        let (path, destination) = (
            sif(&image, directory.path(), tag),
            format!("oras://{}/team/app:{tag}", registry.host),
        );
        let run = Loadline::new(&["push", &path, &destination, "--plain-http"])
            .env("HOME", directory.path());
        run.env("PATH", std::env::var_os("PATH").unwrap()).run().assert_code(code);
        assert_eq!(registry.tagged(tag).is_some(), code == 0);
    }
}
