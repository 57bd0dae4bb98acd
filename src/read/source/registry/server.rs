//! Sends one request to a registry, and follows its redirects.

use std::error::Error;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode, Url};

use super::retry::Failure;
use crate::source::name::DOCKER_HUB;
use crate::source::net::{self, Network, Trust};

const REDIRECTS: usize = 10;

pub struct Server {
    /// As the user names it, and as logins are filed.
    pub host: String,
    pub network: Network,
    /// With the scheme to try first.
    origin: Url,
    /// Set once the scheme is certain.
    settled: OnceLock<Url>,
    /// Loopback is never reached through a proxy, as in Docker.
    direct: Client,
    proxied: Client,
}

/// What to ask for.
pub struct Call {
    pub method: Method,
    pub headers: HeaderMap,
}

impl Server {
    pub fn named(host: &str, network: &Network) -> Result<Arc<Self>> {
        let scheme = if network.plain_http { "http" } else { "https" };
        let address = if host == DOCKER_HUB { "registry-1.docker.io" } else { host };
        let origin = format!("{scheme}://{address}")
            .parse()
            .with_context(|| format!("`{host}` is not a host"))?;
        Self::new(host.to_owned(), origin, OnceLock::new(), network)
    }

    /// The registry at exactly this origin.
    pub fn at(origin: &Url, network: &Network) -> Result<Arc<Self>> {
        Self::new(net::authority(origin), origin.clone(), OnceLock::from(origin.clone()), network)
    }

    fn new(
        host: String,
        origin: Url,
        settled: OnceLock<Url>,
        network: &Network,
    ) -> Result<Arc<Self>> {
        let tls = Trust::of_registry(&host, &network.ca_certs).config()?;
        let direct = net::client(tls.clone(), network.timeout).no_proxy().build()?;
        let proxied = net::client(tls, network.timeout).build()?;
        Ok(Arc::new(Self { host, network: network.clone(), origin, settled, direct, proxied }))
    }

    pub fn owns(&self, url: &Url) -> bool {
        self.settled.get().unwrap_or(&self.origin).origin() == url.origin()
    }

    /// Asks the registry itself for `path`.
    pub fn call(
        &self,
        path: &str,
        call: &Call,
        login: Option<&HeaderValue>,
    ) -> Result<Response, Failure> {
        let send = |origin: &Url| {
            let mut url = origin.clone();
            let (path, query) =
                path.split_once('?').map_or((path, None), |(path, it)| (path, Some(it)));
            url.set_path(path);
            url.set_query(query);
            self.follow(url, call, login)
        };
        if let Some(origin) = self.settled.get() {
            return send(origin);
        }
        let mut plain = self.origin.clone();
        let may_be_plain = net::is_loopback(&plain)
            && plain.scheme() == "https"
            && plain.set_scheme("http").is_ok();
        let origin = if may_be_plain && !self.speaks_tls()? { plain } else { self.origin.clone() };
        let response = send(&origin)?;
        // That is how a TLS server answers plain HTTP: the handshake only broke by chance.
        if origin != self.origin
            && response.status() == StatusCode::BAD_REQUEST
            && self.speaks_tls()?
        {
            return Err(Failure::Passing(anyhow!("{} answered 400 Bad Request", self.host), None));
        }
        self.settled.get_or_init(|| origin);
        Ok(response)
    }

    /// A bad certificate is no reason to do without TLS.
    fn speaks_tls(&self) -> Result<bool, Failure> {
        match self.direct.get(format!("{}v2/", self.origin)).send() {
            Ok(_) => Ok(true),
            Err(error) => match net::cause::<rustls::Error>(&error) {
                None | Some(rustls::Error::InvalidMessage(_)) => Ok(false),
                Some(_) => Err(self.failure(&error, &self.origin)),
            },
        }
    }

    /// The login goes to the origin of `url` and to no other.
    pub fn follow(
        &self,
        mut url: Url,
        call: &Call,
        login: Option<&HeaderValue>,
    ) -> Result<Response, Failure> {
        let entitled = url.origin();
        for _ in 0..=REDIRECTS {
            let mut headers = call.headers.clone();
            headers.extend(
                login
                    .filter(|_| url.origin() == entitled)
                    .map(|login| (AUTHORIZATION, login.clone())),
            );
            let response =
                self.send(call.method.clone(), &url, |request| request.headers(headers))?;
            let location =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else { return Ok(response) };
            let next = location.to_str().ok().and_then(|location| url.join(location).ok());
            url = next
                .with_context(|| format!("{} sent a malformed redirect", net::authority(&url)))?;
        }
        Err(anyhow!("{} redirects more than {REDIRECTS} times", self.host).into())
    }

    pub fn send(
        &self,
        method: Method,
        url: &Url,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        if !self.network.permits(url) {
            let (host, other) = (&self.host, net::authority(url));
            return Err(anyhow!(
                "{host} refers to {other} without TLS; to allow that, add --plain-http"
            )
            .into());
        }
        let client = if net::is_loopback(url) { &self.direct } else { &self.proxied };
        complete(client.request(method, url.clone()))
            .send()
            .map_err(|error| self.failure(&error, url))
    }

    /// Reads no more than `most` bytes.
    pub fn body(&self, response: Response, most: u64) -> Result<Vec<u8>, Failure> {
        let (url, mut bytes) = (response.url().clone(), Vec::new());
        response.take(most).read_to_end(&mut bytes).map_err(|error| self.failure(&error, &url))?;
        Ok(bytes)
    }

    pub fn failure(&self, error: &(dyn Error + 'static), url: &Url) -> Failure {
        Failure::of_connection(error, &net::authority(url), &self.network)
    }
}
