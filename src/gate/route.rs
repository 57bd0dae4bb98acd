//! Sorts requests by what they could do to the registry.
//!
//! Only known kinds of write are passed on, each under a path that is spelt anew from its parts.
//! So the registry cannot see a manifest in a request where the gate saw none.

use std::fmt;

use hyper::Method;
use percent_encoding::percent_decode_str;

use read::source::name::{RepositoryName, Version};

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    Health,
    Metrics,
    /// A read or a deletion. It is passed on without a body, so it can store nothing.
    Bodiless,
    /// Bytes of a blob, for this path.
    Upload(RepositoryName, String),
    Token(String),
    Manifest(Push),
    Unknown,
}

/// Where a manifest is to be stored.
#[derive(Debug, PartialEq, Eq)]
pub struct Push {
    pub repository: RepositoryName,
    pub version: Version,
}

impl Route {
    pub fn of(method: &Method, path: &str) -> Self {
        match (method, path) {
            (&Method::GET | &Method::HEAD, "/healthz") => Self::Health,
            (&Method::GET, "/metrics") => Self::Metrics,
            (&Method::GET | &Method::HEAD | &Method::OPTIONS, _) => Self::Bodiless,
            (&Method::DELETE, _) if path.starts_with("/v2/") => Self::Bodiless,
            (&Method::POST | &Method::PUT | &Method::PATCH, _) => {
                let decoded = percent_decode_str(path).decode_utf8();
                decoded.ok().and_then(|path| Self::of_write(method, &path)).unwrap_or(Self::Unknown)
            }
            _ => Self::Unknown,
        }
    }

    fn of_write(method: &Method, path: &str) -> Option<Self> {
        let segments: Vec<&str> = path.strip_prefix('/')?.split('/').collect();
        let named = |segments: &[&str]| segments.join("/").parse::<RepositoryName>().ok();
        let upload = |repository| Self::Upload(repository, path.to_owned());
        match (method, &segments[..]) {
            (&Method::PUT, ["v2", name @ .., "manifests", version]) => Some(Self::Manifest(Push {
                repository: named(name)?,
                version: version.parse().ok()?,
            })),
            (
                &Method::POST,
                ["v2", name @ .., "blobs", "uploads"] | ["v2", name @ .., "blobs", "uploads", ""],
            ) => named(name).map(upload),
            (_, ["v2", name @ .., "blobs", "uploads", id]) if is_upload_id(id) => {
                named(name).map(upload)
            }
            // Some registries issue tokens themselves, and OAuth asks for one with a POST.
            (&Method::POST, [.., "token" | "auth"]) if !segments.contains(&"manifests") => {
                named(&segments).map(|_| Self::Token(path.to_owned()))
            }
            _ => None,
        }
    }
}

fn is_upload_id(id: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.=~:".contains(&byte);
    id.bytes().all(is_plain) && id.bytes().any(|byte| byte != b'.')
}

impl Push {
    pub fn path(&self) -> String {
        format!("/v2/{}/manifests/{}", self.repository, self.version)
    }
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if matches!(self.version, Version::Tag(_)) { ':' } else { '@' };
        write!(f, "{}{mark}{}", self.repository, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_may_be_named_like_a_route() {
        let path = "/v2/a/blobs/uploads/manifests/v1";
        assert!(
            matches!(Route::of(&Method::PUT, path), Route::Manifest(push) if push.path() == path)
        );
        let path = "/v2/team/manifests/blobs/uploads/1";
        assert_eq!(
            Route::of(&Method::PUT, path),
            Route::Upload("team/manifests".parse().unwrap(), path.to_owned())
        );
    }

    #[test]
    fn an_escaped_path_is_spelt_anew() {
        let route = Route::of(&Method::PUT, "/v2/a/%6danifests%2Fv1");
        assert!(matches!(route, Route::Manifest(push) if push.path() == "/v2/a/manifests/v1"));
    }

    #[test]
    fn a_token_is_no_disguise() {
        assert_eq!(
            Route::of(&Method::POST, "/service/token"),
            Route::Token("/service/token".to_owned())
        );
        assert_eq!(Route::of(&Method::POST, "/v2/a/manifests/token"), Route::Unknown);
    }
}
