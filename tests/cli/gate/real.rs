//! Real clients push through the gate to `docker-registry`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::servers::{
    Authority, Distribution, DockerImage, Gate, Logins, MISSING_SYMBOL, fixed, shadowed, sif,
};
use crate::support::{Format, Image, Outcome, digest, tool};

/// `push` is given the image, its name at the gate, and a directory with the login.
fn refuses_and_admits(
    logins: Logins,
    has_tls: bool,
    push: impl Fn(&Image, &str, &Path) -> Outcome,
) {
    let authority = Authority::new();
    let registry = Distribution::start(&authority, Some("leaf"), logins);
    let [ca, certificate, key] =
        ["ca.pem", "leaf.pem", "leaf.key"].map(|name| authority.file(name));
    let options = ["--ca-cert", &ca, "--tls-cert", &certificate, "--tls-key", &key];
    let gate =
        Gate::start(&format!("https://{}", registry.host), &options[..if has_tls { 6 } else { 2 }]);
    let (login, name) =
        (registry.login_for(&gate.address), |tag| format!("{}/team/app:{tag}", gate.address));
    fs::copy(&ca, login.join("ca.crt")).unwrap();

    let refused = push(&shadowed(), &name("bad"), &login);
    assert!(refused.code != 0 && refused.to_string().contains(MISSING_SYMBOL), "{refused}");
    assert_eq!(registry.tagged("bad"), None);

    push(&fixed(), &name("good"), &login).assert_code(0);
    let mut pull = Command::new("skopeo");
    pull.args(["inspect", "--raw", "--tls-verify=false", "--authfile"])
        .arg(login.join("config.json"));
    let pulled = digest(tool(pull.arg(format!("docker://{}", name("good")))).as_bytes());
    assert_eq!(registry.tagged("good").as_ref(), Some(&pulled));
    assert_eq!(gate.stop().last().unwrap()["digest"], pulled);
}

fn outcome(command: &mut Command) -> Outcome {
    command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")).into()
}

#[test]
#[ignore = "needs Docker, skopeo and docker-registry"]
fn docker() {
    for logins in [Logins::Basic, Logins::Bearer] {
        refuses_and_admits(logins, false, |image, name, login| {
            let _image = DockerImage::load(image, name);
            outcome(Command::new("docker").args(["push", name]).env("DOCKER_CONFIG", login))
        });
    }
}

#[test]
#[ignore = "needs skopeo and docker-registry"]
fn skopeo() {
    refuses_and_admits(Logins::Bearer, true, |image, name, login| {
        let (layout, mut skopeo) = (image.write(Format::OciLayout), Command::new("skopeo"));
        skopeo
            .args(["copy", "--dest-cert-dir"])
            .arg(login)
            .arg("--authfile")
            .arg(login.join("config.json"));
        outcome(skopeo.arg(format!("oci:{}", layout.arg())).arg(format!("docker://{name}")))
    });
}

#[test]
#[ignore = "needs crane, skopeo and docker-registry"]
fn crane() {
    refuses_and_admits(Logins::Basic, true, |image, name, login| {
        let (layout, mut crane) = (image.write(Format::OciLayout), Command::new("crane"));
        crane.env("DOCKER_CONFIG", login).env("SSL_CERT_FILE", login.join("ca.crt"));
        outcome(crane.args(["push", layout.arg(), name]))
    });
}

#[test]
#[ignore = "needs Apptainer, skopeo and docker-registry"]
fn apptainer() {
    refuses_and_admits(Logins::Basic, false, |image, name, login| {
        let (directory, mut apptainer) = (tempfile::tempdir().unwrap(), Command::new("apptainer"));
        apptainer.args(["push", "--no-https", "--authfile"]).arg(login.join("config.json"));
        outcome(apptainer.arg(sif(image, directory.path(), "a.sif")).arg(format!("oras://{name}")))
    });
}
