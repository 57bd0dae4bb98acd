//! What a pass proves.
//!
//! An error needs a path that is sure to be taken. A pass needs the opposite: all that may be taken
//! at the start is sound. So this goes through the gaps that the start may get to, and asks of each
//! what could lie behind it. If none of that can fail, the gap is closed. Those that are left are
//! open, and an image with an open gap is unverified.
//!
//! Installed code is only followed where it is sure to go, and compiled code may load what it likes.
//! So every package in use has a gap without any line, which `packages.rs` judges.

mod packages;
mod words;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::checks::Checked;
use crate::finding::Finding;
use crate::graph::{
    Bound, Caveat, Doubt, Fault, Gap, GapCause, Harm, Hop, ImageKind, Likelihood, Node, NodeId,
    Paths, Purpose, Severity, Site,
};
use crate::launch::MODULE_ENTRY;
use crate::model::Analysis;
use facts::packages::PackageName;
use packages::InUse;
pub use words::Told;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// All that the image loads as it starts was followed, and is sound.
    Verified,
    /// There is no error, but a gap is open.
    Unverified,
    /// There is an error.
    Fails,
}

/// A place where the proof ends.
#[derive(Clone, Debug)]
pub struct OpenGap {
    pub reason: Reason,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// From the start to it. It is empty where the gap is a whole package's.
    pub path: Vec<Hop>,
    /// An ignore or a baseline has set it aside, so it stops no check.
    pub is_accepted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The image has no command, and its author is not seen to have chosen anything.
    NothingToVerify,
    /// It is a wheel or a single file, and what it loads is yet to be supplied.
    NoEnvironment,
    /// Anything could lie behind it.
    Unbounded(GapCause),
    /// One of the modules or commands that could lie behind it is sure to fail.
    FailingChoice { cause: GapCause, choice: String },
    /// The start may meet what this finding is about.
    Finding { rule: &'static str, subject: String },
    /// A package in use lists these programs, libraries or modules, and the image lacks them.
    LostFiles { package: PackageName, files: Vec<String> },
    /// A package in use declares that it needs what the image lacks, or has in another version.
    Unmet { package: PackageName, requirement: String },
    /// Compiled code may open or start this file of its own package, which cannot be loaded.
    Unloadable { wanted: Option<String> },
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Verified, Self::Unverified, Self::Fails];

    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Fails => "fails",
        }
    }
}

impl OpenGap {
    fn without_path(reason: Reason, file: Option<String>) -> Self {
        Self { reason, file, line: None, path: Vec::new(), is_accepted: false }
    }

    /// What an ignore names it by: its package if it is a whole package's, and else its file.
    pub fn subject(&self) -> &str {
        match &self.reason {
            Reason::LostFiles { package, .. } | Reason::Unmet { package, .. } => &package.name,
            _ => self.file.as_deref().unwrap_or_default(),
        }
    }

    /// Whether two targets or two ways through the code have come to the same place.
    pub fn repeats(&self, other: &Self) -> bool {
        (&self.reason, &self.file, self.line) == (&other.reason, &other.file, other.line)
    }
}

/// The paths from what the image is for.
fn paths_of_start<'g>(analysis: &'g Analysis) -> Paths<'g> {
    let kind = analysis.graph.kind;
    let is_sure = |purpose| Likelihood::of_root(purpose, kind) == Likelihood::Sure;
    Paths::from_roots(&analysis.graph, [], is_sure)
}

pub fn open_gaps(analysis: &Analysis, Checked { findings, faults, .. }: &Checked) -> Vec<OpenGap> {
    let start = paths_of_start(analysis);
    let in_use = InUse::new(analysis, &start);
    let mut gaps = marked_gaps(analysis, &start, faults);
    for finding in findings {
        gaps.extend(gap_of_finding(analysis.graph.kind, &in_use, finding));
    }
    in_use.add_gaps(findings, &mut gaps);

    let is_purpose = |root: NodeId| !matches!(analysis.graph[root], Node::Side(_));
    let mut purposes = [Purpose::Stated, Purpose::GpuPath, Purpose::Chosen].into_iter();
    let has_purpose = purposes.any(|purpose| analysis.graph.roots(purpose).any(is_purpose));
    if analysis.index.image.origin.kind.is_loose() {
        gaps.push(OpenGap::without_path(Reason::NoEnvironment, None));
    } else if analysis.ends.is_empty() && !has_purpose {
        gaps.push(OpenGap::without_path(Reason::NothingToVerify, None));
    }
    gaps
}

/// Those that the followers have marked in the graph.
fn marked_gaps(analysis: &Analysis, start: &Paths, faults: &[Fault]) -> Vec<OpenGap> {
    let graph = &analysis.graph;
    let mut failing_choices: Option<FxHashMap<NodeId, NodeId>> = None;
    let mut stated: Option<Paths> = None;
    let mut places = FxHashSet::default();
    let mut gaps = Vec::new();
    for (id, node) in graph.nodes() {
        // Where its caller is ready for a failure, nothing behind a gap can stop the start.
        let (Node::Gap(gap), Likelihood::Plausible | Likelihood::Sure) =
            (node, start.likelihood(id))
        else {
            continue;
        };
        let reason = match gap.bound {
            Bound::Package | Bound::Host => continue,
            Bound::Unknown => Reason::Unbounded(gap.cause.clone()),
            Bound::Choices => {
                let failing = failing_choices
                    .get_or_insert_with(|| graph.edges_into_failure(faults).into_iter().collect());
                let Some(&choice) = failing.get(&id) else { continue };
                let choice = match (graph.file(choice), &graph[choice]) {
                    (Some(file), _) => file.to_owned(),
                    (None, Node::Command(name)) => name.to_string(),
                    (None, _) => String::new(),
                };
                Reason::FailingChoice { cause: gap.cause.clone(), choice }
            }
        };
        if gap.bound == Bound::Unknown && is_answered_by_entry(analysis, gap) {
            let is_stated = |purpose| purpose == Purpose::Stated;
            let stated = stated.get_or_insert_with(|| Paths::from_roots(graph, [], is_stated));
            if stated.likelihood(id) < Likelihood::Plausible {
                continue;
            }
        }
        let (file, line) = match &gap.site {
            Some(Site { file, line }) => (Some(file.to_string()), Some(*line)),
            None => (nearest_file(analysis, start, id), None),
        };
        if places.insert((file.clone(), line, std::mem::discriminant(&gap.cause))) {
            gaps.push(OpenGap { reason, file, line, path: start.to(id), is_accepted: false });
        }
    }
    gaps
}

/// Whether the user has said with `--entry` what lies behind gaps of this kind.
fn is_answered_by_entry(analysis: &Analysis, gap: &Gap) -> bool {
    let mut entries = analysis.index.options.entries.iter();
    match gap.cause.settled_by() {
        Settlement::Program => entries.next().is_some(),
        Settlement::Module => entries.any(|entry| entry.starts_with(MODULE_ENTRY)),
        Settlement::Variable(_) | Settlement::Mending => false,
    }
}

/// What would close a gap.
pub enum Settlement<'g> {
    /// `--entry`, with each program that is run there.
    Program,
    /// `--entry python:`, with each module that is imported there.
    Module,
    /// `--env`, with this variable.
    Variable(&'g str),
    /// A change to the image, or to the variables that it is given.
    Mending,
}

impl GapCause {
    pub fn settled_by(&self) -> Settlement<'_> {
        match self {
            Self::UnsetVariable(name) => Settlement::Variable(name),
            Self::ComputedName
            | Self::Mounted(_)
            | Self::MadeAtStart
            | Self::UnknownOption(_)
            | Self::UnknownSyntax
            | Self::UnreadScript
            | Self::FromHost
            | Self::PastLimit
            | Self::UnknownVariable(_)
            | Self::UnreadWork
            | Self::UnreachedArgument(_)
            | Self::ComputedCommand
            | Self::ComputedRequire
            | Self::ComputedLibrary
            | Self::DeferredImports => Settlement::Program,
            Self::UnreachedModules(_)
            | Self::ComputedImport
            | Self::ComputedCode
            | Self::NamedModule(_)
            | Self::UnfoundImport(_)
            | Self::Framework(_) => Settlement::Module,
            Self::GivesUp
            | Self::Raises
            | Self::WantedProgram(_)
            | Self::AbsentSource(_)
            | Self::DecidingStatus
            | Self::UnreadConfigMap(_)
            | Self::AbsentDependency(_)
            | Self::AbsentExtra { .. } => Settlement::Mending,
        }
    }
}

/// The file of the nearest node before this one. A script says more than its interpreter.
fn nearest_file(analysis: &Analysis, paths: &Paths, node: NodeId) -> Option<String> {
    let graph = &analysis.graph;
    let mut way = std::iter::successors(Some(node), |&node| Some(paths.before(node)?.0));
    let file =
        way.find_map(|it| graph.file(it).filter(|_| !matches!(graph[it], Node::Interpreter(_))));
    file.map(str::to_owned)
}

/// A finding below an error still ends the proof, if the start may meet it.
fn gap_of_finding(kind: ImageKind, in_use: &InUse, finding: &Finding) -> Option<OpenGap> {
    let grade = finding.grade();
    let is_from_start = Likelihood::of_root(grade.purpose, kind) == Likelihood::Sure;
    let can_fail = |fault: &Fault| !matches!(fault.harm, Harm::Impairs | Harm::Harmless);
    let may_be_met = match grade.severity {
        Severity::Error => true,
        _ if finding.problem.is_beyond_the_tables() => true,
        _ if !finding.faults().iter().any(can_fail) => false,
        Severity::Warning => {
            is_from_start
                || kind == ImageKind::Toolbox
                || finding.files.iter().any(|file| in_use.may_load(file))
        }
        // These make a note of a failure, but what they will supply has not been read.
        Severity::Note => {
            let Some(Caveat::Doubt(doubt)) = &grade.caveat else { return None };
            is_from_start && matches!(doubt, Doubt::Mount(_) | Doubt::WrittenAtStart)
        }
    };
    let site = grade.path.iter().rev().find_map(|hop| hop.step.site());
    may_be_met.then(|| OpenGap {
        reason: Reason::Finding { rule: finding.rule, subject: finding.subject.clone() },
        file: site.map(|site| site.file.to_string()).or(finding.files.first().cloned()),
        line: site.map(|site| site.line),
        path: grade.path.clone(),
        is_accepted: false,
    })
}
