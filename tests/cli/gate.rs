//! The proxy that checks an image before its manifest reaches the registry.

mod bounds;
mod disguises;
mod real;

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};
use std::thread;

use crate::servers::{
    BASIC, Gate, MISSING_SYMBOL, Registry, Response, Stored, fixed, noise, send, shadowed,
};
use crate::support::{Compression, Image, Layer, digest, loadline};

/// The blobs of `image` are upstream already.
fn start(image: &Image, arguments: &[&str]) -> (Gate, Registry, Stored) {
    let (registry, stored) = (Registry::start(), Stored::of(image));
    registry.put_blobs(&stored);
    (Gate::start(&format!("http://{}", registry.host()), arguments), registry, stored)
}

#[track_caller]
fn assert_no_writes(registry: &Registry) {
    let writes = registry.server.take_log().into_iter().filter(|request| !request.body.is_empty());
    assert_eq!(writes.map(|request| request.target).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_broken_image_is_denied_with_its_fix() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    let report = shadowed().check(&[]);
    for reference in ["v1", &stored.digest()] {
        let message = gate.put(reference, &stored.bytes()).denial();
        assert!(
            message.contains(MISSING_SYMBOL) && message.contains(report.errors()[0].fix()),
            "{message}"
        );
    }
    assert_no_writes(&registry);
    let log = gate.stop();
    assert_eq!(log.len(), 2);
    assert_eq!((&log[0]["verdict"], &log[0]["admitted"]), (&"failed".into(), &false.into()));
    assert_eq!(
        (&log[0]["finding"]["subject"], &log[0]["digest"]),
        (&MISSING_SYMBOL.into(), &stored.digest().into())
    );
}

#[test]
fn a_sound_image_goes_through_unchanged() {
    let (gate, _registry, stored) = start(&fixed(), &[]);
    let manifest = serde_json::to_vec_pretty(&stored.manifest).unwrap();
    let answer = gate.put("v1", &manifest);
    assert_eq!(
        (answer.status, answer.header("docker-content-digest")),
        (201, Some(&*digest(&manifest)))
    );
    assert_eq!(gate.get("/v2/team/app/manifests/v1").body, manifest);
    let head = send(&gate.address, "HEAD", "/v2/team/app/manifests/v1", &[], b"");
    assert_eq!(head.header("content-length"), Some(&*manifest.len().to_string()));
    assert_eq!(gate.get("/healthz").status, 200);
    let metrics = gate.get("/metrics").text();
    assert!(metrics.contains("loadline_gate_verdicts_total{verdict=\"passed\"} 1\n"), "{metrics}");
    assert!(metrics.contains("loadline_gate_check_seconds_bucket{le=\"+Inf\"} 1\n"), "{metrics}");
}

#[test]
fn the_log_and_the_metrics_say_what_was_proven() {
    let unread = Image::glibc().tools("tclsh").cmd(&["tclsh", "a.tcl"]);
    for (image, verdict) in [(fixed(), "verified"), (unread.clone(), "unverified")] {
        let (gate, _registry, stored) = start(&image, &[]);
        assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
        let metrics = gate.get("/metrics").text();
        let sample = format!("loadline_gate_image_verdicts_total{{verdict=\"{verdict}\"}} 1\n");
        assert!(metrics.contains(&sample), "{metrics}");
        let log = gate.stop();
        assert_eq!([&log[0]["verdict"], &log[0]["image_verdict"]], ["passed", verdict]);
    }
    let (gate, registry, stored) = start(&unread, &["--fail-on", "unverified"]);
    let message = gate.put("v1", &stored.bytes()).denial();
    assert!(message.contains("unverified") && message.contains("--entry"), "{message}");
    assert_no_writes(&registry);
}

#[test]
fn uploads_stay_behind_the_gate() {
    let (gate, registry, _) = start(&fixed(), &[]);
    let call = |method, target: &str, headers: &[_], body: &[u8]| {
        send(&gate.address, method, target, headers, body)
    };
    let opened = call("POST", "/v2/team/app/blobs/uploads/", &[], b"");
    let (location, blob) = (opened.header("location").unwrap(), noise(1 << 20));
    assert_eq!(location, "/v2/team/app/blobs/uploads/1?_state=a%3D");
    assert_eq!(call("PATCH", location, &[], &blob).status, 202);
    assert_eq!(
        call("PATCH", location, &[("transfer-encoding", "chunked")], b"3\r\nend\r\n0\r\n\r\n")
            .status,
        202
    );
    let name = digest(&[&blob[..], b"end"].concat());
    assert_eq!(call("PUT", &format!("{location}&digest={name}"), &[], b"").status, 201);
    assert!(registry.get(&format!("blobs/{name}")).is_some());
    assert_eq!(
        call("POST", &format!("/v2/team/app/blobs/uploads/?mount={name}&from=a"), &[], b"").status,
        201
    );
}

#[test]
fn every_child_of_an_index_is_checked() {
    let (gate, registry, good) = start(&fixed(), &[]);
    let bad = Stored::of(&shadowed());
    let nested = Stored::index(&[(&bad, "linux/amd64")]);
    [&good, &bad, &nested].iter().for_each(|child| registry.put("before-the-gate", child));
    for second in [(&bad, "linux/arm64"), (&bad, "unknown/unknown"), (&nested, "linux/amd64")] {
        let index = Stored::index(&[(&good, "linux/amd64"), second]);
        assert!(gate.put("v1", &index.bytes()).denial().contains(MISSING_SYMBOL));
    }
    let absent = Stored::of(&fixed().env("A", "1"));
    assert!(
        gate.put("v1", &Stored::index(&[(&absent, "linux/amd64")]).bytes())
            .denial()
            .contains("has no manifest")
    );
    assert_no_writes(&registry);
    assert_eq!(gate.put("v1", &Stored::index(&[(&good, "linux/amd64")]).bytes()).status, 201);
}

#[test]
fn signatures_attestations_and_charts_pass() {
    let (gate, registry, image) = start(&fixed(), &[]);
    let config =
        br#"{"architecture":"unknown","os":"unknown","rootfs":{"type":"layers","diff_ids":[]}}"#;
    let (config, empty) = (("application/vnd.oci.image.config.v1+json", &config[..]), &b"{}"[..]);
    let chart = Compression::Gzip.compress(&Layer::new().file("/Chart.yaml", "").tar());
    let artifacts = [
        Stored::artifact(config, ("application/vnd.in-toto+json", b"{}")),
        Stored::artifact(config, ("application/octet-stream", &[7; 2000])),
        Stored::artifact(config, ("application/vnd.dev.cosign.simplesigning.v1+json", b"{}")),
        Stored::artifact(
            config,
            ("application/spdx+json+gzip", &Compression::Gzip.compress(b"{}")),
        ),
        Stored::artifact(
            ("application/vnd.oci.empty.v1+json", empty),
            ("application/jose+json", b"a.b.c"),
        ),
        Stored::artifact(
            ("application/vnd.cncf.helm.config.v1+json", empty),
            ("application/x.tar+gzip", &chart),
        ),
    ];
    for artifact in &artifacts {
        registry.put_blobs(artifact);
        assert_eq!(
            gate.put(&artifact.digest(), &artifact.bytes()).status,
            201,
            "{}",
            artifact.manifest
        );
    }
    registry.put("child", &image);
    let index = Stored::index(&[(&image, "linux/amd64"), (&artifacts[0], "unknown/unknown")]);
    assert_eq!(gate.put("v1", &index.bytes()).status, 201);
    assert!(gate.stop().iter().take(artifacts.len()).all(|record| record["verdict"] == "artifact"));
}

#[test]
fn it_fails_closed_and_says_why() {
    let (gate, registry, stored) = start(&fixed(), &["--retries", "0"]);
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
    registry.server.take_log();
    // The layers are in the cache by now, which must not stand in for them.
    for (status, cause) in [(404, "has no blob"), (403, "does not let this client"), (503, "503")] {
        let layer = stored.layers().pop().unwrap();
        registry.intercept(move |request, usual| {
            if request.target.contains(&layer) { Response::new(status) } else { usual() }
        });
        let message = gate.put("v2", &stored.bytes()).denial();
        assert!(message.contains("cannot be checked") && message.contains(cause), "{message}");
    }
    assert!(gate.put("v2", b"{").denial().contains("not JSON"));
    assert_eq!(gate.put("v2", &vec![b' '; (4 << 20) + 1]).status, 413);
    assert_no_writes(&registry);
}

#[test]
fn the_clients_own_login_is_used_and_never_logged() {
    let (gate, registry, stored) = start(&fixed(), &[]);
    let login = format!("Bearer {BASIC}");
    let challenge = |host: &str, actions| {
        format!(r#"Bearer realm="http://{host}/token",scope="repository:team/app:{actions}""#)
    };
    let (wanted, refusal) = (
        login.clone(),
        Response::new(401).with("www-authenticate", challenge(registry.host(), "pull")),
    );
    registry.intercept(move |request, usual| {
        if request.header("authorization") == Some(&wanted) { usual() } else { refusal.clone() }
    });
    let put = |headers: &[_]| {
        send(&gate.address, "PUT", "/v2/team/app/manifests/v1", headers, &stored.bytes())
    };
    assert_eq!(put(&[("authorization", &*login)]).status, 201);
    let answer = put(&[]);
    assert_eq!(
        (answer.status, answer.header("www-authenticate")),
        (401, Some(&*challenge(&gate.address, "pull,push")))
    );
    let log = gate.stop();
    assert!(log.len() == 1 && !log[0].to_string().contains(BASIC));
}

#[test]
fn log_only_lets_everything_through() {
    let (gate, _registry, stored) = start(&shadowed(), &["--log-only"]);
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
    let log = gate.stop();
    assert_eq!((&log[0]["verdict"], &log[0]["admitted"]), (&"failed".into(), &true.into()));
}

#[test]
fn the_options_of_check_apply() {
    let (gate, _registry, stored) = start(&shadowed(), &["--env", "LD_LIBRARY_PATH=/opt/new"]);
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
}

#[test]
fn twenty_pushes_at_once_get_their_own_verdicts() {
    let (gate, registry, _) = start(&fixed(), &[]);
    let build =
        |n: usize| [fixed(), shadowed()][n % 2].clone().layer(Layer::new().file("/data", noise(n)));
    let images: Vec<_> = (0..20)
        .map(|n| Stored::of(&build(n)))
        .inspect(|stored| registry.put_blobs(stored))
        .collect();
    thread::scope(|scope| {
        for (n, stored) in images.iter().enumerate() {
            let (gate, registry) = (&gate, &registry);
            scope.spawn(move || {
                assert_eq!(gate.put(&format!("v{n}"), &stored.bytes()).status, [201, 403][n % 2]);
                assert_eq!(registry.get(&format!("manifests/v{n}")).is_some(), n % 2 == 0);
            });
        }
    });
    let (base, log) = (images[0].layers().remove(0), registry.server.take_log());
    assert_eq!(log.iter().filter(|request| request.gets(&base)).count(), 1);
}

#[test]
fn a_push_in_flight_outlives_the_signal() {
    let (gate, registry, stored) = start(&fixed(), &[]);
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    registry.intercept(move |_, usual| {
        arrive.send(()).ok();
        released.lock().unwrap().recv().ok();
        usual()
    });
    thread::scope(|scope| {
        let push = scope.spawn(|| gate.put("v1", &stored.bytes()).status);
        arrived.recv().unwrap();
        gate.terminate();
        while TcpStream::connect(&gate.address).is_ok() {
            thread::sleep(std::time::Duration::from_millis(10));
        }
        drop(release);
        assert_eq!(push.join().unwrap(), 201);
    });
    assert_eq!(gate.wait().len(), 1);
}

#[test]
fn an_upstream_is_an_origin_without_a_login() {
    for upstream in ["127.0.0.1:1", "http://127.0.0.1:1/v2", "http://a:secret@127.0.0.1:1"] {
        let outcome = loadline(&["gate", "--listen", "127.0.0.1:0", "--upstream", upstream]);
        assert!(!outcome.assert_code(2).stderr.contains("secret"), "{outcome}");
    }
}

#[test]
fn a_client_without_a_login_is_neither_queued_nor_logged() {
    let (gate, registry, _) = start(&fixed(), &[]);
    registry.intercept(|_, _| Response::new(401).with("www-authenticate", "Basic realm=tests"));
    assert_eq!(gate.put("v1", br#"{"schemaVersion": 2, "manifests": []}"#).status, 401);
    assert_eq!(send(&gate.address, "PATCH", "/v2/team/app/blobs/uploads/1", &[], b"x").status, 401);
    assert_no_writes(&registry);
    assert_eq!(gate.stop().len(), 0);
}

#[test]
fn idle_connections_make_room() {
    let (gate, _registry, _) = start(&fixed(), &[]);
    let idle: Vec<_> = (0..410).map(|_| TcpStream::connect(&gate.address).unwrap()).collect();
    let mut client = TcpStream::connect(&gate.address).unwrap();
    // Left alone, the idle ones would stay for 100 s.
    client.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    client.write_all(b"GET /healthz HTTP/1.1\r\nhost: gate\r\nconnection: close\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(client).unwrap().ends_with("ok\n"));
    drop(idle);
}

#[test]
fn a_burst_of_good_pushes_is_admitted() {
    let (gate, _registry, stored) = start(&fixed(), &[]);
    thread::scope(|scope| {
        for _ in 0..100 {
            scope.spawn(|| assert_eq!(gate.put("v1", &stored.bytes()).status, 201));
        }
    });
}

#[test]
fn a_layer_that_was_uploaded_through_the_gate_is_not_read_back() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    for layer in stored.layers() {
        let blob = registry.get(&format!("blobs/{layer}")).unwrap();
        let target = format!("/v2/team/app/blobs/uploads/1?digest={layer}");
        assert_eq!(send(&gate.address, "PUT", &target, &[], &blob).status, 201);
    }
    assert!(gate.put("v1", &stored.bytes()).denial().contains(MISSING_SYMBOL));
    assert_eq!(registry.downloads(&stored), [""; 0]);
}

#[test]
fn a_wrong_diff_id_is_denied_even_for_a_known_layer() {
    let (gate, registry, stored) = start(&fixed(), &[]);
    let mut config: serde_json::Value = serde_json::from_slice(stored.config()).unwrap();
    config["rootfs"]["diff_ids"][0] = digest(b"another").into();
    let (config, mut manifest) = (config.to_string().into_bytes(), stored.manifest.clone());
    registry.put_blobs(&Stored::artifact(("a/b", &config), ("a/b", b"")));
    (manifest["config"]["digest"], manifest["config"]["size"]) =
        (digest(&config).into(), config.len().into());
    let manifest = manifest.to_string().into_bytes();
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
    assert!(gate.put("v2", &manifest).denial().contains("diff_id"));

    send(registry.host(), "PUT", "/v2/team/app/manifests/v2", &[], &manifest);
    crate::servers::check(&registry.reference("v2"), &[]).run().assert_code(0);
    let verified = crate::servers::check(&registry.reference("v2"), &["--verify"]).run();
    verified.assert_code(2).assert_stderr("diff_id");
}

#[test]
fn a_model_is_an_artifact_though_it_names_layers() {
    let (gate, registry, _) = start(&fixed(), &[]);
    let config = ("application/vnd.docker.ai.model.config.v0.1+json", &br#"{"rootfs":{}}"#[..]);
    let mut model =
        Stored::artifact(config, ("application/vnd.docker.ai.safetensors", &noise(999)));
    let tar = Layer::new().file("/config.json", "{}").tar();
    let settings = Stored::artifact(config, ("application/vnd.docker.ai.vllm.config.tar", &tar));
    registry.put_blobs(&model);
    registry.put_blobs(&settings);
    model.manifest["layers"].as_array_mut().unwrap().push(settings.manifest["layers"][0].clone());
    assert_eq!(gate.put("v1", &model.bytes()).status, 201);
}

#[test]
fn a_small_push_does_not_wait_behind_a_large_one() {
    let (gate, registry, small) = start(&fixed(), &["--max-checks", "1"]);
    let mut large = Stored::of(&fixed().layer(Layer::new().file("/weights", "0")));
    // The gate goes by the size. Its verdict on the large push, which the padding spoils, is not tested.
    let (weights, size) = (large.layers().pop().unwrap(), 65 << 20);
    large.blobs.get_mut(&weights).unwrap().resize(size, 0);
    let layers = large.manifest["layers"].as_array_mut().unwrap();
    layers.last_mut().unwrap()["size"] = size.into();
    registry.put_blobs(&large);

    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let (released, patience) = (Mutex::new(released), std::time::Duration::from_secs(60));
    registry.intercept(move |request, usual| {
        if request.gets(&weights) {
            arrive.send(()).ok();
            released.lock().unwrap().recv_timeout(patience).ok();
        }
        usual()
    });
    thread::scope(|scope| {
        let stalled = scope.spawn(|| gate.put("large", &large.bytes()));
        arrived.recv_timeout(patience).unwrap();
        let status = gate.put("small", &small.bytes()).status;
        let was_stalled = !stalled.is_finished();
        drop(release);
        assert_eq!((status, was_stalled), (201, true));
    });
}
