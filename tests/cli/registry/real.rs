//! Against `docker-registry`, and SIFs from Apptainer.

use std::fs;
use std::process::Command;

use crate::servers::{
    Authority, Distribution, DockerImage, Logins, PASSWORD, Registry, Response, Stored, USER,
    check, noise, shadowed, sif,
};
use crate::support::{Format, Image, Layer, Report, tool};

fn copy(image: &Image, registry: &Distribution) -> String {
    let (layout, reference) =
        (image.write(Format::OciLayout), format!("docker://{}/team/app:v1", registry.host));
    let options =
        ["copy", "--dest-tls-verify=false", "--dest-creds", &format!("{USER}:{PASSWORD}")];
    tool(Command::new("skopeo").args(options).arg(format!("oci:{}", layout.arg())).arg(&reference));
    reference
}

/// An engine knows a layer by the digest of its tar, and a registry by that of its blob.
fn without_digests(report: &Report) -> Vec<serde_json::Value> {
    let mut findings: Vec<_> = report.findings.iter().map(|finding| finding.json.clone()).collect();
    findings.iter_mut().for_each(|finding| drop(finding["layer"]["digest"].take()));
    findings
}

#[test]
#[ignore = "needs docker-registry, skopeo, openssl and htpasswd"]
fn tls_and_both_kinds_of_login_work() {
    let (authority, expected) = (Authority::new(), shadowed().check(&[]));
    let ca = authority.file("ca.pem");
    for (certificate, logins) in
        [("leaf", Logins::Basic), ("leaf", Logins::Bearer), ("ca", Logins::Basic)]
    {
        let registry = Distribution::start(&authority, Some(certificate), logins);
        let (reference, login) = (copy(&shadowed(), &registry), registry.login_for(&registry.host));
        check(&reference, &[]).run().assert_code(2).assert_stderr("--ca-cert");
        check(&reference, &["--ca-cert", &ca]).run().assert_code(2).assert_stderr("docker login");
        let trusting = [
            check(&reference, &["--ca-cert", &ca]),
            check(&reference, &[]).env("SSL_CERT_FILE", &ca),
        ];
        for run in trusting {
            assert_eq!(
                run.env("DOCKER_CONFIG", &login).run().assert_code(1).report().findings,
                expected.findings
            );
        }
        let misnamed = reference.replace("127.0.0.1", "localhost");
        check(&misnamed, &["--ca-cert", &ca]).run().assert_code(2).assert_stderr("is not trusted");
    }
}

#[test]
#[ignore = "needs Docker"]
fn the_engine_gives_the_findings_of_the_layout() {
    let name = format!("127.0.0.1:1/loadline-test:{}", std::process::id());
    let (image, cache) = (DockerImage::load(&shadowed(), &name), tempfile::tempdir().unwrap());
    let run = |reference: &str| {
        let run = check(reference, &[]).env("XDG_CACHE_HOME", cache.path());
        std::env::vars()
            .filter(|(name, _)| name.starts_with("DOCKER_"))
            .fold(run, |run, (k, v)| run.env(&k, v))
            .run()
    };
    // The second is answered from the cache.
    for report in [run(&format!("docker-daemon:{name}")).report(), run(&name).report()] {
        assert_eq!(without_digests(report.assert_code(1)), without_digests(&shadowed().check(&[])));
        assert_eq!(report.json["image"]["digest"], image.id);
    }
}

#[test]
#[ignore = "needs Apptainer"]
fn a_sif_is_read_by_ranges_where_they_are_served() {
    let (directory, registry) = (tempfile::tempdir().unwrap(), Registry::start());
    let path = sif(
        &shadowed().layer(Layer::new().file("/data", noise(8 << 20))),
        directory.path(),
        "a.sif",
    );
    let (bytes, expected) = (fs::read(&path).unwrap(), check(&path, &[]).run().report());
    let stored = Stored::sif(&bytes);
    registry.put("v1", &stored);
    let reference = registry.reference("v1").replace("docker:", "oras:");
    assert_eq!(check(&reference, &[]).run().assert_code(1).report().findings, expected.findings);
    let length = |range: &str| {
        let (first, last) = range["bytes=".len()..].split_once('-').unwrap();
        last.parse::<usize>().unwrap() - first.parse::<usize>().unwrap()
    };
    let log = registry.server.take_log();
    let blob = stored.layers().pop().unwrap();
    let ranges = log
        .iter()
        .filter(|request| request.gets(&blob))
        .map(|request| request.header("range").unwrap());
    assert!(ranges.map(length).sum::<usize>() < bytes.len() / 4);

    let serve_whole = |bytes: Vec<u8>| {
        let blob = blob.clone();
        registry.intercept(
            move |request, usual| {
                if request.gets(&blob) { Response::ok(&*bytes) } else { usual() }
            },
        );
        check(&reference, &[]).run()
    };
    assert_eq!(serve_whole(bytes.clone()).report().findings, expected.findings);
    let mut altered = bytes;
    altered[4 << 20] ^= 1;
    serve_whole(altered).assert_code(2).assert_stderr("does not match its digest");
}
