//! What a rule says of a cause: what is wrong, what shows it, and what mends it. It has no severity.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::Advice;
use super::evidence::Evidence;
use super::install::{Action, BuildStep, Install, Installer};
use super::problem::Problem;
use crate::deployment::Setting;
use crate::graph::NodeId;
use crate::model::Change;
use facts::base::secrets;
use facts::base::version::Version;
use facts::image::LayerIndex;
use facts::packages::PackageName;
use loader::ObjectId;

#[derive(Clone, Debug)]
pub struct Description {
    pub subject: String,
    /// Further sonames, symbols or paths with the same cause.
    pub related: Vec<String>,
    pub problem: Problem,
    /// Who needs it, the most important first.
    pub files: Vec<String>,
    /// Every program or module that it breaks.
    pub roots: Vec<String>,
    /// The files from the most important of those to the one that needs the subject.
    pub chain: Vec<String>,
    /// The owner of the first file.
    pub package: Option<PackageName>,
    pub evidence: Vec<Evidence>,
    pub layer: Option<LayerIndex>,
    /// The part of the deployment that it is about.
    pub setting: Option<Setting>,
    pub fix: Fix,
    /// Changes that may mend it, best first. One becomes the fix if analysing again proves it.
    pub remedies: Vec<Vec<Change>>,
    /// What later findings need not say again.
    pub covers: Vec<Topic>,
}

/// Something that one finding may cover for another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// This library is too old for the process with this root.
    OldLibrary(NodeId, ObjectId),
    /// The driver is older than this version.
    DriverBelow(Version),
    /// The driver is too old for this file.
    DriverFor(String),
    /// The requirement of this Python distribution is not met.
    Requirement(String),
    /// This Python distribution is to be put back to an earlier release.
    Release(String),
    /// A distribution lacks tools to compile with.
    ToolsOf { site: String, name: String },
    /// This variable names the wrong place.
    Variable(String),
}

#[derive(Clone, Debug, Default)]
pub struct Fix {
    pub advice: Vec<Advice>,
    /// Whole new values.
    pub env: BTreeMap<String, String>,
    /// To paste into a Dockerfile or a definition file.
    pub lines: Vec<String>,
    pub is_proven: bool,
}

impl Fix {
    /// The advice with its commands.
    pub fn text(&self) -> String {
        self.worded(|_| true)
    }

    /// The same for a reader who also sees `lines`, so without the commands that are in them.
    pub fn text_beside_lines(&self) -> String {
        self.worded(|step| self.lines.is_empty() || step.hindrance().is_some())
    }

    fn worded(&self, is_shown: impl Fn(&BuildStep) -> bool) -> String {
        let mut parts = Vec::new();
        for advice in &self.advice {
            let (mut part, steps) = (advice.to_string(), advice.steps());
            if let Some(hindrance) = steps.iter().find_map(BuildStep::hindrance) {
                part += &format!(", {hindrance}");
            }
            let commands: Vec<_> =
                steps.iter().filter(|it| is_shown(it)).map(BuildStep::command).collect();
            if !commands.is_empty() {
                part += &format!(": {}", commands.join(" && "));
            }
            parts.push(part);
        }
        secrets::hide(&parts.join("; "))
    }

    /// The steps that work in the image as it is.
    pub fn ready_steps(&self) -> Vec<BuildStep> {
        let mut steps: Vec<_> = self.advice.iter().flat_map(Advice::steps).collect();
        steps.retain(|step| step.hindrance().is_none());
        steps
    }

    pub fn installs(&self) -> bool {
        self.ready_steps().iter().any(|step| matches!(step, BuildStep::Install(_)))
    }
}

impl Description {
    pub fn new(subject: &str, problem: Problem) -> Self {
        Self {
            subject: subject.to_owned(),
            related: Vec::new(),
            problem,
            files: Vec::new(),
            roots: Vec::new(),
            chain: Vec::new(),
            package: None,
            evidence: Vec::new(),
            layer: None,
            setting: None,
            fix: Fix::default(),
            remedies: Vec::new(),
            covers: Vec::new(),
        }
    }

    pub fn covering(mut self, topics: impl IntoIterator<Item = Topic>) -> Self {
        self.covers.extend(topics);
        self
    }

    pub fn with(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn related_to<S: AsRef<str>>(mut self, others: &[S]) -> Self {
        self.related = others.iter().map(|other| other.as_ref().to_owned()).collect();
        self
    }

    pub fn advise(mut self, advice: Advice) -> Self {
        for step in advice.steps() {
            if let BuildStep::Install(
                install @ Install { installer: Installer::Pip { .. }, action: Action::Add, .. },
            ) = step
            {
                let name = |it: &String| {
                    it.split(|c| "<>=!~[".contains(c)).next().unwrap_or_default().to_owned()
                };
                self.covers.extend(install.packages.iter().map(name).map(Topic::Requirement));
            }
        }
        if !self.fix.advice.iter_mut().any(|earlier| earlier.absorb(&advice)) {
            self.fix.advice.push(advice);
            // It serves all that is installed before it.
            self.fix.advice.sort_by_key(|advice| matches!(advice, Advice::ListWheels(_)));
        }
        self
    }

    pub fn advise_all(self, advice: impl IntoIterator<Item = Advice>) -> Self {
        advice.into_iter().fold(self, Self::advise)
    }

    pub fn remedy(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        self.remedies.push(changes.into_iter().collect());
        self
    }

    /// Blames a layer, if one is known.
    pub fn blame(mut self, layer: Option<LayerIndex>) -> Self {
        self.layer = layer.or(self.layer);
        self
    }

    pub fn subjects(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.subject).chain(&self.related)
    }
}

/// Each item once, in the order of their first appearance.
pub fn unique<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
