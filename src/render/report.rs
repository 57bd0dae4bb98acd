//! The outcome of a check.

use serde::{Deserialize, Serialize};

use crate::base::path;
use crate::finding::{Advice, Engine, Finding};
use crate::gpu::{CudaUse, Requirements};
use crate::graph::Severity;
use crate::host::{self, Column};
use crate::image::{LayerInfo, Origin, Platform};
use crate::inventory::Inventory;
use crate::model::{Coverage, ImageIndex};
use crate::options::{FailOn, Options};
use crate::policy::{Comparison, Ruling};

#[derive(Clone, Debug)]
pub struct Report {
    pub origin: Origin,
    pub platform: Option<Platform>,
    pub layers: Vec<LayerInfo>,
    pub elf_files: usize,
    /// The worst first; neither ignored nor known from a baseline.
    pub findings: Vec<Finding>,
    /// For each target, what the image was taken to run on.
    pub assumptions: Vec<String>,
    /// Absent if the image's ordinary use does not get as far as CUDA.
    pub requirements: Option<Requirements>,
    pub cuda: CudaUse,
    pub coverage: Coverage,
    pub inventory: Inventory,
    /// Each gets a verdict of its own.
    pub targets: Vec<Column>,
    pub ruling: Ruling,
    pub comparison: Option<Comparison>,
    pub engine: Engine,
    /// The lines of a recipe that install what the errors and warnings lack.
    pub installs: Vec<String>,
    fail_on: FailOn,
}

/// How an image fares on one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub passed: bool,
    pub errors: usize,
    pub warnings: usize,
    /// The message of the first finding that makes it fail.
    pub reason: Option<String>,
}

impl Report {
    pub fn new(
        index: &ImageIndex,
        coverage: Coverage,
        inventory: Inventory,
        cuda: CudaUse,
        options: &Options,
    ) -> Self {
        let image = index.image;
        Self {
            origin: image.origin.clone(),
            platform: image.config.platform.clone(),
            layers: image.layers.clone(),
            elf_files: index.survey.elf_count,
            findings: Vec::new(),
            assumptions: Vec::new(),
            requirements: None,
            cuda,
            coverage,
            inventory,
            targets: host::columns(&options.targets),
            ruling: Ruling::default(),
            comparison: None,
            engine: Engine::of(index),
            installs: Vec::new(),
            fail_on: options.fail_on,
        }
    }

    /// Adds the results for one target. What several hosts share is listed once.
    pub fn add(
        &mut self,
        findings: Vec<Finding>,
        host: Option<&str>,
        assumption: Option<String>,
        requirements: Option<Requirements>,
    ) {
        let earlier = self.findings.len();
        for finding in findings {
            let is_same = |known: &Finding| {
                (known.rule, known.severity(), &known.problem)
                    == (finding.rule, finding.severity(), &finding.problem)
            };
            let position = self.findings[..earlier].iter().position(is_same).unwrap_or_else(|| {
                self.findings.push(finding);
                self.findings.len() - 1
            });
            self.findings[position].hosts.extend(host.map(str::to_owned));
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        self.assumptions.extend(assumption);
        self.requirements = self.requirements.take().or(requirements);
    }

    /// Raises the least driver to any that an error asks for, as PTX does for one GPU alone.
    pub fn reconcile_driver(&mut self) {
        let Some(requirements) = &mut self.requirements else { return };
        for finding in self.findings.iter().filter(|it| it.severity() == Severity::Error) {
            if let Some(least) = finding.fix.advice.iter().find_map(Advice::least_driver) {
                let user = finding.package.as_ref().map(ToString::to_string);
                let file = finding.files.first().unwrap_or(&finding.subject);
                requirements.raise(least, user.as_deref().unwrap_or(path::file_name(file)));
            }
        }
    }

    /// Whether a finding's lines are those that several share, which are shown once.
    pub fn shares_installs(&self, finding: &Finding) -> bool {
        let has_them =
            |finding: &Finding| !self.installs.is_empty() && finding.fix.lines == self.installs;
        has_them(finding) && self.findings.iter().filter(|it| has_them(it)).nth(1).is_some()
    }

    /// Those lines, if several findings have them.
    pub fn shared_installs(&self) -> Option<&[String]> {
        self.findings.iter().any(|it| self.shares_installs(it)).then_some(&self.installs[..])
    }

    pub fn known(&self) -> &[Finding] {
        self.comparison.as_ref().map_or(&[], |comparison| &comparison.known)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity() == severity).count()
    }

    pub fn is_blocked_by(&self, finding: &Finding) -> bool {
        self.fail_on.is_met_by(finding.severity())
    }

    /// The first finding that makes the check fail.
    pub fn first_blocker(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| self.is_blocked_by(finding))
    }

    /// The findings that hold on one target, the worst first.
    pub fn findings_on<'r>(&'r self, target: &'r Column) -> impl Iterator<Item = &'r Finding> {
        self.findings.iter().filter(|finding| {
            target.host.as_ref().is_none_or(|host| finding.hosts.contains(host))
                && target.gpu.zip(finding.gpu()).is_none_or(|(own, theirs)| own == theirs)
        })
    }

    pub fn verdict_on(&self, target: &Column) -> Verdict {
        let count =
            |severity| self.findings_on(target).filter(|it| it.severity() == severity).count();
        let reason =
            self.findings_on(target).find(|it| self.is_blocked_by(it)).map(Finding::message);
        let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
        Verdict { passed: reason.is_none(), errors, warnings, reason }
    }

    pub fn passed(&self) -> bool {
        self.first_blocker().is_none()
    }

    pub fn layer_of(&self, finding: &Finding) -> Option<&LayerInfo> {
        self.layers.get(usize::from(finding.layer?))
    }
}
