//! Reads and judges the images of an audit, several at once.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};

use super::identity::Identity;
use super::jobs;
use super::out::{OutDir, Saved};
use super::results::{Audit, Row, Share};
use super::rows::{Fatal, Task};
use super::shard::Shard;
use super::sources::{Entry, Sources};
use crate::platforms::Opened;
use analysis::deployment::Source as VolumeSource;
use analysis::host;
use analysis::options::Options;
use facts::base::digest::{Algorithm, Digest};
use read::source::name::Name;
use read::source::oci::NotAnImage;
use read::source::registry::Pool;
use read::source::{self, ReadOptions, Source};

pub struct Runner<'a> {
    pub options: &'a Options,
    /// Of all but the image and its containers that decides a verdict.
    pub settings: Digest,
    pub read: ReadOptions<'a>,
    pub pool: &'a Pool,
    pub out: Option<&'a OutDir>,
    pub shard: Option<Shard>,
    pub jobs: usize,
    /// Is called as each image is done, with the number of all.
    pub on_done: &'a (dyn Fn(usize) + Sync),
}

enum Done {
    Image(Vec<Row>, Option<Identity>),
    Artifact,
}

impl Runner<'_> {
    pub fn run(&self, sources: &Sources) -> Result<Audit> {
        let expires = self.options.policy.next_expiry().map(ToString::to_string);
        let queue = self.shard.unwrap_or(Shard { index: 0, count: 1 }).part(&sources.images);
        let all = jobs::each(&queue, self.jobs, |&(reference, entry)| {
            let workloads = sources.workloads.get(reference).map_or(&[][..], Vec::as_slice);
            let task = Task { reference, is_named: !matches!(entry, Entry::Deployed), workloads };
            let done = self.outcome(task, entry)?;
            (self.on_done)(queue.len());
            Ok((reference, done))
        })?;
        let (mut rows, mut artifacts, mut identities) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (reference, done) in all {
            match done {
                Done::Image(own, identity) => {
                    identities.extend(identity.map(|identity| (reference.clone(), identity)));
                    rows.extend(own);
                }
                Done::Artifact => artifacts.push(reference.clone()),
            }
        }
        let share = self.shard.map(|Shard { index, count }| {
            let named = sources.images.iter().filter(|(_, entry)| !matches!(entry, Entry::Tag));
            let names: Vec<_> = named.map(|(name, _)| name).collect();
            let plan = self.settings_with((names, &sources.patterns, &sources.workloads));
            Share { index, count, plan, expires, identities }
        });
        Ok(Audit::new(host::columns(&self.options.targets), rows, artifacts, share))
    }

    /// The settings name the build, so the standard library's hash is the same wherever they are.
    fn settings_with(&self, more: impl Hash) -> Digest {
        let mut hasher = DefaultHasher::new();
        more.hash(&mut hasher);
        Digest::of(Algorithm::Sha256, format!("{} {}", self.settings, hasher.finish()).as_bytes())
    }

    fn outcome(&self, task: Task, entry: &Entry) -> Result<Done> {
        if let Entry::Unlisted(why) = entry {
            return Ok(Done::Image(task.unreadable(why), None));
        }
        let error = match self.rows(task) {
            Ok(done) => return Ok(done),
            Err(error) if error.is::<Fatal>() => return Err(error),
            Err(error) => error,
        };
        self.out.inspect(|out| out.forget(task.reference));
        if matches!(entry, Entry::Tag) && task.workloads.is_empty() && error.is::<NotAnImage>() {
            return Ok(Done::Artifact);
        }
        let (why, known) = (format!("{error:#}"), source::cannot_read(task.reference) + ": ");
        Ok(Done::Image(task.unreadable(&why.replacen(&known, "", 1)), None))
    }

    /// Nothing tells whether a directory of this machine has changed.
    fn mounts_directory(&self, task: Task) -> bool {
        let configured = self.options.containers.iter().map(|it| &it.deployment);
        let deployments = task
            .workloads
            .iter()
            .map(|it| &it.deployment)
            .chain(configured)
            .chain([&self.options.given]);
        deployments.flat_map(|it| &it.volumes).any(|it| matches!(it.source, VolumeSource::Host(_)))
    }

    fn rows(&self, task: Task) -> Result<Done> {
        let (reference, settings) =
            (task.reference, self.settings_with((task.is_named, task.workloads)));
        let saved = self.out.and_then(|out| out.saved(reference));
        let earlier = saved.as_ref().map(|saved| saved.identity.clone());
        let saved =
            saved.filter(|saved| saved.settings == settings && !self.mounts_directory(task));
        let save = |saved: Saved| -> Result<Done> {
            self.out.map(|out| out.save(reference, &saved)).transpose().map_err(Fatal)?;
            Ok(saved.into())
        };

        // Opening an archive may take as long as reading it, so a file is known by its bytes.
        let of_file = |earlier: Option<&Identity>| match self.out.is_some() || self.shard.is_some()
        {
            true => Identity::of_file(reference, earlier, self.read.cache),
            false => Ok(None),
        };
        let file = of_file(earlier.as_ref())?;
        let saved = match (saved, &file) {
            (Some(saved), Some(file)) if *file == saved.identity => return Ok(saved.into()),
            (Some(saved), Some(file)) if file.content == saved.identity.content => {
                return save(Saved { identity: file.clone(), ..saved });
            }
            (Some(saved), None)
                if self.is_still_in_registry(reference, &saved).unwrap_or(false) =>
            {
                return Ok(saved.into());
            }
            (saved, _) => saved,
        };
        let sources = source::open(reference, self.pool, self.read)?;
        let Some(identity) = file.clone().or_else(|| Identity::of_sources(&sources)) else {
            return Ok(Done::Image(self.check(task, sources)?, None));
        };
        if let Some(saved) = saved.filter(|saved| identity.has_same_layers(&saved.identity)) {
            sources.iter().try_for_each(Source::confirm)?;
            return Ok(saved.into());
        }
        let blobs =
            sources.iter().map(Source::blobs).collect::<Option<Vec<_>>>().map(|it| it.concat());
        let rows = self.check(task, sources)?;
        if let Some(after) = of_file(file.as_ref())? {
            ensure!(after.content == identity.content, "it changed while it was checked");
        }
        save(Saved { settings, identity, blobs, rows })
    }

    /// Asks with `HEAD` alone, since a registry may count each `GET` of a manifest against an allowance.
    fn is_still_in_registry(&self, reference: &str, saved: &Saved) -> Result<bool> {
        let (Some(blobs), Some((_, name))) = (&saved.blobs, reference.split_once("://")) else {
            return Ok(false);
        };
        let Name { host, repository, version } = name.parse()?;
        let repository = self.pool.repository(&host, &repository, self.read.network)?;
        Ok(repository.digest_of(&version.unwrap_or_default())?.as_ref()
            == Some(&saved.identity.content)
            && blobs.iter().all(|(digest, size)| repository.confirm(digest, *size).is_ok()))
    }

    fn check(&self, task: Task, sources: Vec<Source>) -> Result<Vec<Row>> {
        // An audit that is cut off must not leave the old rows beside the new reports.
        self.out.inspect(|out| out.forget(task.reference));
        task.judge(Opened::new(sources, task.reference, self.read), self.options, self.out)
    }
}

impl From<Saved> for Done {
    fn from(saved: Saved) -> Self {
        Self::Image(saved.rows, Some(saved.identity))
    }
}
