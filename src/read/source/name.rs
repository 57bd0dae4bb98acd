//! The names of images in registries and engines, as Docker spells them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex_lite::Regex;

use facts::base::digest::Digest;

pub const DOCKER_HUB: &str = "docker.io";
const NAME_BYTES: usize = 255;

/// `[HOST/]REPOSITORY[:TAG][@DIGEST]`, with Docker Hub's defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub host: String,
    pub repository: RepositoryName,
    pub version: Option<Version>,
}

/// Safe to put in a URL as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryName(String);

/// What names a manifest within a repository. Safe to put in a URL as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    Tag(String),
    Digest(Digest),
}

type Grammar = LazyLock<Result<Regex, regex_lite::Error>>;

static HOST: Grammar =
    LazyLock::new(|| Regex::new(r"^([A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$"));
static COMPONENT: Grammar = LazyLock::new(|| Regex::new(r"^[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*$"));
static TAG: Grammar = LazyLock::new(|| Regex::new(r"^\w[\w.-]{0,127}$"));

fn follows(grammar: &Grammar, text: &str) -> bool {
    grammar.as_ref().is_ok_and(|grammar| grammar.is_match(text))
}

impl FromStr for Name {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (rest, digest) =
            text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        // Such a name is never quoted: what stands before the `@` may be a password.
        ensure!(
            digest.is_none_or(|digest| !digest.contains('/')),
            "a name holds no login; use `docker login`"
        );
        let (rest, tag) = match rest.rsplit_once(':') {
            Some((rest, tag)) if !tag.contains('/') => (rest, Some(Version::tag(tag)?)),
            _ => (rest, None),
        };
        let (host, path) = match rest.split_once('/') {
            Some(("index.docker.io" | "registry-1.docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, rest),
        };
        ensure!(follows(&HOST, host), "`{host}` is not a host name");
        let mut repository: RepositoryName = path.parse()?;
        if host == DOCKER_HUB && !path.contains('/') {
            repository.0.insert_str(0, "library/");
        }
        let digest = digest.map(str::parse).transpose()?.map(Version::Digest);
        Ok(Self { host: host.to_owned(), repository, version: digest.or(tag) })
    }
}

/// The registry that an argument names, be it an image, a pattern or a whole registry. A bare
/// `app:1.0` names none: it is mostly meant for the local engine.
pub fn host_in(argument: &str) -> Option<String> {
    let prefixed = ["docker://", "oras://"].iter().find_map(|it| argument.strip_prefix(it));
    let (first, _) = match prefixed {
        // Alone, `app:1.0` is an image on Docker Hub, and `example.com:5000` a registry.
        Some(rest) if !rest.contains('/') && !is_whole_registry(rest) => ("library", rest),
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => argument.split_once('/')?,
    };
    let host = format!("{first}/a").parse::<Name>().ok()?.host;
    (prefixed.is_some() || first.contains(['.', ':']) || first == host).then_some(host)
}

/// Whether what follows `docker://` is a host alone.
fn is_whole_registry(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "0"));
    (host.contains('.') || host == "localhost") && port.parse::<u16>().is_ok()
}

impl FromStr for RepositoryName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_valid =
            text.len() <= NAME_BYTES && text.split('/').all(|part| follows(&COMPONENT, part));
        ensure!(
            is_valid,
            "`{text}` is not a repository name: use lower-case letters, digits, `.`, `_`, `-` and `/`"
        );
        Ok(Self(text.to_owned()))
    }
}

impl RepositoryName {
    /// Stands where a request for a registry's list of repositories has a name.
    pub fn catalog() -> Self {
        Self("_catalog".to_owned())
    }

    /// What a token must allow for it to be read.
    pub fn scope(&self) -> String {
        if *self == Self::catalog() {
            "registry:catalog:*".to_owned()
        } else {
            format!("repository:{self}:pull")
        }
    }
}

impl Version {
    fn tag(text: &str) -> Result<Self> {
        ensure!(follows(&TAG, text), "`{text}` is not a tag");
        Ok(Self::Tag(text.to_owned()))
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::Tag("latest".to_owned())
    }
}

impl FromStr for Version {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains(':') { text.parse().map(Self::Digest) } else { Self::tag(text) }
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tag(tag) => f.write_str(tag),
            Self::Digest(digest) => digest.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_arguments_name_a_registry() {
        for (argument, host) in [
            ("docker://nvcr.io/nvidia/pytorch:25.01", Some("nvcr.io")),
            ("docker://example.com:5000", Some("example.com:5000")),
            ("docker://example.com/ml/*:v2*", Some("example.com")),
            ("docker://ubuntu:24.04", Some(DOCKER_HUB)),
            ("oras://localhost/a:1", Some("localhost")),
            ("nvcr.io/nvidia/pytorch:25.01", Some("nvcr.io")),
            ("team/app:1", None),
            ("app:1", None),
            ("./pods.json", None),
        ] {
            assert_eq!(host_in(argument).as_deref(), host, "{argument}");
        }
    }

    fn parts(text: &str) -> String {
        let name: Name = text.parse().unwrap();
        format!("{} {} {}", name.host, name.repository, name.version.unwrap_or_default())
    }

    #[test]
    fn defaults_are_dockers() {
        assert_eq!(parts("ubuntu"), "docker.io library/ubuntu latest");
        assert_eq!(parts("nvidia/cuda:12.4.1-base"), "docker.io nvidia/cuda 12.4.1-base");
        assert_eq!(parts("index.docker.io/ubuntu:24.04"), "docker.io library/ubuntu 24.04");
        assert_eq!(parts("localhost/a"), "localhost a latest");
        assert_eq!(parts("[::1]:5000/a/b:c"), "[::1]:5000 a/b c");
    }

    #[test]
    fn a_digest_outranks_a_tag() {
        let digest = format!("sha256:{}", "a".repeat(64));
        assert_eq!(parts(&format!("host:1/a:v1@{digest}")), format!("host:1 a {digest}"));
    }

    #[test]
    fn nothing_that_could_bend_a_url_is_a_name() {
        for text in [
            "",
            "/a",
            "a/",
            "A",
            "a/../b",
            "./a",
            "a?b",
            "a:b#",
            "a b",
            "h.io/a%2f",
            "u:p@h.io/a",
            "a:b\n",
        ] {
            assert!(text.parse::<Name>().is_err(), "{text}");
        }
    }
}
