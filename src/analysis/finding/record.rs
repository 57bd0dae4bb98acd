//! A finding: one cause, however many files it breaks.

use std::cmp::Reverse;
use std::ops::{Deref, DerefMut};

use super::description::{Description, unique};
use super::evidence::{Detail, Evidence};
use crate::graph::{Doubt, Fault, Grade, Paths, Severity, grade};
use crate::host::GpuArch;
use facts::base::secrets;
use facts::image::Platform;

/// A rule's description with the grade that `grading` gave it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    description: Description,
    /// The host files that it holds for.
    pub hosts: Vec<String>,
    /// The platforms of the image that have it. Its files and its layer are those of the first.
    pub platforms: Vec<Platform>,
    /// The named containers that have it.
    pub containers: Vec<String>,
    /// Where in the graph of its analysis it strikes.
    faults: Vec<Fault>,
    /// That of the worst fault.
    grade: Grade,
    /// What the configuration says of its rule.
    configured: Option<Severity>,
    /// The subject with any secret in it, which only a fingerprint may be made of.
    identity: String,
}

impl Deref for Finding {
    type Target = Description;

    fn deref(&self) -> &Description {
        &self.description
    }
}

impl DerefMut for Finding {
    fn deref_mut(&mut self) -> &mut Description {
        &mut self.description
    }
}

impl Finding {
    pub(crate) fn new(
        rule: &'static str,
        description: Description,
        faults: Vec<Fault>,
        grade: Grade,
    ) -> Self {
        let (hosts, platforms, containers, identity) = Default::default();
        Self {
            rule,
            description,
            hosts,
            platforms,
            containers,
            faults,
            grade,
            configured: None,
            identity,
        }
    }

    /// Has the graph grade it anew, with one more doubt about each of its faults.
    pub(crate) fn doubt(&mut self, paths: &Paths, doubt: &Doubt) {
        self.faults.iter_mut().for_each(|fault| fault.doubts.push(doubt.clone()));
        let worst = self.faults.iter().min_by_key(|fault| Reverse(Severity::of(paths, fault)));
        if let Some(worst) = worst {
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
    pub fn gpu(&self) -> Option<GpuArch> {
        self.problem.gpu()?.arch
    }

    pub fn message(&self) -> String {
        secrets::hide(&self.problem.to_string())
    }

    /// Takes the secrets out of its names, once nothing is left to look up by them. Its sentences
    /// lose theirs as they are made.
    pub fn hide_secrets(&mut self) {
        self.identity = self.subject.clone();
        let Description { subject, related, files, roots, chain, fix, .. } = &mut self.description;
        for text in
            [related, files, roots, chain, &mut fix.lines].into_iter().flatten().chain([subject])
        {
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

    /// Notes that the platforms and containers of an equal finding have it too.
    pub fn absorb(&mut self, other: Self) {
        for platform in other.platforms {
            if !self.platforms.contains(&platform) {
                self.platforms.push(platform);
            }
        }
        self.containers = unique(self.containers.drain(..).chain(other.containers));
    }

    /// Its evidence, and then what could not be known.
    pub fn details(&self) -> Vec<Detail> {
        let doubts = self.grade.doubts.iter();
        let unless = doubts.map(|doubt| Detail { label: "unless", text: doubt.to_string() });
        let details = self.evidence.iter().map(Evidence::detail).chain(unless);
        details.map(|detail| Detail { text: secrets::hide(&detail.text), ..detail }).collect()
    }

    /// Whether two analyses of one image found the same thing, if only in part.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.rule == other.rule
            && self.subjects().any(|subject| other.subjects().any(|s| s == subject))
    }
}
