//! Passes a request to the registry and its answer back, holding neither body.

use std::io;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::header::{
    AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, HeaderMap, HeaderValue, LINK, LOCATION,
    WWW_AUTHENTICATE,
};
use hyper::http::request::Parts;
use reqwest::redirect::Policy;
use reqwest::{Body, Client, Url};

use super::reply::{self, Code, Reply};
use read::source::name::RepositoryName;
use read::source::net::{self, Network, Trust};

/// A body that stays silent for this long is given up.
pub const IDLE: Duration = Duration::from_secs(300);

const LOGIN_PATIENCE: Duration = Duration::from_secs(30);
const NO_UPLOAD: &str = "00000000-0000-0000-0000-000000000000";

const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// The starts of header names with which a server can be told to see another request than was made.
const REDIRECTING: [&str; 7] = [
    "x-forwarded-",
    "forwarded",
    "x-http-method",
    "x-method-override",
    "x-original-",
    "x-rewrite-",
    "expect",
];

pub struct Proxy {
    client: Client,
    upstream: Url,
    /// The gate's own.
    scheme: &'static str,
}

impl Proxy {
    pub fn new(upstream: &Url, scheme: &'static str, network: &Network) -> Result<Self> {
        ensure!(
            network.permits(upstream),
            "the upstream has no TLS and is not on loopback; to allow that, add --plain-http"
        );
        let tls = Trust::of_registry(&net::authority(upstream), &network.ca_certs).config()?;
        // No overall time-out: a large layer may take any time, as long as it moves.
        let builder = Client::builder().redirect(Policy::none()).connect_timeout(network.timeout);
        let builder = if net::is_loopback(upstream) { builder.no_proxy() } else { builder };
        Ok(Self {
            client: builder.tls_backend_preconfigured(tls).build()?,
            upstream: upstream.clone(),
            scheme,
        })
    }

    pub async fn forward(&self, head: &Parts, path: &str, body: Option<Body>) -> Reply {
        let mut url = self.upstream.clone();
        url.set_path(path);
        url.set_query(head.uri.query());
        if url.query_pairs().any(|(name, _)| name == "_method") {
            return reply::error(
                StatusCode::FORBIDDEN,
                Code::Denied,
                "loadline: a method cannot be overridden",
            );
        }
        let mut headers = end_to_end(&head.headers, &REDIRECTING);
        headers.remove(HOST);
        if body.is_none() && headers.get(CONTENT_LENGTH).is_some_and(|len| len != "0") {
            headers.remove(CONTENT_LENGTH);
        }
        let mut request = reqwest::Request::new(head.method.clone(), url);
        (*request.headers_mut(), *request.body_mut()) = (headers, body);
        match self.client.execute(request).await {
            Ok(response) => {
                let (answer, body) = Reply::from(response).into_parts();
                let mut reply = Reply::new(stream(body).unwrap_or_default());
                (*reply.status_mut(), *reply.headers_mut()) =
                    (answer.status, end_to_end(&answer.headers, &[]));
                self.point_at_gate(head, reply.headers_mut());
                reply
            }
            Err(error) => {
                let message =
                    format!("loadline: the registry cannot be reached: {}", net::describe(&error));
                reply::error(StatusCode::BAD_GATEWAY, Code::Unavailable, &message)
            }
        }
    }

    /// The registry's challenge, if it would not let this client push. It is asked by an empty write
    /// to an upload that does not exist, which needs the same rights and changes nothing.
    pub async fn demand_login(&self, head: &Parts, repository: &RepositoryName) -> Option<Reply> {
        let mut url = self.upstream.clone();
        url.set_path(&format!("/v2/{repository}/blobs/uploads/{NO_UPLOAD}"));
        let mut request = self.client.patch(url).header(CONTENT_LENGTH, 0).timeout(LOGIN_PATIENCE);
        if let Some(login) = head.headers.get(AUTHORIZATION) {
            request = request.header(AUTHORIZATION, login);
        }
        // Any other answer leaves it to the requests that follow.
        let response = request.send().await.ok()?;
        let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter().cloned();
        (response.status() == StatusCode::UNAUTHORIZED)
            .then(|| self.challenge(head, &challenges.collect::<Vec<_>>()))
    }

    /// Relays the challenges that met the gate's reads, widened to the push that the client wants.
    pub fn challenge(&self, head: &Parts, challenges: &[HeaderValue]) -> Reply {
        let mut reply =
            reply::error(StatusCode::UNAUTHORIZED, Code::Unauthorized, "authentication required");
        for challenge in challenges {
            reply
                .headers_mut()
                .append(WWW_AUTHENTICATE, replaced(challenge, ":pull\"", ":pull,push\""));
        }
        self.point_at_gate(head, reply.headers_mut());
        reply
    }

    /// Keeps the client from being sent around the gate. Links to other hosts, such as a blob
    /// store, stay as they are.
    fn point_at_gate(&self, head: &Parts, headers: &mut HeaderMap) {
        let asked = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
        let scheme =
            asked("x-forwarded-proto").filter(|&scheme| scheme == "https").unwrap_or(self.scheme);
        let upstream = format!("{}/", self.upstream.origin().ascii_serialization());
        for (name, value) in headers.iter_mut() {
            match (name, asked(HOST.as_str())) {
                (&LOCATION | &LINK, _) => *value = replaced(value, &upstream, "/"),
                (&WWW_AUTHENTICATE, Some(host)) => {
                    *value = replaced(
                        value,
                        &format!("realm=\"{upstream}"),
                        &format!("realm=\"{scheme}://{host}/"),
                    );
                }
                _ => {}
            }
        }
    }
}

fn replaced(value: &HeaderValue, old: &str, new: &str) -> HeaderValue {
    let edited = value.to_str().ok().and_then(|text| text.replacen(old, new, 1).parse().ok());
    edited.unwrap_or_else(|| value.clone())
}

fn end_to_end(headers: &HeaderMap, unwanted_starts: &[&str]) -> HeaderMap {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let local: Vec<&str> =
        listed.flat_map(|names| names.split(',')).map(str::trim).chain(HOP_BY_HOP).collect();
    let is_kept = |name: &str| {
        !local.iter().any(|local| local.eq_ignore_ascii_case(name))
            && !unwanted_starts.iter().any(|start| name.starts_with(start))
    };
    let kept = headers.iter().filter(|(name, _)| is_kept(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// `None` for a body that is known to be empty.
pub fn stream<B>(body: B) -> Option<Body>
where
    B: hyper::body::Body<Data = Bytes> + Send + Unpin + 'static,
    B::Error: std::error::Error + Send + Sync,
{
    let next = |mut body: B| async move {
        io::Result::Ok(next_data(&mut body).await?.map(|data| (data, body)))
    };
    (!body.is_end_stream()).then(|| Body::wrap_stream(futures_util::stream::try_unfold(body, next)))
}

/// `None` at the body's end.
pub async fn next_data<B>(body: &mut B) -> io::Result<Option<Bytes>>
where
    B: hyper::body::Body<Data = Bytes> + Unpin,
    B::Error: std::error::Error + Send + Sync + 'static,
{
    let frame = tokio::time::timeout(IDLE, body.frame()).await?;
    let frame = frame.transpose().map_err(io::Error::other)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
