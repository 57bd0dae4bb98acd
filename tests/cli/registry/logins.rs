//! Logins are found where users keep them, and go nowhere else.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::servers::{
    BASIC, PASSWORD, Registry, Request, Response, Server, USER, check, fixed, script,
};
use crate::support::{Loadline, Outcome};

fn has_password(request: &Request) -> bool {
    request.header("authorization") == Some(&format!("Basic {BASIC}"))
}

fn with_basic() -> Registry {
    let (registry, _) = Registry::holding(&fixed());
    let challenge = || Response::new(401).with("www-authenticate", r#"Basic realm="tests""#);
    registry
        .intercept(move |request, usual| if has_password(request) { usual() } else { challenge() });
    registry
}

/// A token expires when it has fetched a manifest. Also returns how many were issued.
fn with_bearer(is_entitled: fn(&Request) -> bool) -> (Registry, Arc<AtomicUsize>) {
    let ((registry, _), issued) = (Registry::holding(&fixed()), Arc::new(AtomicUsize::new(0)));
    let (counter, expired) = (Arc::clone(&issued), AtomicUsize::new(0));
    let issuer = Server::start(move |request| {
        let asked = format!("{}{}", request.target, String::from_utf8_lossy(&request.body));
        if !is_entitled(request)
            || !asked.contains("scope=repository%3Ateam%2Fapp%3Apull&service=a%2Cb")
        {
            return Response::new(401);
        }
        Response::ok(
            json!({ "access_token": (counter.fetch_add(1, Ordering::SeqCst) + 1).to_string() })
                .to_string(),
        )
    });
    let challenge = format!(r#"Bearer realm="http://{}/token",service="a,b""#, issuer.address);
    registry.intercept(move |request, usual| {
        let token = request
            .header("authorization")
            .and_then(|login| login.strip_prefix("Bearer ")?.parse().ok());
        let Some(token) = token.filter(|&token: &usize| token > expired.load(Ordering::SeqCst))
        else {
            return Response::new(401).with("www-authenticate", &challenge);
        };
        expired.fetch_max(if request.gets("/manifests/") { token } else { 0 }, Ordering::SeqCst);
        usual()
    });
    (registry, issued)
}

fn home_with(path: &str, config: Value) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, config.to_string()).unwrap();
    home
}

fn docker_login(registry: &Registry, login: Value) -> TempDir {
    home_with(".docker/config.json", json!({ "auths": { registry.host(): login } }))
}

#[track_caller]
fn run(registry: &Registry, home: &TempDir) -> Outcome {
    let outcome = check(&registry.reference("v1"), &[])
        .env("HOME", home.path())
        .env("PATH", home.path())
        .run();
    assert!(
        ![PASSWORD, BASIC].iter().any(|secret| outcome.to_string().contains(secret)),
        "{outcome}"
    );
    outcome
}

#[test]
fn every_login_file_is_read() {
    let registry = with_basic();
    let config = |key: &str| json!({ "auths": { key: { "auth": BASIC, "identitytoken": "" } } });
    for path in
        [".docker/config.json", ".config/containers/auth.json", ".apptainer/docker-config.json"]
    {
        run(&registry, &home_with(path, config(registry.host()))).assert_code(0);
    }
    for key in [format!("https://{}/v2/", registry.host()), format!("{}/team", registry.host())] {
        run(&registry, &home_with(".docker/config.json", config(&key))).assert_code(0);
    }
    for (variable, value, path) in [
        ("DOCKER_CONFIG", "a", "a/config.json"),
        ("REGISTRY_AUTH_FILE", "a.json", "a.json"),
        ("XDG_RUNTIME_DIR", "a", "a/containers/auth.json"),
    ] {
        let home = home_with(path, config(registry.host()));
        let run = check(&registry.reference("v1"), &[]).env("HOME", home.path());
        run.env(variable, home.path().join(value)).run().assert_code(0);
    }
}

#[test]
fn helpers_are_asked_and_never_quoted() {
    let registry = with_basic();
    for config in
        [json!({ "credsStore": "vault" }), json!({ "credHelpers": { registry.host(): "vault" } })]
    {
        let home = home_with(".docker/config.json", config);
        run(&registry, &home).assert_code(2).assert_stderr("docker-credential-vault cannot be run");
        let answer =
            format!("read host; echo '{}'", json!({ "Username": USER, "Secret": PASSWORD }));
        script(home.path(), "docker-credential-vault", &answer);
        run(&registry, &home).assert_code(0);
        script(home.path(), "docker-credential-vault", &format!("{answer}; exit 1"));
        run(&registry, &home).assert_code(2).assert_stderr("docker-credential-vault failed");
    }
}

#[test]
fn a_refusal_says_which_login_is_needed() {
    for registry in [with_basic(), with_bearer(has_password).0] {
        let advice = format!("docker login {}", registry.host());
        run(&registry, &tempfile::tempdir().unwrap()).assert_code(2).assert_stderr(&advice);
        let home = docker_login(&registry, json!({ "username": "mallory", "password": PASSWORD }));
        run(&registry, &home)
            .assert_code(2)
            .assert_stderr(".docker/config.json")
            .assert_stderr(&advice);
    }
}

#[test]
fn a_token_is_renewed_when_it_expires() {
    let (registry, issued) = with_bearer(has_password);
    run(&registry, &docker_login(&registry, json!({ "auth": BASIC }))).assert_code(0);
    assert_eq!(issued.load(Ordering::SeqCst), 2);
}

#[test]
fn an_identity_token_is_exchanged() {
    let (registry, _) = with_bearer(|request| {
        String::from_utf8_lossy(&request.body)
            .contains(&format!("grant_type=refresh_token&refresh_token={PASSWORD}"))
    });
    run(
        &registry,
        &docker_login(&registry, json!({ "auth": "dXNlcjo=", "identitytoken": PASSWORD })),
    )
    .assert_code(0);
}

#[test]
fn a_public_image_needs_no_working_helper() {
    let (registry, _) = with_bearer(|_| true);
    run(&registry, &home_with(".docker/config.json", json!({ "credsStore": "absent" })))
        .assert_code(0);
}

#[test]
fn a_login_does_not_follow_a_redirect() {
    let ((registry, _), (store, _)) = (Registry::holding(&fixed()), Registry::holding(&fixed()));
    let elsewhere = store.host().to_owned();
    registry.intercept(move |request, usual| {
        match (has_password(request), request.gets("/blobs/")) {
            (false, _) => Response::new(401).with("www-authenticate", "Basic realm=tests"),
            (_, true) => Response::new(307)
                .with("location", format!("http://{elsewhere}{}?key={PASSWORD}", request.target)),
            _ => usual(),
        }
    });
    let home = docker_login(&registry, json!({ "auth": BASIC }));
    run(&registry, &home).assert_code(0);
    let challenge = format!(r#"Bearer realm="http://{}/token""#, store.host());
    store.intercept(move |_, _| Response::new(401).with("www-authenticate", &challenge));
    run(&registry, &home).assert_code(2).assert_stderr("401");
    let log = store.server.take_log();
    assert!(log.iter().all(|request| request.header("authorization").is_none()));

    let challenge = format!(r#"Bearer realm="http://{}/token""#, store.host());
    store.intercept(move |request, usual| match request.header("authorization") {
        None if request.gets("/token") => Response::ok(r#"{"token": "anybody"}"#),
        Some("Bearer anybody") => usual(),
        _ => Response::new(401).with("www-authenticate", &challenge),
    });
    run(&registry, &home).assert_code(0);
}

#[test]
fn logins_come_from_variables_and_a_store_beats_a_stale_entry() {
    let (registry, _) = Registry::holding(&fixed());
    registry.intercept(|request, usual| {
        let refusal = Response::new(401).with("www-authenticate", "Basic realm=tests");
        if has_password(request) { usual() } else { refusal }
    });
    let pull = || check(&registry.reference("v1"), &[]);
    let auths = |auth: &str| json!({ "auths": { registry.host(): { "auth": auth } } });
    pull().run().assert_code(2);
    pull().env("DOCKER_AUTH_CONFIG", &*auths(BASIC).to_string()).run().assert_code(0);
    let named = pull().env("APPTAINER_DOCKER_USERNAME", USER);
    named.env("APPTAINER_DOCKER_PASSWORD", PASSWORD).run().assert_code(0);

    let directory = tempfile::tempdir().unwrap();
    let (path, name) = (directory.path(), directory.path().to_str().unwrap());
    std::fs::write(path.join("docker-config.json"), auths(BASIC).to_string()).unwrap();
    pull().env("APPTAINER_CONFIGDIR", name).run().assert_code(0);

    let mut stale = auths("Y2k6c3RhbGU=");
    stale["credsStore"] = "mock".into();
    std::fs::write(path.join("config.json"), stale.to_string()).unwrap();
    let answer = json!({ "Username": USER, "Secret": PASSWORD });
    crate::servers::script(
        path,
        "docker-credential-mock",
        &format!("read -r host; echo '{answer}'"),
    );
    pull().env("DOCKER_CONFIG", name).env("PATH", name).run().assert_code(0);
}

#[test]
fn a_secret_is_never_repeated() {
    let registry = Registry::start();
    registry.intercept(|request, _| match request.header("authorization") {
        None => Response::new(401).with("www-authenticate", "Basic realm=tests"),
        Some(login) => {
            Response::new(403).body(json!({ "errors": [{ "message": login }] }).to_string())
        }
    });
    run(&registry, &docker_login(&registry, json!({ "auth": BASIC })))
        .assert_code(2)
        .assert_stderr("Basic <secret>");
    let outcome =
        check(&format!("docker://{USER}:{PASSWORD}@{}/team/app:v1", registry.host()), &[]).run();
    assert!(!outcome.assert_code(2).stderr.contains(PASSWORD), "{outcome}");
}

#[test]
fn a_login_for_no_host_only_goes_to_a_registry_on_the_command_line() {
    let registry = with_basic();
    let name = format!("{}/team/app:v1", registry.host());
    let pods = json!({ "spec": { "containers": [{ "name": "app", "image": name }] } }).to_string();
    let audit = |more: &[&str]| {
        Loadline::new(&[&["audit", "-"], more].concat())
            .env("APPTAINER_DOCKER_USERNAME", USER)
            .env("APPTAINER_DOCKER_PASSWORD", PASSWORD)
            .stdin(pods.clone())
            .run()
    };
    audit(&[])
        .assert_code(2)
        .assert_stdout("only counts for a registry that the command line names");
    assert!(!registry.server.take_log().iter().any(has_password));
    audit(&[&registry.reference("v1")]).assert_code(0);
}
