//! The outcome of an audit. Its JSON is also what shares are merged from, so fields are only ever added.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::render::{self, json};
use analysis::host::Column;
use analysis::report::Standing;
use analysis::verdict::Verdict;
use facts::base::digest::Digest;
use facts::base::secrets;
use facts::base::text::count;

#[derive(Serialize, Deserialize)]
pub struct Audit {
    pub schema_version: u32,
    /// Absent if this is the whole.
    pub shard: Option<Share>,
    pub summary: Summary,
    pub targets: Vec<Column>,
    /// In the order of their names.
    pub images: Vec<Row>,
    /// The tags of a listed repository that are charts, signatures, build caches or the like.
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// Those that break the most images come first.
    pub causes: Vec<RankedCause>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: usize,
    pub count: usize,
    /// The same for all shares of one list of images, judged with the same options.
    pub plan: Digest,
    /// The day after which an ignore that it relied on no longer holds.
    #[serde(default)]
    pub expires: Option<String>,
    /// What each image was when it was checked.
    #[serde(default)]
    pub identities: BTreeMap<String, Identity>,
}

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub images: usize,
    /// On every target.
    pub passed: usize,
    /// Those of them that are verified on every target.
    #[serde(default)]
    pub verified: usize,
    pub failed: usize,
    pub unreadable: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub image: String,
    pub digest: Option<Digest>,
    /// Whether a name was read from the registry or the local engine.
    #[serde(default)]
    pub read_from: Option<String>,
    /// Why it could not be checked. It has no cells then.
    pub unreadable: Option<String>,
    /// One for each target.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    #[serde(flatten)]
    pub standing: Standing,
    /// All that make it fail.
    pub causes: Vec<Cause>,
    /// The image's own page, relative to the directory of `--out`.
    pub report: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    pub rule: String,
    pub subject: String,
    pub gpu: Option<String>,
    pub message: String,
    pub fix: String,
}

#[derive(Serialize, Deserialize)]
pub struct RankedCause {
    /// As it is in the first of the images.
    #[serde(flatten)]
    pub cause: Cause,
    pub images: Vec<String>,
}

impl Row {
    pub fn of_unreadable(image: &str, why: &str) -> Self {
        let (image, unreadable) = (image.to_owned(), Some(secrets::hide(why)));
        Self { image, digest: None, read_from: None, unreadable, cells: Vec::new() }
    }
}

impl Cell {
    /// "passes, verified", "passes, unverified, 2 warnings" or "fails"
    pub fn word(&self) -> String {
        let outcome = render::outcome(&self.standing);
        match self.standing {
            Standing { passed: true, errors: 0, warnings: warnings @ 1.., .. } => {
                format!("{outcome}, {}", count(warnings, "warning"))
            }
            _ => outcome,
        }
    }

    /// The same with the reason.
    pub fn sentence(&self) -> String {
        self.word() + &self.reason().map(|reason| format!(": {reason}")).unwrap_or_default()
    }

    /// Why it fails, or else what a pass leaves out.
    pub fn reason(&self) -> Option<&str> {
        let Standing { reason, not_judged, gap, .. } = &self.standing;
        reason.as_deref().or(not_judged.as_deref()).or(gap.as_deref())
    }
}

impl Audit {
    pub fn new(
        targets: Vec<Column>,
        mut images: Vec<Row>,
        mut artifacts: Vec<String>,
        shard: Option<Share>,
    ) -> Self {
        artifacts.sort();
        images.sort_by(|a, b| a.image.cmp(&b.image));
        let unreadable = images.iter().filter(|row| row.unreadable.is_some()).count();
        let failed =
            images.iter().filter(|row| row.cells.iter().any(|it| !it.standing.passed)).count();
        let passed = images.len() - failed - unreadable;
        let is_verified =
            |cell: &Cell| cell.standing.passed && cell.standing.verdict == Verdict::Verified;
        let verified = images
            .iter()
            .filter(|row| row.unreadable.is_none() && row.cells.iter().all(is_verified))
            .count();
        let summary = Summary { images: images.len(), passed, verified, failed, unreadable };
        let causes = ranked(&images);
        Self {
            schema_version: json::SCHEMA_VERSION,
            shard,
            summary,
            targets,
            images,
            artifacts,
            causes,
        }
    }

    /// "20 images: 12 pass, 7 fail, 1 could not be checked"
    pub fn headline(&self) -> String {
        let Summary { images, passed, verified, failed, unreadable } = self.summary;
        let (all, some) =
            if self.targets.len() > 1 { (" everywhere", " somewhere") } else { ("", "") };
        let mut line =
            format!("{}: {passed} passed{all}, {failed} failed{some}", count(images, "image"));
        if unreadable > 0 {
            line += &format!(", {unreadable} could not be checked");
        }
        if !self.artifacts.is_empty() {
            line += &format!("; {} left out", count(self.artifacts.len(), "other artifact"));
        }
        line.extend(
            self.shard.iter().map(|share| format!(" (share {} of {})", share.index, share.count)),
        );
        if passed > 0 {
            line += &format!("; of those that passed, {verified} verified");
        }
        line
    }

    pub fn passes_on(&self, target: usize) -> usize {
        let cells = self.images.iter().filter_map(|row| row.cells.get(target));
        cells.filter(|cell| cell.standing.passed).count()
    }
}

fn ranked(images: &[Row]) -> Vec<RankedCause> {
    let mut causes = BTreeMap::new();
    for row in images {
        for cause in row.cells.iter().flat_map(|cell| &cell.causes) {
            let ranked = causes
                .entry((&cause.rule, &cause.subject, &cause.gpu))
                .or_insert_with(|| RankedCause { cause: cause.clone(), images: Vec::new() });
            if ranked.images.last() != Some(&row.image) {
                ranked.images.push(row.image.clone());
            }
        }
    }
    let mut causes: Vec<_> = causes.into_values().collect();
    causes.sort_by_key(|cause| Reverse(cause.images.len()));
    causes
}
