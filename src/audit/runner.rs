//! Reads and judges the images of an audit, several at once.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow};

use super::out::OutDir;
use super::results::{Audit, Cause, Cell, Row, Share};
use super::shard::Shard;
use crate::base::digest::{Algorithm, Digest};
use crate::finding::Finding;
use crate::host::{self, Column};
use crate::image::Platform;
use crate::input::source::registry::Pool;
use crate::input::source::{self, ReadOptions, Source};
use crate::options::Options;
use crate::pipeline;
use crate::render::Report;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

pub struct Runner<'a> {
    pub options: &'a Options,
    /// Differs if the options do.
    pub fingerprint: Digest,
    pub read: ReadOptions<'a>,
    pub pool: &'a Pool,
    pub out: Option<&'a OutDir>,
    pub jobs: usize,
    /// Is called as each image is done.
    pub on_done: &'a (dyn Fn() + Sync),
}

/// The targets that would pull the same image of an index.
struct Group {
    platform: Option<Platform>,
    options: Options,
}

/// What ends the whole audit, unlike an image that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Fatal(anyhow::Error);

impl Runner<'_> {
    /// `images` has the reason for each that is known not to be readable.
    pub fn run(
        &self,
        images: &BTreeMap<String, Option<String>>,
        shard: Option<Shard>,
    ) -> Result<Audit> {
        let is_own = |(position, _): &(usize, _)| shard.is_none_or(|shard| shard.has(*position));
        let queue: Vec<_> =
            images.iter().enumerate().filter(is_own).map(|(_, image)| image).collect();
        let (groups, columns) = (self.groups(), host::columns(&self.options.targets));
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let mut rows = Vec::new();
            while let Some((image, failure)) = queue.get(next.fetch_add(1, Ordering::Relaxed))
                && !has_failed.load(Ordering::Relaxed)
            {
                let row = match failure {
                    Some(why) => Err(anyhow!("{why}")),
                    None => self.row(image, &groups, &columns),
                };
                rows.push(match row {
                    Ok(row) => row,
                    Err(error) if error.is::<Fatal>() => {
                        has_failed.store(true, Ordering::Relaxed);
                        return Err(error);
                    }
                    Err(error) => Row::of_unreadable(source::shown(image), format!("{error:#}")),
                });
                (self.on_done)();
            }
            Ok(rows)
        };
        let rows = std::thread::scope(|scope| {
            let spawn =
                |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let workers =
                (0..self.jobs.min(queue.len())).map(spawn).collect::<Result<Vec<_>, _>>()?;
            let results = workers
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|_| Err(anyhow!("a check crashed"))));
            results.collect::<Result<Vec<_>>>()
        })?;
        let plan = format!("{} {:?}", self.fingerprint, images.keys());
        let plan = Digest::of(Algorithm::Sha256, plan.as_bytes());
        let share = shard.map(|Shard { index, count }| Share { index, count, plan });
        Ok(Audit::new(columns, rows.concat(), share))
    }

    fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for target in &self.options.targets {
            let own =
                target.cpu.architecture.as_ref().map(|name| Platform::new("linux", name, None));
            let platform = self.read.platform.cloned().or(own);
            match groups.iter_mut().find(|group| group.platform == platform) {
                Some(group) => group.options.targets.push(target.clone()),
                None => {
                    let options = Options { targets: vec![target.clone()], ..self.options.clone() };
                    groups.push(Group { platform, options });
                }
            }
        }
        groups
    }

    /// An image that has nothing for a node's architecture is read all the same, and fails there.
    fn open(&self, reference: &str, group: &Group) -> Result<Source> {
        let own = ReadOptions { platform: group.platform.as_ref(), ..self.read };
        match source::open(reference, self.pool, own) {
            Err(_) if own.platform != self.read.platform => {
                source::open(reference, self.pool, self.read)
            }
            opened => opened,
        }
    }

    fn row(&self, reference: &str, groups: &[Group], columns: &[Column]) -> Result<Row> {
        // Opening an archive may take as long as reading it, so a file is known by its size and time.
        let file = fs::metadata(reference).ok().filter(fs::Metadata::is_file);
        let mut identity = file.map(|file| format!("{} {:?}", file.len(), file.modified().ok()));
        if let Some(row) = self.saved(reference, identity.as_deref()) {
            return Ok(row);
        }
        let sources =
            groups.iter().map(|group| self.open(reference, group)).collect::<Result<Vec<_>>>()?;
        let digest = sources.first().and_then(|source| source.digest()).cloned();
        if identity.is_none() && digest.is_some() {
            identity =
                Some(format!("{:?}", sources.iter().map(Source::digest).collect::<Vec<_>>()));
            if let Some(row) = self.saved(reference, identity.as_deref()) {
                return Ok(row);
            }
        }
        let mut cells = BTreeMap::new();
        for (source, group) in sources.into_iter().zip(groups) {
            let report = pipeline::judge(&source.read(reference, self.read)?, &group.options)?;
            let platform = group.platform.as_ref().filter(|_| groups.len() > 1);
            let name = platform.map_or(reference.to_owned(), |it| format!("{reference} {it}"));
            let page =
                self.out.map(|out| out.write_report(&name, &report)).transpose().map_err(Fatal)?;
            for target in &report.targets {
                cells.insert(target.name.clone(), cell(&report, target, page.clone()));
            }
        }
        let cells = columns.iter().map(|column| cells.get(&column.name).cloned());
        let cells = cells.collect::<Option<_>>().context("a target was not judged")?;
        let row = Row { image: reference.to_owned(), digest, unreadable: None, cells };
        if let Some((out, identity)) = self.out.zip(identity) {
            out.save(self.stamp(&identity), &row).map_err(Fatal)?;
        }
        Ok(row)
    }

    fn stamp(&self, identity: &str) -> String {
        format!("{} {:?} {identity}", self.fingerprint, self.read.platform)
    }

    fn saved(&self, reference: &str, identity: Option<&str>) -> Option<Row> {
        self.out?.saved(reference, &self.stamp(identity?))
    }
}

fn cell(report: &Report, target: &Column, page: Option<String>) -> Cell {
    let cause = |finding: &Finding| Cause {
        rule: finding.rule.to_owned(),
        subject: finding.subject.clone(),
        gpu: finding.gpu().map(|arch| arch.to_string()),
        message: finding.message(),
        fix: finding.fix.text_beside_lines(),
    };
    let causes =
        report.findings_on(target).filter(|it| report.is_blocked_by(it)).map(cause).collect();
    Cell { verdict: report.verdict_on(target), causes, report: page }
}
