//! The real programs: `docker-registry`, Docker, Apptainer and OpenSSL.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{BASIC, PASSWORD, Response, Server, USER};
use crate::support::{Format, Image, tool};

/// A private authority, and a certificate from it for 127.0.0.1.
pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let request =
            "req -x509 -newkey rsa:2048 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1";
        let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
        for rest in [
            "-subj /CN=ca -keyout ca.key -out ca.pem",
            &format!("-subj /CN=leaf -keyout leaf.key -out leaf.pem {leaf}"),
        ] {
            tool(
                Command::new("openssl")
                    .args(request.split(' '))
                    .args(rest.split(' '))
                    .current_dir(&directory),
            );
        }
        Self(directory)
    }

    /// `ca.pem`, `ca.key`, `leaf.pem` or `leaf.key`.
    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Issues tokens to `USER`, good for all of `team/app`.
    fn token_service(&self) -> Server {
        let pem = fs::read_to_string(self.file("ca.pem")).unwrap();
        let certificate: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let header = json!({ "alg": "RS256", "typ": "JWT", "x5c": [certificate] });
        let claims = json!({
            "iss": "tests", "aud": "registry", "sub": USER, "nbf": now - 60, "exp": now + 3600,
            "access": [{ "type": "repository", "name": "team/app", "actions": ["pull", "push"] }],
        });
        let signed =
            [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        fs::write(self.file("signed"), &signed).unwrap();
        let sign = "dgst -sha256 -sign ca.key -out signature signed";
        tool(Command::new("openssl").args(sign.split(' ')).current_dir(&self.0));
        let token = format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(fs::read(self.file("signature")).unwrap())
        );
        Server::start(move |request| match request.header("authorization") {
            Some(login) if login.ends_with(BASIC) => {
                Response::ok(json!({ "token": token }).to_string())
            }
            _ => Response::new(401),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Logins {
    Open,
    Basic,
    Bearer,
}

/// `docker-registry`.
pub struct Distribution {
    pub host: String,
    child: Child,
    directory: TempDir,
}

impl Distribution {
    /// `certificate` is `leaf` or `ca`; without one, there is no TLS.
    pub fn start(authority: &Authority, certificate: Option<&str>, logins: Logins) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let file = |name: &str| directory.path().join(name);
        let mut config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": file("data") } },
            "http": { "addr": "127.0.0.1:0" },
        });
        if let Some(name) = certificate {
            let [certificate, key] =
                ["pem", "key"].map(|kind| authority.file(&format!("{name}.{kind}")));
            config["http"]["tls"] = json!({ "certificate": certificate, "key": key });
        }
        match logins {
            Logins::Open => {}
            Logins::Basic => {
                tool(
                    Command::new("htpasswd").arg("-Bbc").arg(file("users")).args([USER, PASSWORD]),
                );
                config["auth"] = json!({ "htpasswd": { "realm": "tests", "path": file("users") } });
            }
            Logins::Bearer => {
                let (realm, roots) = (
                    format!("http://{}/token", authority.token_service().address),
                    authority.file("ca.pem"),
                );
                let token = json!({ "realm": realm, "service": "registry", "issuer": "tests", "rootcertbundle": roots });
                config["auth"] = json!({ "token": token });
            }
        }
        fs::write(file("config.yml"), config.to_string()).unwrap();
        let log = File::create(file("log")).unwrap();
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(file("config.yml")).stdout(log.try_clone().unwrap()).stderr(log);
        let mut registry = Self {
            host: String::new(),
            child: command.spawn().expect("docker-registry"),
            directory,
        };
        registry.host = registry.await_address();
        registry
    }

    fn await_address(&mut self) -> String {
        loop {
            let log = fs::read_to_string(self.directory.path().join("log")).unwrap();
            if let Some((_, rest)) = log.split_once("listening on ") {
                return rest.split(['"', ',']).next().unwrap().into();
            }
            assert!(self.child.try_wait().unwrap().is_none(), "docker-registry ended: {log}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// A directory for `DOCKER_CONFIG` with the login for `host`.
    pub fn login_for(&self, host: &str) -> PathBuf {
        let directory = self.directory.path().join("docker");
        fs::create_dir_all(&directory).unwrap();
        fs::write(
            directory.join("config.json"),
            json!({ "auths": { host: { "auth": BASIC } } }).to_string(),
        )
        .unwrap();
        directory
    }

    /// The digest of `team/app:TAG`, straight from the disk.
    pub fn tagged(&self, tag: &str) -> Option<String> {
        let tags = self
            .directory
            .path()
            .join("data/docker/registry/v2/repositories/team/app/_manifests/tags");
        fs::read_to_string(tags.join(tag).join("current/link")).ok()
    }
}

impl Drop for Distribution {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// An image in the real engine, removed on drop with every name it was given.
pub struct DockerImage {
    pub id: String,
}

impl DockerImage {
    pub fn load(image: &Image, name: &str) -> Self {
        // No two tests share an ID, so none removes another's image.
        let archive =
            image.clone().config("Labels", json!({ "name": name })).write(Format::DockerArchive);
        let said = tool(Command::new("docker").args(["load", "--quiet", "--input", archive.arg()]));
        let id = said.split_whitespace().last().unwrap().to_owned();
        tool(Command::new("docker").args(["tag", &id, name]));
        Self { id }
    }

    pub fn inspect(&self) -> Value {
        serde_json::from_str::<Value>(&tool(Command::new("docker").args(["inspect", &self.id])))
            .unwrap()[0]
            .take()
    }
}

impl Drop for DockerImage {
    fn drop(&mut self) {
        Command::new("docker").args(["rmi", "--force", &self.id]).output().ok();
    }
}

/// Builds `directory/name` with Apptainer.
pub fn sif(image: &Image, directory: &Path, name: &str) -> String {
    let (layout, path) = (image.write(Format::OciLayout), directory.join(name));
    let mut build = Command::new("apptainer");
    tool(build.args(["build", "--disable-cache"]).arg(&path).arg(format!("oci:{}", layout.arg())));
    path.to_str().unwrap().into()
}
