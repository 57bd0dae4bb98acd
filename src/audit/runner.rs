//! Reads and judges the images of an audit, several at once.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::identity::Identity;
use super::jobs;
use super::out::{OutDir, Saved};
use super::results::{Audit, Cause, Cell, Row, Share};
use super::shard::Shard;
use super::sources::Entry;
use crate::platforms;
use analysis::finding::Finding;
use analysis::host::{self, Column};
use analysis::options::Options;
use analysis::report::Report;
use facts::base::digest::{Algorithm, Digest};
use read::source::oci::NotAnImage;
use read::source::registry::Pool;
use read::source::{self, ReadOptions, Source};

pub struct Runner<'a> {
    pub options: &'a Options,
    /// Of all but the image that decides a verdict.
    pub settings: Digest,
    pub read: ReadOptions<'a>,
    pub pool: &'a Pool,
    pub out: Option<&'a OutDir>,
    pub shard: Option<Shard>,
    pub jobs: usize,
    /// Is called as each image is done.
    pub on_done: &'a (dyn Fn() + Sync),
}

enum Done {
    Image(Row, Option<Identity>),
    Artifact(String),
}

/// What ends the whole audit, unlike an image that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Fatal(anyhow::Error);

impl Runner<'_> {
    pub fn run(&self, images: &BTreeMap<String, Entry>) -> Result<Audit> {
        let expires = self.options.policy.next_expiry().map(ToString::to_string);
        let is_own = |(position, _): &(usize, _)| self.shard.is_none_or(|it| it.has(*position));
        let queue: Vec<_> =
            images.iter().enumerate().filter(is_own).map(|(_, image)| image).collect();
        let all = jobs::each(&queue, self.jobs, |(reference, entry)| {
            self.outcome(reference, entry).inspect(|_| (self.on_done)())
        })?;
        let (mut rows, mut artifacts, mut identities) = (Vec::new(), Vec::new(), BTreeMap::new());
        for done in all {
            match done {
                Done::Image(row, identity) => {
                    identities.extend(identity.map(|identity| (row.image.clone(), identity)));
                    rows.push(row);
                }
                Done::Artifact(reference) => artifacts.push(reference),
            }
        }
        let plan = format!("{} {:?}", self.settings, images.keys());
        let plan = Digest::of(Algorithm::Sha256, plan.as_bytes());
        let share = self.shard.map(|Shard { index, count }| Share {
            index,
            count,
            plan,
            expires,
            identities,
        });
        Ok(Audit::new(host::columns(&self.options.targets), rows, artifacts, share))
    }

    fn outcome(&self, reference: &str, entry: &Entry) -> Result<Done> {
        let unreadable =
            |why: &str| Done::Image(Row::of_unreadable(source::shown(reference), why), None);
        if let Entry::Unlisted(why) = entry {
            return Ok(unreadable(why));
        }
        let error = match self.row(reference) {
            Ok(done) => return Ok(done),
            Err(error) if error.is::<Fatal>() => return Err(error),
            Err(error) => error,
        };
        self.out.inspect(|out| out.forget(reference));
        if matches!(entry, Entry::Tag) && error.is::<NotAnImage>() {
            return Ok(Done::Artifact(reference.to_owned()));
        }
        let (why, known) = (format!("{error:#}"), source::cannot_read(reference) + ": ");
        Ok(unreadable(&why.replacen(&known, "", 1)))
    }

    fn row(&self, reference: &str) -> Result<Done> {
        let saved = self.out.and_then(|out| out.saved(reference));
        let earlier = saved.as_ref().map(|saved| saved.identity.clone());
        let saved = saved.filter(|saved| saved.settings == self.settings);

        // Opening an archive may take as long as reading it, so a file is known by its bytes.
        let of_file = |earlier: Option<&Identity>| match self.out.is_some() || self.shard.is_some()
        {
            true => Identity::of_file(reference, earlier, self.read.cache),
            false => Ok(None),
        };
        let file = of_file(earlier.as_ref())?;
        if let (Some(file), Some(saved)) = (&file, &saved)
            && file.content == saved.identity.content
        {
            if *file != saved.identity {
                self.save(&saved.row, file)?;
            }
            return Ok(Done::Image(saved.row.clone(), Some(file.clone())));
        }
        let sources = source::open(reference, self.pool, self.read)?;
        let Some(identity) = file.clone().or_else(|| Identity::of_sources(&sources)) else {
            return Ok(Done::Image(self.check(reference, sources)?, None));
        };
        if let Some(saved) = saved.filter(|saved| identity.has_same_layers(&saved.identity)) {
            sources.iter().try_for_each(Source::confirm)?;
            return Ok(Done::Image(saved.row, Some(identity)));
        }
        let row = self.check(reference, sources)?;
        if let Some(after) = of_file(file.as_ref())? {
            ensure!(after.content == identity.content, "it changed while it was checked");
        }
        self.save(&row, &identity)?;
        Ok(Done::Image(row, Some(identity)))
    }

    fn check(&self, reference: &str, sources: Vec<Source>) -> Result<Row> {
        // An audit that is cut off must not leave the old row beside the new report.
        self.out.inspect(|out| out.forget(reference));
        let report = platforms::judge(sources, reference, self.read, self.options)?;
        let page = self.out.map(|out| out.write_report(reference, &report));
        let page = page.transpose().map_err(Fatal)?;
        Ok(Row {
            image: reference.to_owned(),
            digest: report.origin.digest.clone(),
            read_from: report.origin.place(),
            unreadable: None,
            cells: report.targets.iter().map(|it| cell(&report, it, page.clone())).collect(),
        })
    }

    fn save(&self, row: &Row, identity: &Identity) -> Result<(), Fatal> {
        let Some(out) = self.out else { return Ok(()) };
        let (settings, identity) = (self.settings.clone(), identity.clone());
        out.save(&Saved { settings, identity, row: row.clone() }).map_err(Fatal)
    }
}

fn cell(report: &Report, target: &Column, page: Option<String>) -> Cell {
    let cause = |finding: &Finding| Cause {
        rule: finding.rule.to_owned(),
        subject: finding.subject.clone(),
        gpu: finding.gpu().map(|arch| arch.to_string()),
        message: report.message_of(finding),
        fix: finding.fix.text_beside_lines(),
    };
    let causes =
        report.findings_on(target).filter(|it| report.is_blocked_by(it)).map(cause).collect();
    Cell { standing: report.standing_on(target), causes, report: page }
}
