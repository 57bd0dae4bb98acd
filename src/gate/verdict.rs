//! What the gate concludes, in words for the client and as a record for the log.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::route::Push;
use analysis::report::Report;
use analysis::verdict::Verdict;
use facts::base::digest::{Algorithm, Digest};
use facts::base::{secrets, text};
use facts::image::Image;

/// Each part of a message is cut apart from the others, so that the fix is never what is lost.
const PART_CHARS: usize = 600;

/// Whether a verdict against an image stops its push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    /// Every push is checked and logged, and then let through.
    LogOnly,
}

#[derive(Serialize, Deserialize)]
pub enum Ruling {
    Passed(Verdict),
    /// There was nothing to run, and so nothing to check.
    Artifact,
    Failed(Verdict, Blocker),
    /// The check could not be finished, for this reason.
    Unchecked(String),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Passed,
    Artifact,
    Failed,
    Unchecked,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Passed, Self::Artifact, Self::Failed, Self::Unchecked];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Artifact => "artifact",
            Self::Failed => "failed",
            Self::Unchecked => "unchecked",
        }
    }
}

/// The first finding or gap that fails an image.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blocker {
    rule: String,
    subject: String,
    message: String,
    fix: String,
    platform: Option<String>,
}

impl Blocker {
    pub fn of(report: &Report, image: &Image) -> Option<Self> {
        let platform = image.config.platform.as_ref().map(|platform| part(&platform.to_string()));
        let (rule, subject, message, fix) = match report.first_blocker() {
            Some(finding) => {
                (finding.rule, finding.subject.clone(), finding.message(), finding.fix.text())
            }
            None => {
                let told = report.gaps().into_iter().find(|told| report.is_blocked_by_gap(told))?;
                let place = told.place().unwrap_or_default();
                (Verdict::Unverified.name(), place, told.message(), told.settlement())
            }
        };
        let [subject, message, fix] = [subject, message, fix].map(|words| part(&words));
        Some(Self { rule: rule.to_owned(), subject, message, fix, platform })
    }
}

fn part(words: &str) -> String {
    let words = &secrets::hide(words);
    match words.char_indices().nth(PART_CHARS) {
        Some((end, _)) => format!("{}...", text::inert(&words[..end])),
        None => text::inert(words).into_owned(),
    }
}

impl Ruling {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Passed(_) => Kind::Passed,
            Self::Artifact => Kind::Artifact,
            Self::Failed(..) => Kind::Failed,
            Self::Unchecked(_) => Kind::Unchecked,
        }
    }

    /// That of the image, or the worst of an index's images.
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Passed(verdict) | Self::Failed(verdict, _) => Some(*verdict),
            Self::Artifact | Self::Unchecked(_) => None,
        }
    }

    /// Why the push should be refused, on one line.
    pub fn objection(&self) -> Option<String> {
        match self {
            Self::Passed(_) | Self::Artifact => None,
            Self::Failed(_, Blocker { rule, subject, message, fix, platform }) => {
                let platform =
                    platform.as_ref().map(|platform| format!(" on {platform}")).unwrap_or_default();
                let subject =
                    if message.contains(subject) { String::new() } else { format!("{subject}: ") };
                Some(format!("loadline: {rule}{platform}: {subject}{message}; fix: {fix}"))
            }
            Self::Unchecked(why) => {
                Some(format!("loadline: the image cannot be checked: {}", part(why)))
            }
        }
    }
}

/// One line of the log.
#[derive(Serialize)]
pub struct Record {
    time: String,
    client: SocketAddr,
    repository: String,
    reference: String,
    digest: Digest,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    image_verdict: Option<Verdict>,
    /// Whether the manifest went on to the registry.
    admitted: bool,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<Blocker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Record {
    pub(super) fn new(
        push: &Push,
        manifest: &[u8],
        client: SocketAddr,
        verdict: &Ruling,
        mode: Mode,
        took: Duration,
    ) -> Self {
        Self {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            client,
            repository: push.repository.to_string(),
            reference: push.version.to_string(),
            digest: Digest::of(Algorithm::Sha256, manifest),
            verdict: verdict.kind().name(),
            image_verdict: verdict.verdict(),
            admitted: mode == Mode::LogOnly || verdict.objection().is_none(),
            seconds: took.as_millis() as f64 / 1000.0,
            finding: if let Ruling::Failed(_, blocker) = verdict {
                Some(blocker.clone())
            } else {
                None
            },
            error: if let Ruling::Unchecked(why) = verdict { Some(part(why)) } else { None },
        }
    }
}
