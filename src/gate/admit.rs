//! Checks every image that a manifest leads to.

use std::collections::HashSet;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::header::HeaderValue;
use serde::{Deserialize, Serialize};

use super::manifest;
use super::verdict::{Blocker, Ruling};
use analysis::options::Options;
use analysis::pipeline;
use facts::base::digest::{Algorithm, Digest};
use facts::base::limits;
use read::scan::cache::Cache;
use read::scan::{Silent, Verification};
use read::source::name::Version;
use read::source::oci::Descriptor;
use read::source::registry::{
    self, Content, Credentials, NotFound, Repository, Server, Unauthorized,
};
use read::source::{Platforms, ReadOptions, Source};

/// All that a check needs besides the push.
pub struct Checker {
    pub registry: Arc<Server>,
    pub cache: Option<Cache>,
    pub options: Options,
}

/// A push, in a form that another process can be given.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub repository: String,
    pub reference: String,
    #[serde(with = "serde_bytes")]
    pub manifest: Vec<u8>,
    /// The client's `Authorization` header.
    pub login: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ruling(Ruling),
    /// There is no verdict on a client that has yet to answer these challenges.
    Unauthorized(Vec<Vec<u8>>),
}

impl Answer {
    pub fn unchecked(error: &anyhow::Error) -> Self {
        Self::Ruling(Ruling::Unchecked(format!("{error:#}")))
    }
}

impl Checker {
    pub fn check(&self, question: &Question) -> Answer {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.decide(question)));
        match outcome.unwrap_or_else(|_| Err(anyhow!("the check crashed"))) {
            Ok(verdict) => Answer::Ruling(verdict),
            Err(error) => match error.downcast::<Unauthorized>() {
                Ok(Unauthorized(challenges)) => {
                    Answer::Unauthorized(challenges.iter().map(|it| it.as_bytes().into()).collect())
                }
                Err(error) => Answer::unchecked(&error),
            },
        }
    }

    fn decide(&self, question: &Question) -> Result<Ruling> {
        let mut login = question.login.as_deref().map(HeaderValue::from_bytes).transpose()?;
        login.iter_mut().for_each(|login| login.set_sensitive(true));
        let (server, name) = (Arc::clone(&self.registry), question.repository.parse()?);
        let repository = Repository::new(server, name, Credentials::Lent(login));
        let admission = Admission { checker: self, repository: &repository, question };
        admission.follow(&question.manifest, 0, &mut HashSet::new())
    }
}

struct Admission<'a> {
    checker: &'a Checker,
    repository: &'a Repository,
    question: &'a Question,
}

impl Admission<'_> {
    fn follow(&self, bytes: &[u8], depth: usize, seen: &mut HashSet<Digest>) -> Result<Ruling> {
        let (document, repository) = (manifest::parse(bytes)?, self.repository);
        let digest = Digest::of(Algorithm::Sha256, bytes);
        match registry::content(&document, repository)? {
            Content::Artifact => Ok(Ruling::Artifact),
            Content::Index(children) => {
                ensure!(
                    depth < limits::INDEX_DEPTH,
                    "its indexes nest deeper than the limit of {depth}"
                );
                worst(children.iter().map(|child| {
                    let name = child
                        .platform
                        .as_ref()
                        .map_or_else(|| child.digest.to_string(), ToString::to_string);
                    self.follow_child(child, depth, seen)
                        .with_context(|| format!("its entry for {name}"))
                }))
            }
            Content::Image => self.check(registry::open_image(repository, &document, digest)?),
            Content::Sifs(layers) => worst(layers.into_iter().map(|layer| {
                let sources = registry::open_sif(repository, layer, &digest, self.read_options())?;
                worst(sources.into_iter().map(|source| self.check(source)))
            })),
        }
    }

    /// The platform that the index states is no reason to skip a child: it can be pulled by digest.
    fn follow_child(
        &self,
        child: &Descriptor,
        depth: usize,
        seen: &mut HashSet<Digest>,
    ) -> Result<Ruling> {
        if !seen.insert(child.digest.clone()) {
            return Ok(Ruling::Artifact);
        }
        ensure!(seen.len() <= limits::MANIFESTS, "it lists more manifests than the limit");
        match self.repository.manifest(&Version::Digest(child.digest.clone())) {
            Err(error) if child.is_plain_blob() && error.is::<NotFound>() => Ok(Ruling::Artifact),
            manifest => self.follow(&manifest?.bytes, depth + 1, seen),
        }
    }

    /// The cache serves all clients, but a layer is only taken from it if this one may read that layer.
    fn check(&self, source: Source) -> Result<Ruling> {
        let mut image = source.read(&self.question.reference, self.read_options())?;
        image.origin.repository = Some(self.question.repository.clone());
        let report = pipeline::judge(&image, &self.checker.options)?;
        Ok(match Blocker::of(&report, &image) {
            Some(blocker) => Ruling::Failed(report.verdict(), blocker),
            None => Ruling::Passed(report.verdict()),
        })
    }

    fn read_options(&self) -> ReadOptions<'_> {
        ReadOptions {
            platforms: Platforms::Every,
            network: &self.checker.registry.network,
            cache: self.checker.cache.as_ref(),
            verification: Verification::DiffIds,
            progress: &Silent,
            extent: None,
        }
    }
}

/// Stops at the first failure.
fn worst(verdicts: impl Iterator<Item = Result<Ruling>>) -> Result<Ruling> {
    let mut so_far = Ruling::Artifact;
    for verdict in verdicts {
        match verdict? {
            Ruling::Artifact => {}
            Ruling::Passed(own) => {
                so_far = Ruling::Passed(so_far.verdict().map_or(own, |it| it.max(own)))
            }
            objection => return Ok(objection),
        }
    }
    Ok(so_far)
}
