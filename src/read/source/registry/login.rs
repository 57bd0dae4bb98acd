//! Finds the login that Docker, Podman or Apptainer has stored for a registry.

use std::path::PathBuf;
use std::{env, fs, io};

use docker_credential::{CredentialRetrievalError as Error, DockerCredential};
use serde_json::Value;

use crate::source::name::{DOCKER_HUB, RepositoryName};
use crate::source::net;
use crate::source::tools::docker_directory;

/// Docker files its own registry under this name, and helpers know it by no other.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// The variable that holds a whole configuration.
const INLINE: &str = "DOCKER_AUTH_CONFIG";

/// Deliberately neither `Debug` nor `Display`.
pub enum Secret {
    Password { user: String, password: String },
    IdentityToken(String),
}

pub enum Login {
    /// With the file or the variable that it is from.
    Found(Secret, String),
    /// There may be one, but it cannot be had, for this reason. A public image needs none.
    Unavailable(String),
    Absent,
}

/// Which of the user's logins a registry may get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Only one that is stored for it, since someone else may have chosen the registry.
    OwnHost,
    /// Also one that is tied to no host.
    AnyHost,
}

pub fn find(host: &str, repository: &RepositoryName, scope: Scope) -> Login {
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let mut configurations = Vec::new();
    configurations.extend(variable(INLINE).map(|text| (INLINE.to_owned(), Ok(text.into_bytes()))));
    configurations.extend(files().iter().map(|file| (file.display().to_string(), fs::read(file))));
    let mut outcome = Login::Absent;
    for (place, bytes) in configurations {
        match find_in(bytes, host, repository) {
            Ok(Some(secret)) => return Login::Found(secret, place),
            Err(why) if matches!(outcome, Login::Absent) => {
                outcome = Login::Unavailable(format!("{place}: {why}"));
            }
            _ => {}
        }
    }
    // These name no registry, so a login that was stored for this one comes first.
    for program in ["APPTAINER", "SINGULARITY"] {
        let [user, password] = ["USERNAME", "PASSWORD"].map(|it| format!("{program}_DOCKER_{it}"));
        if let Some((name, password)) = variable(&user).zip(variable(&password)) {
            return match scope {
                Scope::AnyHost => Login::Found(Secret::Password { user: name, password }, user),
                Scope::OwnHost => Login::Unavailable(format!(
                    "{user} only counts for a registry that the command line names"
                )),
            };
        }
    }
    outcome
}

fn files() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = |path| env::home_dir().map(|home| home.join(path));
    let podman = |directory: PathBuf| directory.join("containers/auth.json");
    let apptainer = |directory: PathBuf| directory.join("docker-config.json");
    let candidates = [
        variable("REGISTRY_AUTH_FILE"),
        docker_directory().map(|directory| directory.join("config.json")),
        variable("XDG_RUNTIME_DIR").map(podman),
        Some(format!("/run/containers/{}/auth.json", rustix::process::getuid().as_raw()).into()),
        variable("XDG_CONFIG_HOME").or_else(|| home(".config")).map(podman),
        variable("APPTAINER_CONFIGDIR").or_else(|| home(".apptainer")).map(apptainer),
        variable("SINGULARITY_CONFIGDIR").or_else(|| home(".singularity")).map(apptainer),
    ];
    candidates.into_iter().flatten().collect()
}

/// No error quotes the file or a helper's output, since either may hold a secret.
fn find_in(
    bytes: io::Result<Vec<u8>>,
    host: &str,
    repository: &RepositoryName,
) -> Result<Option<Secret>, String> {
    let mut config: Value = match bytes {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| "it is not valid JSON")?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.to_string()),
    };
    drop_blanks(&mut config);
    // Podman can file a login under a namespace, and the longest one wins.
    let whole = format!("{host}/{repository}");
    let mut scopes = std::iter::successors(Some(&*whole), |scope| Some(scope.rsplit_once('/')?.0));
    let scoped = scopes.find(|&scope| scope != host && config["auths"].get(scope).is_some());
    let key = scoped.unwrap_or(if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host });
    let is_filed_by_host = host == DOCKER_HUB
        && config["auths"].get(key).is_none()
        && config["auths"].get(host).is_some();
    let key = if is_filed_by_host { host } else { key };
    let helper =
        config["credHelpers"][key].as_str().or(config["credsStore"].as_str()).unwrap_or_default();
    let helper = format!("docker-credential-{}", net::quote(helper));
    // With a store, Docker disregards an entry that was left in the file.
    if config["credsStore"].is_string() && scoped.is_none() {
        config.as_object_mut().map(|fields| fields.remove("auths"));
    }
    match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), key) {
        Ok(DockerCredential::UsernamePassword(_, password)) if password.is_empty() => Ok(None),
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(Some(Secret::Password { user, password }))
        }
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(Secret::IdentityToken(token))),
        Err(Error::NoCredentialConfigured) => Ok(None),
        Err(Error::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            Ok(None)
        }
        Err(Error::HelperCommunicationError) => Err(format!("{helper} cannot be run")),
        Err(Error::HelperFailure { .. } | Error::MalformedHelperResponse) => {
            Err(format!("{helper} failed"))
        }
        Err(_) => Err(format!("its entry for {host} is malformed")),
    }
}

/// To Docker, an empty string is an absent value.
fn drop_blanks(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| field != "");
        fields.values_mut().for_each(drop_blanks);
    }
}
