//! A repository's tags and a registry's catalog, page by page.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::header::{HeaderMap, LINK};
use serde::Deserialize;

use super::repository::Repository;
use super::retry::Retries;
use super::server::Call;
use facts::base::limits;

#[derive(Deserialize)]
struct Page {
    #[serde(alias = "repositories")]
    tags: Option<Vec<String>>,
}

/// Without those that hold signatures and attestations.
pub fn tags(repository: &Repository) -> Result<BTreeSet<String>> {
    let mut tags = names(repository, "tags/list")?;
    tags.retain(|tag| !tag.starts_with("sha256-"));
    Ok(tags)
}

/// `catalog` is the repository of `RepositoryName::catalog`.
pub fn repositories(catalog: &Repository) -> Result<BTreeSet<String>> {
    names(catalog, "")
}

/// A short page need not be the last, and some registries ignore `last`, so only `Link` leads on.
fn names(repository: &Repository, path: &str) -> Result<BTreeSet<String>> {
    let (server, call) =
        (&repository.server, Call { method: Method::GET, headers: HeaderMap::new() });
    let (mut names, mut asked) = (BTreeSet::new(), HashSet::new());
    let mut next = Some(path.to_owned());
    while let Some(page) = next {
        let (headers, body) = Retries::new(&server.network).run(|| {
            let response = repository.attempt(&page, &call)?;
            Ok((response.headers().clone(), server.body(response, limits::DOCUMENT_BYTES)?))
        })?;
        let Page { tags } = serde_json::from_slice(&body).context("its list is malformed")?;
        names.extend(tags.unwrap_or_default());
        ensure!(asked.insert(page), "the pages of its list go round in a circle");
        let most = limits::AUDITED_IMAGES;
        ensure!(
            names.len().max(asked.len()) <= most,
            "its list is longer than the limit of {most}"
        );
        next = next_query(&headers).map(|query| format!("{path}?{query}"));
    }
    Ok(names)
}

/// Only the query is taken from the link, so that the login goes nowhere else.
fn next_query(headers: &HeaderMap) -> Option<&str> {
    let values = headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links =
        values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, parameters)| parameters.contains("next"))?;
    Some(url.split_once('?')?.1)
}
