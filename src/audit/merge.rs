//! Joins the shares of an audit, if they belong together and still hold.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

use super::identity::Identity;
use super::jobs;
use super::results::{Audit, Share};
use crate::render::json;
use analysis::policy::Expiry;
use facts::base::digest::Digest;
use facts::base::limits;
use facts::base::text::list;
use read::source::name::{Name, Version};
use read::source::registry::{NotFound, Pool};
use read::source::{self, ReadOptions};

pub struct Merger<'a> {
    pub read: ReadOptions<'a>,
    pub pool: &'a Pool,
    pub jobs: usize,
}

pub struct Merged {
    pub audit: Audit,
    /// The images of which it cannot be told from here whether they have changed.
    pub unconfirmed: Vec<String>,
}

impl Merger<'_> {
    /// Each share comes with the name of its file.
    pub fn merge(&self, shares: Vec<(String, Audit)>) -> Result<Merged> {
        let (first_name, first) = shares.first().context("there is no share to merge")?;
        let (first_name, targets) = (first_name.clone(), first.targets.clone());
        let whole = first.shard.as_ref().map(|share| (share.count, share.plan.clone()));
        let (mut rows, mut artifacts, mut by_index) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (name, audit) in shares {
            ensure!(
                audit.schema_version == json::SCHEMA_VERSION,
                "{name} is from a newer loadline"
            );
            let share = audit.shard.with_context(|| format!("{name} was not made with --shard"))?;
            ensure!(
                whole == Some((share.count, share.plan.clone())),
                "{name} and {first_name} are shares of different audits: their images, options, \
                 builds of loadline or numbers of shares differ"
            );
            if let Some(day) = &share.expires {
                let expiry: Expiry = day.parse().map_err(|why: String| anyhow!(why))?;
                ensure!(
                    !expiry.has_passed(SystemTime::now()),
                    "{name} was made before an ignore expired on {day}; run the shares again"
                );
            }
            let index = share.index;
            ensure!(by_index.insert(index, share).is_none(), "share {index} is given twice");
            rows.extend(audit.images);
            artifacts.extend(audit.artifacts);
        }
        let count = whole.map_or(0, |(count, _)| count.min(limits::AUDITED_IMAGES));
        let missing = (0..count).filter(|it| !by_index.contains_key(it));
        let missing: Vec<_> = missing.map(|it| format!("{it}/{count}")).collect();
        ensure!(
            missing.is_empty(),
            "the audit is not whole: it lacks share {}",
            list(&missing, 16)
        );

        let confirmed = self.confirm(by_index.values())?;
        let audit = Audit::new(targets, rows, artifacts, None);
        let checked = audit.images.iter().filter(|row| row.unreadable.is_none());
        let unconfirmed = checked.filter(|row| !confirmed.contains(&row.image));
        let unconfirmed = unconfirmed.map(|row| row.image.clone()).collect();
        Ok(Merged { audit, unconfirmed })
    }

    /// The images that are what they were. It fails for one that is seen to have changed.
    fn confirm<'s>(&self, shares: impl Iterator<Item = &'s Share>) -> Result<HashSet<&'s String>> {
        let mut images = Vec::new();
        for share in shares {
            images
                .extend(share.identities.iter().map(|(image, identity)| (share, image, identity)));
        }
        let silent_hosts = Mutex::default();
        let confirmed = jobs::each(&images, self.jobs, |&(share, image, then)| {
            let Ok(Some(now)) = self.content_now(image, then, &silent_hosts) else {
                return Ok(None);
            };
            ensure!(
                now == then.content,
                "{image} has changed since share {}/{} checked it; run that share again",
                share.index,
                share.count
            );
            Ok(Some(image))
        })?;
        Ok(confirmed.into_iter().flatten().collect())
    }

    fn content_now(
        &self,
        image: &str,
        then: &Identity,
        silent_hosts: &Mutex<HashSet<String>>,
    ) -> Result<Option<Digest>> {
        if let Some(file) = Identity::of_file(image, Some(then), self.read.cache)? {
            return Ok(Some(file.content));
        }
        let Some((_, name)) = image.split_once("://") else {
            let sources = source::open(image, self.pool, self.read)?;
            return Ok(Identity::of_sources(&sources).map(|it| it.content));
        };
        let Name { host, repository, version } = name.parse()?;
        let hosts = || silent_hosts.lock().unwrap_or_else(PoisonError::into_inner);
        match version.unwrap_or_default() {
            Version::Digest(digest) => Ok(Some(digest)),
            // Waiting for a registry that cannot be reached would take a minute for each image.
            _ if hosts().contains(&host) => Ok(None),
            tag => {
                let repository = self.pool.repository(&host, &repository, self.read.network)?;
                repository.digest_of(&tag).inspect_err(|error| {
                    if !error.is::<NotFound>() {
                        hosts().insert(host.clone());
                    }
                })
            }
        }
    }
}
