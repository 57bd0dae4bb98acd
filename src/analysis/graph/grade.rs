//! Why a finding is an error, a warning or a note. Nothing else decides that.
//!
//! A fault is as likely to be met as the weakest part of the best path to it: the root's purpose,
//! each step from there, the harm done at the end, and each doubt about that harm. `paths.rs` finds
//! the best path, and `likelihood.rs` is the table of what each part is worth.
//!
//! So an **error** takes a root that the image is for, steps that are always taken and that were
//! read from the image or from a table, a failure, and no doubt. A guess makes at most a warning,
//! and nothing here makes a finding go away.

use serde::{Deserialize, Serialize};

use super::caveat::Caveat;
use super::fault::{Doubt, Fault, Harm};
use super::likelihood::Likelihood;
use super::node::Purpose;
use super::paths::{Hop, Paths};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// An optional part, or a fact worth knowing.
    Note,
    /// It fails if used, and use is plausible.
    Warning,
    /// What the image is for will fail.
    Error,
}

/// A severity, and the path that decided it.
#[derive(Clone, Debug)]
pub struct Grade {
    pub severity: Severity,
    /// What the start of the path is to the image.
    pub purpose: Purpose,
    /// From the root to what fails.
    pub path: Vec<Hop>,
    /// The part that makes it less than an error.
    pub caveat: Option<Caveat>,
    pub doubts: Vec<Doubt>,
}

pub fn grade(paths: &Paths, fault: &Fault) -> Grade {
    let (likelihood, weakest) = weigh(paths, fault);
    let (purpose, path) = paths.to_fault(fault);
    let caveat = match weakest {
        _ if likelihood == Likelihood::Sure => None,
        Weakest::Path => Some(Caveat::of_path(paths.kind(), purpose, &path)),
        Weakest::Harm => Some(Caveat::Harm(fault.harm)),
        Weakest::Doubt(doubt) => Some(Caveat::Doubt(doubt.clone())),
    };
    Grade { severity: likelihood.into(), purpose, path, caveat, doubts: fault.doubts.clone() }
}

/// How likely it is that something gets to a fault, whatever harm it then does.
pub fn likelihood_of_meeting(paths: &Paths, fault: &Fault) -> Likelihood {
    paths.likelihood(fault.at).min(Likelihood::of_step(&fault.step))
}

impl Grade {
    /// Whether it is an error, or would be one if the image were a toolbox.
    pub fn is_grave(&self) -> bool {
        self.severity == Severity::Error || self.caveat == Some(Caveat::Root(Purpose::Chosen))
    }
}

enum Weakest<'f> {
    Path,
    Harm,
    Doubt(&'f Doubt),
}

fn weigh<'f>(paths: &Paths, fault: &'f Fault) -> (Likelihood, Weakest<'f>) {
    let mut likelihood = likelihood_of_meeting(paths, fault);
    let mut weakest = Weakest::Path;

    // Who names a GPU or a driver wants to hear of all code that may be loaded and cannot run there.
    if fault.harm == Harm::FailsOnTarget && likelihood == Likelihood::Possible {
        likelihood = Likelihood::Plausible;
    }
    if Likelihood::of_harm(fault.harm) < likelihood {
        (likelihood, weakest) = (Likelihood::of_harm(fault.harm), Weakest::Harm);
    }
    for doubt in &fault.doubts {
        if likelihood.despite(doubt) < likelihood {
            (likelihood, weakest) = (likelihood.despite(doubt), Weakest::Doubt(doubt));
        }
    }
    (likelihood, weakest)
}

impl From<Likelihood> for Severity {
    fn from(likelihood: Likelihood) -> Self {
        match likelihood {
            Likelihood::Sure => Self::Error,
            Likelihood::Plausible => Self::Warning,
            Likelihood::Possible | Likelihood::Unused => Self::Note,
        }
    }
}

impl Severity {
    /// The severity that `grade` would give, without the cost of the path.
    pub fn of(paths: &Paths, fault: &Fault) -> Self {
        weigh(paths, fault).0.into()
    }

    /// As it is spelled in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}
