//! The Docker Engine API, which Podman serves too.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use serde_json::Value;

use super::endpoint::Endpoint;
use crate::source::net::{self, Identity, Network, Trust};
use facts::base::limits;

/// Docker writes the whole image to disk before it sends the first byte.
const EXPORT_PATIENCE: Duration = Duration::from_secs(3600);

pub struct Api {
    /// With no version in the path, the engine answers in its own.
    origin: String,
    client: Client,
    timeout: Duration,
}

impl Api {
    /// `None` for an endpoint that serves no API.
    pub fn new(endpoint: &Endpoint, network: &Network) -> Result<Option<Self>> {
        let client =
            |trust: Trust| anyhow::Ok(net::client(trust.config()?, EXPORT_PATIENCE).no_proxy());
        let (origin, builder) = match endpoint {
            Endpoint::Socket(path) => {
                ("http://docker".to_owned(), client(Trust::default())?.unix_socket(path.clone()))
            }
            Endpoint::Tcp { address, certificates: None } => {
                (format!("http://{address}"), client(Trust::default())?)
            }
            Endpoint::Tcp { address, certificates: Some(directory) } => {
                (format!("https://{address}"), client(trust_in(directory)?)?)
            }
            Endpoint::Program(_) => return Ok(None),
        };
        Ok(Some(Self { origin, client: builder.build()?, timeout: network.timeout }))
    }

    /// `None` if the engine has no such thing.
    pub fn document(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.get(path, Some(self.timeout))?.map(body).transpose()
    }

    pub fn stream(&self, path: &str) -> Result<Response> {
        self.get(path, None)?.context("the image was removed")
    }

    fn get(&self, path: &str, deadline: Option<Duration>) -> Result<Option<Response>> {
        let mut request = self.client.get(format!("{}{path}", self.origin)).build()?;
        *request.timeout_mut() = deadline;
        let response =
            self.client.execute(request).map_err(|error| anyhow!(net::describe(&error)))?;
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND => Ok(None),
            status => {
                let complaint: Value = serde_json::from_slice(&body(response)?).unwrap_or_default();
                bail!(
                    "it answered {status}: {}",
                    net::quote(complaint["message"].as_str().unwrap_or("no reason"))
                )
            }
        }
    }
}

fn body(response: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    response
        .take(limits::DOCUMENT_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|error| anyhow!(net::describe(&error)))?;
    Ok(bytes)
}

fn trust_in(directory: &Path) -> Result<Trust> {
    let present = |name| Some(directory.join(name)).filter(|path| path.exists());
    let identity =
        present("cert.pem").map(|chain| Identity::read(&chain, &directory.join("key.pem")));
    Ok(Trust {
        authorities: present("ca.pem").into_iter().collect(),
        identity: identity.transpose()?,
    })
}
