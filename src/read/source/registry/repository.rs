//! The manifests and blobs of one repository, read with one login.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::auth::{self, AuthSession, Credentials};
use super::documents::Documents;
use super::retry::{Failure, Retries};
use super::server::{Call, Server};
use crate::scan::cache::Stamp;
use crate::source::name::{RepositoryName, Version};
use crate::source::net;
use crate::source::oci::Descriptor;
use facts::base::digest::{Algorithm, Digest};
use facts::base::limits::{self, MIB};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const DIGEST_HEADER: &str = "docker-content-digest";
/// A token can expire between being issued and being used.
const LOGINS_PER_REQUEST: usize = 3;
const ERROR_BYTES: u64 = 64 * 1024;

#[derive(Clone)]
pub struct Repository {
    pub(super) server: Arc<Server>,
    name: RepositoryName,
    session: Arc<AuthSession>,
    /// Where one run reads many images, which may share a configuration.
    pub(super) documents: Option<Arc<Documents>>,
}

pub struct Manifest {
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(String);

impl Repository {
    pub fn new(server: Arc<Server>, name: RepositoryName, credentials: Credentials) -> Self {
        Self {
            server,
            session: Arc::new(AuthSession::new(name.clone(), credentials)),
            name,
            documents: None,
        }
    }

    /// Verified against the digest that names it or, for a tag, the one that the registry states.
    pub fn manifest(&self, version: &Version) -> Result<Manifest> {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(MANIFEST_TYPES))]);
        let (path, call) = (format!("manifests/{version}"), Call { method: Method::GET, headers });
        let limit = limits::DOCUMENT_BYTES;
        let (headers, bytes) = Retries::new(&self.server.network).run(|| {
            let response = self.attempt(&path, &call)?;
            Ok((response.headers().clone(), self.server.body(response, limit + 1)?))
        })?;
        ensure!(
            bytes.len() as u64 <= limit,
            "its manifest is larger than the limit of {} MiB",
            limit / MIB
        );
        let header = |name: &str| {
            headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
        };
        let is_schema_1 = header(CONTENT_TYPE.as_str()).contains("distribution.manifest.v1");
        ensure!(!is_schema_1, "it has a schema 1 manifest, which is not supported");
        let stated = match version {
            Version::Digest(digest) => Some(digest.clone()),
            Version::Tag(_) => header(DIGEST_HEADER).parse().ok(),
        };
        let digest = stated.unwrap_or_else(|| Digest::of(Algorithm::Sha256, &bytes));
        digest.verify(&bytes).context("its manifest")?;
        Ok(Manifest { bytes, digest })
    }

    /// What a name stands for now, if the registry says. Docker Hub does not count this as a pull.
    pub fn digest_of(&self, version: &Version) -> Result<Option<Digest>> {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(MANIFEST_TYPES))]);
        let (path, call) = (format!("manifests/{version}"), Call { method: Method::HEAD, headers });
        let response = Retries::new(&self.server.network).run(|| self.attempt(&path, &call))?;
        Ok(response.headers().get(DIGEST_HEADER).and_then(|it| it.to_str().ok()?.parse().ok()))
    }

    /// Makes sure, without downloading it, that this login may read the blob here.
    pub fn confirm(&self, digest: &Digest, expected: u64) -> Result<()> {
        let (path, call) =
            (format!("blobs/{digest}"), Call { method: Method::HEAD, headers: HeaderMap::new() });
        let response = Retries::new(&self.server.network).run(|| self.attempt(&path, &call))?;
        let size = response
            .headers()
            .get(CONTENT_LENGTH)
            .and_then(|size| size.to_str().ok()?.parse().ok());
        let size: u64 = size.unwrap_or(expected);
        ensure!(size == expected, "it has {size} bytes where {expected} are expected");
        Ok(())
    }

    pub(super) fn stamp(&self, blob: &Descriptor) -> Stamp {
        Stamp::of_blob(&self.server.host, &blob.digest, blob.size)
    }

    /// One try, with whatever login it takes. Only a success is returned.
    pub(super) fn attempt(&self, path: &str, call: &Call) -> Result<Response, Failure> {
        let Self { server, name, session, .. } = self;
        let slash = if path.is_empty() || path.starts_with('?') { "" } else { "/" };
        for _ in 0..LOGINS_PER_REQUEST {
            let login = session.header(server)?;
            let mut response =
                server.call(&format!("/v2/{name}{slash}{path}"), call, login.as_ref())?;
            let is_own = server.owns(response.url());
            if !is_own
                && response.status() == StatusCode::UNAUTHORIZED
                && let Some(token) = auth::anonymous_token(server, response.headers())
            {
                response = server.follow(response.url().clone(), call, Some(&token))?;
            }
            match response.status() {
                status if status.is_success() => return Ok(response),
                StatusCode::UNAUTHORIZED if is_own => {
                    session.renew(server, login.as_ref(), response.headers())?
                }
                StatusCode::FORBIDDEN if is_own => {
                    return Err(anyhow!(
                        "{}: {}",
                        self.complaint(response),
                        session.refusal(server)
                    )
                    .into());
                }
                StatusCode::NOT_FOUND => {
                    let what = path.replacen("s/", " ", 1);
                    return Err(anyhow!(NotFound(format!(
                        "{name} has no {what}: {}",
                        self.complaint(response)
                    )))
                    .into());
                }
                status => {
                    let headers = response.headers().clone();
                    return Err(Failure::of_status(
                        status,
                        &headers,
                        anyhow!(self.complaint(response)),
                    ));
                }
            }
        }
        Err(session.refusal(server).into())
    }

    /// The status, and the message if the body has one in the registry's format.
    fn complaint(&self, response: Response) -> String {
        let answer = format!("{} answered {}", net::authority(response.url()), response.status());
        let body = self.server.body(response, ERROR_BYTES).unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match body["errors"][0]["message"].as_str() {
            Some(message) => format!("{answer} ({})", net::quote(&self.session.redact(message))),
            None => answer,
        }
    }
}
