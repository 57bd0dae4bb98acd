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

#[test]
fn an_export_is_left_once_its_new_layer_has_passed() {
    let engine = Engine::holding(&shadowed());
    ask(&engine, NAME).run().assert_code(1);
    let marker = "the last bytes of the new layer";
    let top = Layer::new().whiteout("/opt/old").file("/z", marker);
    engine.hold(&shadowed().layer(top), Format::DockerArchive);
    engine.edit(|held| {
        let mut archive = tar::Archive::new(&held.export[..]);
        let members = archive.entries().unwrap().map(Result::unwrap);
        let layers = members.filter(|member| member.path().unwrap().ends_with("layer.tar"));
        let end = layers.map(|member| member.raw_file_position() + member.size()).max().unwrap();
        held.export.truncate(end as usize + 1);
    });
    ask(&engine, NAME).run().assert_code(0);
}

#[test]
fn containerds_store_is_read_in_place_of_an_export() {
    let (engine, layout) = (Engine::holding(&shadowed()), shadowed().write(Format::OciLayout));
    let daemon = engine.directory().join("containerd/daemon");
    fs::create_dir_all(&daemon).unwrap();
    let store = daemon.join("io.containerd.content.v1.content");
    std::os::unix::fs::symlink(layout.path(), store).unwrap();
    let index: serde_json::Value =
        serde_json::from_slice(&fs::read(layout.path().join("index.json")).unwrap()).unwrap();
    engine.edit(|held| {
        held.inspection["Id"] = index["manifests"][0]["digest"].clone();
        held.info =
            serde_json::json!({ "DockerRootDir": engine.directory(), "Driver": "overlayfs" });
    });
    assert_eq!(ask(&engine, NAME).run().report().findings, layout.check(&[]).findings);
    assert_eq!(engine.exports(), 0);
}

#[test]
fn dockers_unpacked_layers_are_read_unless_they_were_altered() {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    use serde_json::json;

    let engine = Engine::holding(&shadowed());
    let (root, stored) = (engine.directory(), crate::servers::Stored::of(&shadowed()));
    let put = |path: String, bytes: &[u8]| {
        let path = root.join(path.replace("sha256:", "sha256/"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    };
    put(format!("image/overlay2/imagedb/content/{}", engine.id()), stored.config());
    let export = engine.edit(|held| held.export.clone());
    let mut tars = std::collections::HashMap::new();
    for member in tar::Archive::new(&export[..]).entries().unwrap().map(Result::unwrap) {
        let bytes = &export[member.raw_file_position() as usize..][..member.size() as usize];
        tars.insert(digest(bytes), bytes);
    }
    let ids = engine.edit(|held| held.inspection["RootFS"]["Layers"].as_array().unwrap().clone());
    let (mut chain, mut file) = (String::new(), Default::default());
    for (number, id) in ids.iter().map(|id| id.as_str().unwrap()).enumerate() {
        chain =
            if number == 0 { id.to_owned() } else { digest(format!("{chain} {id}").as_bytes()) };
        let (head, rest) = tars[id].split_at(512);
        file = put(format!("overlay2/{number}/diff/a/b"), rest);
        let header = json!({ "type": 2, "payload": BASE64_STANDARD.encode(head) });
        let record =
            format!("{header}\n{}\n", json!({ "type": 1, "name": "./a/b", "size": rest.len() }));
        let record = crate::support::Compression::Gzip.compress(record.as_bytes());
        put(format!("image/overlay2/layerdb/{chain}/tar-split.json.gz"), &record);
        put(format!("image/overlay2/layerdb/{chain}/cache-id"), number.to_string().as_bytes());
    }
    engine.edit(|held| held.info = json!({ "DockerRootDir": root, "Driver": "overlay2" }));
    let run = || check(NAME, &[]).env("DOCKER_HOST", engine.host()).run();
    let direct = run();
    assert_eq!(engine.exports(), 0);
    fs::write(file, "altered").unwrap();
    assert_eq!(run().stdout, direct.assert_code(1).stdout);
    assert_eq!(engine.exports(), 1);
}
