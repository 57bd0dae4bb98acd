//! Reading images from a registry.

mod faults;
mod logins;
mod real;

use crate::servers::{MISSING_SYMBOL, Registry, Response, Server, Stored, check, fixed, shadowed};
use crate::support::loadline;

#[test]
fn findings_are_those_of_the_layout() {
    let (registry, stored) = Registry::holding(&shadowed());
    let by_digest = format!("docker://{}/team/app@{}", registry.host(), stored.digest());
    for reference in [registry.reference("v1"), by_digest] {
        let report = check(&reference, &[]).run().report();
        assert_eq!(report.assert_code(1).errors()[0].subject, MISSING_SYMBOL);
        assert_eq!(report.findings, shadowed().check(&[]).findings);
        assert_eq!(report.json["image"]["kind"], "registry");
        assert_eq!(report.json["image"]["digest"], stored.digest());
    }
}

#[test]
fn only_the_chosen_platform_is_fetched() {
    let registry = Registry::start();
    let (amd64, arm64) = (Stored::of(&fixed()), Stored::of(&shadowed().architecture("arm64")));
    registry.put("a", &amd64);
    registry.put("b", &arm64);
    registry.put("v1", &Stored::index(&[(&arm64, "linux/arm64"), (&amd64, "linux/amd64")]));
    check(&registry.reference("v1"), &["--platform", "linux/amd64"]).run().assert_code(0);
    check(&registry.reference("v1"), &["--cpu", "x86-64-v3"]).run().assert_code(0);
    loadline(&["inspect", &registry.reference("v1")]).assert_code(0);
    assert!(!registry.server.take_log().iter().any(|request| request.gets(&arm64.digest())));
    let report = check(&registry.reference("v1"), &["--platform", "linux/arm64"]).run().report();
    assert_eq!(report.json["image"]["digest"], arm64.digest());
    check(&registry.reference("v1"), &["--platform", "linux/s390x"])
        .run()
        .assert_code(2)
        .assert_stderr("linux/amd64");
}

#[test]
fn an_absent_tag_and_an_artifact_are_named() {
    let registry = Registry::start();
    check(&registry.reference("v2"), &[])
        .run()
        .assert_code(2)
        .assert_stderr("team/app has no manifest v2");
    registry.put(
        "chart",
        &Stored::artifact(("application/vnd.cncf.helm.config.v1+json", b"{}"), ("a/b", b"c")),
    );
    check(&registry.reference("chart"), &[]).run().assert_code(2).assert_stderr("not an image");
}

#[test]
fn a_server_cannot_write_to_the_terminal() {
    let registry = Registry::start();
    registry
        .intercept(|_, _| Response::new(400).body(r#"{"errors":[{"message":"a\u001b[2J\nb"}]}"#));
    check(&registry.reference("v1"), &[]).run().assert_code(2).assert_stderr(r"a\u{1b}[2J\nb");
}

#[test]
fn a_proxy_serves_every_host_but_loopback() {
    let (registry, _) = Registry::holding(&fixed());
    let host = registry.host().to_owned();
    let proxy = Server::start(move |request| {
        match request.target.strip_prefix("http://registry.invalid") {
            Some(path) => Response::ok(crate::servers::send(&host, "GET", path, &[], b"").body),
            None => Response::new(403),
        }
    });
    let run = |image: &str, arguments| {
        check(image, arguments)
            .env("HTTP_PROXY", &proxy.address)
            .env("https_proxy", &proxy.address)
            .run()
    };
    run(&registry.reference("v1"), &[]).assert_code(0);
    assert!(proxy.take_log().is_empty());
    run("docker://registry.invalid/team/app:v1", &["--plain-http"]).assert_code(0);
    proxy.take_log();
    // Beyond loopback, TLS is never given up unasked.
    run("docker://registry.invalid/team/app:v1", &["--retries", "0"]).assert_code(2);
    let asked: Vec<_> = proxy.take_log().into_iter().map(|request| request.method).collect();
    assert_eq!(asked, ["CONNECT"]);
}

#[test]
fn the_cache_hides_no_layer_that_the_registry_has_lost() {
    let ((registry, stored), cache) = (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let run = || check(&registry.reference("v1"), &[]).env("XDG_CACHE_HOME", cache.path()).run();
    run().assert_code(0);
    let lost = stored.layers().remove(0);
    let name = lost.clone();
    registry.intercept(
        move |request, usual| {
            if request.target.contains(&name) { Response::new(404) } else { usual() }
        },
    );
    run().assert_code(2).assert_stderr(&lost);
}

#[test]
fn every_format_says_that_a_name_was_read_from_the_registry() {
    let (registry, stored) = Registry::holding(&fixed());
    let name = format!("{}/team/app:v1", registry.host());
    for format in ["text", "json", "sarif", "junit", "markdown", "github", "html"] {
        let outcome = loadline(&["check", &name, "--format", format]);
        outcome.assert_code(0).assert_stdout(&format!("the registry, {}", stored.digest()));
    }
}
