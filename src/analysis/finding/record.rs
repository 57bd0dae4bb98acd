//! A finding: one cause, however many files it breaks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::advice::Advice;
use super::evidence::{Detail, Evidence};
use super::install::Step;
use super::problem::Problem;
use crate::graph::{Doubt, Fault, Grade, Paths, Severity, grade};
use crate::model::Change;
use facts::base::secrets;
use facts::elf::Arch;
use facts::image::{LayerIndex, Platform};
use facts::packages::PackageName;

#[derive(Clone, Debug)]
pub struct Finding {
    /// Set from the rule that returned it.
    pub rule: &'static str,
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
    /// The host files that it holds for.
    pub hosts: Vec<String>,
    /// The platforms of the image that have it. Its files and its layer are those of the first.
    pub platforms: Vec<Platform>,
    pub layer: Option<LayerIndex>,
    pub fix: Fix,
    /// Changes that may mend it, best first. One becomes the fix if analysing again proves it.
    pub remedies: Vec<Vec<Change>>,
    /// Where in the graph of its analysis it strikes.
    faults: Vec<Fault>,
    /// That of the worst fault.
    grade: Grade,
    /// What the configuration says of its rule.
    configured: Option<Severity>,
    /// The subject with any secret in it, which only a fingerprint may be made of.
    identity: String,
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

    fn worded(&self, is_shown: impl Fn(&Step) -> bool) -> String {
        let mut parts = Vec::new();
        for advice in &self.advice {
            let (mut part, steps) = (advice.to_string(), advice.steps());
            if let Some(hindrance) = steps.iter().find_map(Step::hindrance) {
                part += &format!(", {hindrance}");
            }
            let commands: Vec<_> =
                steps.iter().filter(|it| is_shown(it)).map(Step::command).collect();
            if !commands.is_empty() {
                part += &format!(": {}", commands.join(" && "));
            }
            parts.push(part);
        }
        secrets::hide(&parts.join("; "))
    }

    /// The steps that work in the image as it is.
    pub fn ready_steps(&self) -> Vec<Step> {
        let mut steps: Vec<_> = self.advice.iter().flat_map(Advice::steps).collect();
        steps.retain(|step| step.hindrance().is_none());
        steps
    }

    pub fn installs(&self) -> bool {
        self.ready_steps().iter().any(|step| matches!(step, Step::Install(_)))
    }
}

fn worst<'f>(paths: &Paths, faults: &'f [Fault]) -> Option<&'f Fault> {
    faults.iter().min_by_key(|fault| Reverse(Severity::of(paths, fault)))
}

impl Finding {
    /// The graph grades it by the first of its worst faults. `None` if there is no fault.
    pub fn new(paths: &Paths, faults: Vec<Fault>, subject: &str, problem: Problem) -> Option<Self> {
        let worst = worst(paths, &faults)?;
        Some(Self {
            rule: "",
            subject: subject.to_owned(),
            related: Vec::new(),
            problem,
            files: Vec::new(),
            roots: Vec::new(),
            chain: Vec::new(),
            package: None,
            evidence: Vec::new(),
            hosts: Vec::new(),
            platforms: Vec::new(),
            layer: None,
            fix: Fix::default(),
            remedies: Vec::new(),
            grade: grade(paths, worst),
            faults,
            configured: None,
            identity: String::new(),
        })
    }

    /// Has the graph grade it anew, with one more doubt about each of its faults.
    pub fn doubt(&mut self, paths: &Paths, doubt: &Doubt) {
        self.faults.iter_mut().for_each(|fault| fault.doubts.push(doubt.clone()));
        if let Some(worst) = worst(paths, &self.faults) {
            self.grade = grade(paths, worst);
        }
    }

    pub fn severity(&self) -> Severity {
        self.configured.unwrap_or(self.grade.severity)
    }

    pub fn grade(&self) -> &Grade {
        &self.grade
    }

    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// Puts the user's own severity for the rule in the place of the grade's.
    pub fn configure(&mut self, severity: Option<Severity>) {
        self.configured = severity;
    }

    /// The GPU that it is about, where one subject can have a finding for each of several.
    pub fn gpu(&self) -> Option<Arch> {
        self.problem.gpu()?.arch
    }

    pub fn message(&self) -> String {
        secrets::hide(&self.problem.to_string())
    }

    /// Takes the secrets out of its names, once nothing is left to look up by them. Its sentences
    /// lose theirs as they are made.
    pub fn hide_secrets(&mut self) {
        self.identity = self.subject.clone();
        let lists = [
            &mut self.related,
            &mut self.files,
            &mut self.roots,
            &mut self.chain,
            &mut self.fix.lines,
        ];
        for text in lists.into_iter().flatten().chain([&mut self.subject]) {
            *text = secrets::hide(text);
        }
    }

    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether another target or another platform has the same thing wrong with it.
    pub fn repeats(&self, other: &Self) -> bool {
        // A problem may hold more than it shows, such as the image's architecture.
        (self.rule, self.severity()) == (other.rule, other.severity())
            && (self.problem == other.problem
                || (self.subject == other.subject && self.message() == other.message()))
    }

    /// Its evidence, and then what could not be known.
    pub fn details(&self) -> Vec<Detail> {
        let doubts = self.grade.doubts.iter();
        let unless = doubts.map(|doubt| Detail { label: "unless", text: doubt.to_string() });
        let details = self.evidence.iter().map(Evidence::detail).chain(unless);
        details.map(|detail| Detail { text: secrets::hide(&detail.text), ..detail }).collect()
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

    /// Whether two analyses of one image found the same thing, if only in part.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.rule == other.rule
            && self.subjects().any(|subject| other.subjects().any(|s| s == subject))
    }
}
