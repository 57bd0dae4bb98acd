//! The outcome of an audit. Its JSON is also what shares are merged from, so fields are only ever added.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::deploy::Workload;
use crate::render::{self, json};
use analysis::finding::unique;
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
    /// Absent in the row of an image as it is.
    #[serde(default)]
    pub container: Option<Deployed>,
    pub digest: Option<Digest>,
    /// Whether a name was read from the registry or the local engine.
    #[serde(default)]
    pub read_from: Option<String>,
    /// Why it could not be checked. It has no cells then.
    pub unreadable: Option<String>,
    /// One for each target.
    pub cells: Vec<Cell>,
    /// The warnings and errors that do not make it fail.
    #[serde(default)]
    pub other_findings: Vec<Cause>,
}

/// A container of a manifest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Deployed {
    pub name: String,
    pub file: String,
    pub line: u32,
    /// How many pods have it.
    pub copies: usize,
}

/// How a row fares on all its targets, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Fails,
    NotChecked,
    Unverified,
    Verified,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    #[serde(flatten)]
    pub standing: Standing,
    /// The scheduler may put it there. If not, the rest says nothing.
    #[serde(default = "yes")]
    pub can_land: bool,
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
    /// In the file of its container.
    #[serde(default)]
    pub line: Option<u32>,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize)]
pub struct RankedCause {
    /// As it is in the first of the images.
    #[serde(flatten)]
    pub cause: Cause,
    pub images: Vec<String>,
    #[serde(default)]
    pub containers: Vec<String>,
    /// What a reader calls each row that has it.
    #[serde(skip)]
    pub rows: Vec<String>,
}

impl Deployed {
    pub fn of(workload: &Workload) -> Self {
        let Workload { name, file, copies, lines, .. } = workload;
        Self { name: name.clone(), file: file.clone(), line: lines.line(None), copies: *copies }
    }
}

impl Row {
    pub fn of_unreadable(image: &str, why: &str) -> Self {
        let (image, unreadable) = (image.to_owned(), Some(secrets::hide(why)));
        let (cells, other_findings) = Default::default();
        Self {
            image,
            container: None,
            digest: None,
            read_from: None,
            unreadable,
            cells,
            other_findings,
        }
    }

    pub fn name(&self) -> &str {
        self.container.as_ref().map_or(&self.image, |it| &it.name)
    }

    pub fn outcome(&self) -> Outcome {
        let of_cell = |cell: &Cell| match cell.standing {
            Standing { passed: false, .. } => Outcome::Fails,
            Standing { verdict: Verdict::Verified, .. } => Outcome::Verified,
            _ => Outcome::Unverified,
        };
        self.cells
            .iter()
            .filter(|cell| cell.can_land)
            .map(of_cell)
            .min()
            .unwrap_or(Outcome::NotChecked)
    }
}

impl Cell {
    /// For a target on which a container cannot land.
    pub fn elsewhere() -> Self {
        let (errors, warnings, reason, not_judged, gap) = Default::default();
        let standing = Standing {
            verdict: Verdict::Unverified,
            passed: true,
            errors,
            warnings,
            reason,
            not_judged,
            gap,
        };
        Self { standing, can_land: false, causes: Vec::new(), report: None }
    }

    /// "passes, verified", "passes, unverified, 2 warnings" or "fails"
    pub fn word(&self) -> String {
        let outcome = render::outcome(&self.standing);
        match self.standing {
            _ if !self.can_land => "does not land here".to_owned(),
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
        images.sort_by(|a, b| (a.name(), &a.image).cmp(&(b.name(), &b.image)));
        let count = |outcome| images.iter().filter(|row| row.outcome() == outcome).count();
        let [failed, unreadable, verified] =
            [Outcome::Fails, Outcome::NotChecked, Outcome::Verified].map(count);
        let passed = images.len() - failed - unreadable;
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
            format!("{}: {passed} passed{all}, {failed} failed{some}", count(images, self.noun()));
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

    /// What its rows are.
    pub fn noun(&self) -> &'static str {
        if self.has_containers() { "container" } else { "image" }
    }

    pub fn has_containers(&self) -> bool {
        self.images.iter().any(|row| row.container.is_some())
    }

    /// How many rows pass on a target, and how many may land there.
    pub fn passes_on(&self, target: usize) -> (usize, usize) {
        let cells = || {
            self.images
                .iter()
                .map(|row| row.cells.get(target))
                .filter(|it| it.is_none_or(|it| it.can_land))
        };
        (cells().flatten().filter(|cell| cell.standing.passed).count(), cells().count())
    }
}

fn ranked(rows: &[Row]) -> Vec<RankedCause> {
    let mut causes = BTreeMap::new();
    for row in rows {
        let mut seen = BTreeSet::new();
        for cause in row.cells.iter().flat_map(|cell| &cell.causes) {
            let key = (&cause.rule, &cause.subject, &cause.gpu);
            if seen.insert(key) {
                let (images, containers, rows) = Default::default();
                let ranked = causes.entry(key).or_insert(RankedCause {
                    cause: cause.clone(),
                    images,
                    containers,
                    rows,
                });
                ranked.images.push(row.image.clone());
                ranked.containers.extend(row.container.iter().map(|it| it.name.clone()));
                ranked.rows.push(row.name().to_owned());
            }
        }
    }
    let mut causes: Vec<_> = causes.into_values().collect();
    causes.iter_mut().for_each(|cause| cause.images = unique(cause.images.drain(..)));
    causes.sort_by_key(|cause| Reverse(cause.rows.len()));
    causes
}
