//! What every connection has in common: trust, time-outs, and words for what went wrong.

mod tls;

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::redirect::Policy;

pub use tls::{Identity, Trust, provider};

use facts::base::text;

const USER_AGENT: &str = concat!("loadline/", env!("CARGO_PKG_VERSION"));
const QUOTED_CHARS: usize = 300;

/// How to reach registries.
#[derive(Clone, Debug)]
pub struct Network {
    /// PEM files of authorities to trust beside the system's.
    pub ca_certs: Vec<PathBuf>,
    /// Do without TLS, even beyond loopback.
    pub plain_http: bool,
    /// The longest silence to wait through.
    pub timeout: Duration,
    pub retries: u32,
}

impl Network {
    pub const TIMEOUT_SECONDS: u64 = 30;
    pub const RETRIES: u32 = 4;

    pub fn permits(&self, url: &Url) -> bool {
        url.scheme() == "https" || (url.scheme() == "http" && (self.plain_http || is_loopback(url)))
    }
}

impl Default for Network {
    fn default() -> Self {
        let timeout = Duration::from_secs(Self::TIMEOUT_SECONDS);
        Self { ca_certs: Vec::new(), plain_http: false, timeout, retries: Self::RETRIES }
    }
}

/// The client follows no redirect: its caller decides who sees a login.
pub fn client(tls: rustls::ClientConfig, timeout: Duration) -> ClientBuilder {
    let builder = Client::builder().user_agent(USER_AGENT).redirect(Policy::none());
    builder.tls_backend_preconfigured(tls).timeout(timeout)
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// `HOST[:PORT]`: the rest of a URL can hold a signature.
pub fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// The error and all beneath it, which `source` alone does not reach inside an `io::Error`.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

pub fn cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    causes(error).find_map(<dyn Error>::downcast_ref)
}

pub fn is_timeout(error: &(dyn Error + 'static)) -> bool {
    cause::<reqwest::Error>(error).is_some_and(reqwest::Error::is_timeout)
}

/// The innermost cause, which names no URL.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    match causes(error).last() {
        Some(cause) if !cause.is::<reqwest::Error>() => cause.to_string(),
        _ => "the request failed".to_owned(),
    }
}

/// A server's words, cut to a line that is safe to print.
pub fn quote(words: &str) -> String {
    text::inert(&words.trim().chars().take(QUOTED_CHARS).collect::<String>()).into_owned()
}
