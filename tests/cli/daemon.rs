//! Reading images from an engine, and what a bare name means.

use std::fs;

use serde_json::json;

use crate::servers::{Engine, Registry, check, fixed, script, shadowed};
use crate::support::{Format, Layer, Loadline, digest};

const NAME: &str = "docker-daemon:app:v1";

fn ask(engine: &Engine, image: &str) -> Loadline {
    check(image, &[]).env("DOCKER_HOST", engine.host()).env("XDG_CACHE_HOME", engine.directory())
}

#[test]
fn findings_are_those_of_the_archive() {
    let engine = Engine::holding(&shadowed());
    let report = ask(&engine, NAME).run().report();
    assert_eq!(
        report.assert_code(1).findings,
        shadowed().write(Format::DockerArchive).check(&[]).findings
    );
    assert_eq!(report.json["image"]["kind"], "engine");
    assert_eq!(report.json["image"]["digest"], engine.id());
    ask(&engine, "docker-daemon:other:v1").run().assert_code(2).assert_stderr("has no such image");
}

#[test]
fn a_known_image_is_not_exported_again() {
    for format in [Format::DockerArchive, Format::OciArchive] {
        let engine = Engine::holding(&shadowed());
        engine.hold(&shadowed(), format);
        let first = ask(&engine, NAME).run();
        assert_eq!(engine.exports(), 1);
        assert_eq!(ask(&engine, NAME).run().stdout, first.assert_code(1).stdout);
        assert_eq!(engine.exports(), 0);
        engine.hold(&shadowed().layer(Layer::new().whiteout("/opt/old")), format);
        ask(&engine, NAME).run().assert_code(0);
        assert_eq!(engine.exports(), 1);
    }
}

#[test]
fn a_new_configuration_over_known_layers_is_not_exported() {
    let engine = Engine::holding(&fixed());
    ask(&engine, NAME).run().assert_code(0);
    engine.hold(&shadowed(), Format::DockerArchive);
    let cached = ask(&engine, NAME).run();
    assert_eq!(engine.exports(), 1);
    assert_eq!(
        cached.stdout,
        check(NAME, &[]).env("DOCKER_HOST", engine.host()).run().assert_code(1).stdout
    );
}

#[test]
fn a_cut_export_is_no_image() {
    let engine = Engine::holding(&fixed());
    engine.edit(|held| held.export.truncate(held.export.len() / 2));
    ask(&engine, NAME).run().assert_code(2).assert_stderr("export");
}

#[test]
fn a_bare_name_is_a_path_then_the_engines_then_the_registrys() {
    let (engine, (registry, stored)) = (Engine::holding(&fixed()), Registry::holding(&fixed()));
    registry.put("v2", &stored);
    let kind = |name: &str| {
        ask(&engine, name).current_dir(engine.directory()).run().json()["image"]["kind"].take()
    };
    let name = format!("{}/team/app", registry.host());
    assert_eq!(kind(&format!("{name}:v2")), "registry");
    assert_eq!(kind(&format!("{name}:v1")), "engine");
    // A source directory is no image, and does not take the name.
    fs::create_dir_all(engine.directory().join(&name)).unwrap();
    assert_eq!(kind(&format!("{name}:v1")), "engine");
    fs::copy(
        fixed().write(Format::OciArchive).path(),
        engine.directory().join(format!("{name}:v1")),
    )
    .unwrap();
    assert_eq!(kind(&format!("{name}:v1")), "oci-archive");
}

#[test]
fn a_name_without_a_tag_is_sent_to_no_registry() {
    let (engine, registry) = (Engine::holding(&fixed()), Registry::start());
    ask(&engine, &format!("{}/typo.sif", registry.host()))
        .run()
        .assert_code(2)
        .assert_stderr("no such file");
    assert!(registry.server.take_log().is_empty());
}

#[test]
fn contexts_choose_the_engine() {
    let engine = Engine::holding(&fixed());
    let meta = engine.directory().join("contexts/meta").join(&digest(b"lab")["sha256:".len()..]);
    fs::create_dir_all(&meta).unwrap();
    fs::write(
        meta.join("meta.json"),
        json!({ "Endpoints": { "docker": { "Host": engine.host() } } }).to_string(),
    )
    .unwrap();
    let run = || check(NAME, &[]).env("DOCKER_CONFIG", engine.directory());
    run().env("DOCKER_CONTEXT", "lab").run().assert_code(0);
    fs::write(engine.directory().join("config.json"), r#"{"currentContext":"lab"}"#).unwrap();
    run().run().assert_code(0);
    run()
        .env("DOCKER_CONTEXT", "gone")
        .run()
        .assert_code(2)
        .assert_stderr("context `gone` does not exist");
}

#[test]
fn podman_is_asked_by_socket_or_by_command() {
    let engine = Engine::holding(&shadowed());
    let directory = engine.directory();
    let run = || {
        check(NAME, &[]).env("DOCKER_HOST", format!("unix://{}/absent.sock", directory.display()))
    };
    run().env("CONTAINER_HOST", engine.host()).run().assert_code(1);
    let (mut inspection, export) =
        engine.edit(|held| (held.inspection.clone(), held.export.clone()));
    inspection["Id"] = engine.id()["sha256:".len()..].into();
    fs::write(directory.join("inspect"), json!([inspection]).to_string()).unwrap();
    fs::write(directory.join("save"), export).unwrap();
    script(directory, "podman", r#"exec /bin/cat "${0%/*}/$2""#);
    run().env("PATH", directory).run().assert_code(1);
}
