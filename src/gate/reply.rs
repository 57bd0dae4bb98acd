//! The answers that the gate gives itself.

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::Body;
use serde::Serialize;
use serde_json::json;

use facts::base::text;

pub type Reply = hyper::Response<Body>;

/// The error codes of the distribution specification.
#[derive(Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    Denied,
    ManifestInvalid,
    Unauthorized,
    Unavailable,
}

pub fn text(body: String) -> Reply {
    typed("text/plain; version=0.0.4; charset=utf-8", body)
}

/// Clients print `message` and drop `detail`, so everything goes into the former.
pub fn error(status: StatusCode, code: Code, message: &str) -> Reply {
    let body = json!({ "errors": [{ "code": code, "message": text::inert(message) }] });
    let mut reply = typed("application/json", body.to_string());
    *reply.status_mut() = status;
    reply
}

/// Unlike 429, this status makes the retries of Podman and skopeo start the push again.
pub fn busy() -> Reply {
    let message = "loadline: too many pushes are waiting to be checked; try again";
    let mut reply = error(StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable, message);
    reply.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("10"));
    reply
}

fn typed(content_type: &'static str, body: String) -> Reply {
    let mut reply = Reply::new(body.into());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}
