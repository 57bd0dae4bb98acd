//! Finds the engine that the user's `docker` or `podman` would talk to.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::EngineKind;
use crate::source::tools::{docker_directory, is_installed};
use facts::base::digest::{Algorithm, Digest};

pub enum Endpoint {
    Socket(PathBuf),
    /// With TLS, the directory of `ca.pem`, `cert.pem` and `key.pem`.
    Tcp {
        address: String,
        certificates: Option<PathBuf>,
    },
    /// Only its own program reaches it: over SSH, or Podman without a service.
    Program(EngineKind),
}

/// `None` if there is no sign of such an engine.
pub fn of(kind: EngineKind) -> Result<Option<Endpoint>> {
    let (chosen, sockets) = match kind {
        EngineKind::Docker => {
            let desktop = docker_directory().map(|directory| directory.join("run/docker.sock"));
            (
                chosen_docker()?,
                [Some("/var/run/docker.sock".into()), runtime("docker.sock"), desktop],
            )
        }
        EngineKind::Podman => {
            let chosen =
                variable("CONTAINER_HOST").map(|host| parse(&host, None, kind)).transpose()?;
            let system =
                rustix::process::geteuid().is_root().then(|| "/run/podman/podman.sock".into());
            // The program knows best which storage is the user's.
            let program = is_installed(kind.program()).then_some(Endpoint::Program(kind));
            (chosen.or(program), [runtime("podman/podman.sock"), system, None])
        }
    };
    Ok(chosen
        .or_else(|| sockets.into_iter().flatten().find(|path| path.exists()).map(Endpoint::Socket)))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn runtime(name: &str) -> Option<PathBuf> {
    Some(Path::new(&variable("XDG_RUNTIME_DIR")?).join(name))
}

fn chosen_docker() -> Result<Option<Endpoint>> {
    if let Some(host) = variable("DOCKER_HOST") {
        let directory =
            || variable("DOCKER_CERT_PATH").map(PathBuf::from).or_else(docker_directory);
        let wants_tls = variable("DOCKER_TLS_VERIFY").or_else(|| variable("DOCKER_TLS")).is_some();
        return parse(
            &host,
            wants_tls.then(|| directory().unwrap_or_default()),
            EngineKind::Docker,
        )
        .map(Some);
    }
    let directory = docker_directory().unwrap_or_default();
    let current = || text_at(&directory.join("config.json"), "/currentContext");
    let Some(context) =
        variable("DOCKER_CONTEXT").or_else(current).filter(|name| name != "default")
    else {
        return Ok(None);
    };
    let id = Digest::of(Algorithm::Sha256, context.as_bytes());
    let kept =
        |kind: &str, name: &str| directory.join("contexts").join(kind).join(id.hex()).join(name);
    let host = text_at(&kept("meta", "meta.json"), "/Endpoints/docker/Host");
    let host = host.with_context(|| format!("the Docker context `{context}` does not exist"))?;
    parse(
        &host,
        Some(kept("tls", "docker")).filter(|directory| directory.is_dir()),
        EngineKind::Docker,
    )
    .map(Some)
}

fn text_at(file: &Path, pointer: &str) -> Option<String> {
    let json: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    json.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn parse(host: &str, certificates: Option<PathBuf>, kind: EngineKind) -> Result<Endpoint> {
    Ok(match host.split_once("://").unwrap_or(("tcp", host)) {
        ("unix", path) => Endpoint::Socket(path.into()),
        ("ssh", _) => Endpoint::Program(kind),
        ("tcp", address) => {
            let address = address.trim_end_matches('/');
            let has_port =
                address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
            let usual = if certificates.is_some() { ":2376" } else { ":2375" };
            Endpoint::Tcp {
                address: format!("{address}{}", if has_port { "" } else { usual }),
                certificates,
            }
        }
        (scheme, _) => {
            bail!("an engine at {scheme}:// cannot be reached; use unix://, tcp:// or ssh://")
        }
    })
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => write!(f, "the engine at {}", path.display()),
            Self::Tcp { address, .. } => write!(f, "the engine at {address}"),
            Self::Program(kind) => f.write_str(kind.program()),
        }
    }
}
