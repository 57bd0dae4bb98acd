//! No spelling gets a broken image past the gate.

use serde_json::json;

use super::{assert_no_writes, start};
use crate::servers::{MISSING_SYMBOL, Stored, send, shadowed};

#[test]
fn not_of_the_path() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    for target in [
        "/v2/team/app/manifests/v1?a=b",
        "/v2/team/app/manifests/v1/",
        "/v2/team/app/manifests/v1;a",
        "/v2/team/app/%6Danifests/v1",
        "/v2/team/app/%256Danifests/v1",
        "/v2/team%2Fapp%2Fmanifests%2Fv1",
        "/v2/team/app/MANIFESTS/v1",
        "/V2/team/app/manifests/v1",
        "//v2/team//app/manifests/v1",
        "/v2/team/app/./manifests/v1",
        "/v2/team/app/blobs/uploads/../../manifests/v1",
        "/v2/team/app/blobs/uploads/..%2F..%2Fmanifests%2Fv1",
        "/v2/team/app/blobs/uploads/..%5C..%5Cmanifests%5Cv1",
        "/v2/team/app/manifests/v1%3F/blobs/uploads/1",
        "/v2/team/app/manifests/v1#/blobs/uploads/1",
        "/v1/repositories/team/app/tags/v1",
        &format!("http://{}/v2/team/app/manifests/v1", registry.host()),
    ] {
        assert_eq!(
            send(&gate.address, "PUT", target, &[], &stored.bytes()).status,
            403,
            "{target}"
        );
    }
    assert_no_writes(&registry);
}

#[test]
fn not_of_the_method() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    for method in ["put", "POST", "PATCH", "GET", "DELETE", "OPTIONS", "COPY"] {
        for target in ["/v2/team/app/manifests/v1", "/v2/team/app/manifests/v1?_method=PUT"] {
            send(&gate.address, method, target, &[("x-http-method-override", "PUT")], b"{}");
        }
    }
    assert_no_writes(&registry);
    let headers =
        [("x-http-method-override", "PUT"), ("x-original-url", "/v2/team/app/manifests/v1")];
    send(&gate.address, "POST", "/v2/team/app/blobs/uploads/", &headers, &stored.bytes());
    let passed_on = registry.server.take_log().remove(0);
    assert!(headers.iter().all(|(name, _)| passed_on.header(name).is_none()));
}

#[test]
fn not_of_the_media_types() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    let mut manifest = stored.manifest.clone();
    let headers = [("content-type", "application/vnd.oci.image.index.v1+json")];
    for pointer in [
        "/layers/0/mediaType",
        "/layers/1/mediaType",
        "/layers/2/mediaType",
        "/config/mediaType",
        "/mediaType",
    ] {
        *manifest.pointer_mut(pointer).unwrap() = "application/vnd.in-toto+json".into();
        manifest["artifactType"] = "application/vnd.cncf.notary.signature".into();
        let answer = send(
            &gate.address,
            "PUT",
            "/v2/team/app/manifests/a.sig",
            &headers,
            manifest.to_string().as_bytes(),
        );
        assert!(answer.denial().contains(MISSING_SYMBOL), "{pointer}");
    }
    assert_no_writes(&registry);
}

#[test]
fn not_of_the_json() {
    let (gate, registry, image) = start(&shadowed(), &[]);
    let harmless =
        Stored::artifact(("application/vnd.oci.empty.v1+json", b"{}"), ("text/plain", b"hello"));
    registry.put_blobs(&harmless);
    let (front, config, layers) =
        (harmless.manifest.to_string(), &image.manifest["config"], &image.manifest["layers"]);
    let front = front.strip_suffix('}').unwrap();
    for rest in [
        format!(r#""config":{config},"layers":{layers}"#),
        format!(r#""Config":{config},"LAYERS":{layers}"#),
        format!(r#""layer\u017f":{layers}"#),
        format!(r#""fsLayers":{}"#, json!([{ "blobSum": layers[0]["digest"] }])),
        r#""manifests":[]"#.to_owned(),
    ] {
        gate.put("v1", format!("{front},{rest}}}").as_bytes()).denial();
    }
    gate.put("v1", format!("{front}}}{}", image.manifest).as_bytes()).denial();
    gate.put("v1", json!({ "manifests": [], "layers": layers }).to_string().as_bytes()).denial();
    assert_no_writes(&registry);
}

#[test]
fn not_of_the_configuration() {
    let (gate, registry, mut stored) = start(&shadowed(), &[]);
    let config = String::from_utf8_lossy(stored.config())
        .replace("rootfs\"", "RootFS\"")
        .replace("Entrypoint", "entrypoint");
    let respelt = Stored::artifact(("text/plain", config.as_bytes()), ("text/plain", b""));
    registry.put_blobs(&respelt);
    stored.manifest["config"] = respelt.manifest["config"].clone();
    assert!(gate.put("v1", &stored.bytes()).denial().contains(MISSING_SYMBOL));
}
