//! The outcome of a check, and its renderings. Renderers decide nothing.

pub mod compat;
pub mod json;
pub mod ldd;
pub mod style;
pub mod text;
pub mod why;

use crate::cuda::Requirements;
use crate::finding::{Finding, Severity};
use crate::image::{Image, LayerInfo, Origin, Platform};
use crate::options::FailOn;

#[derive(Clone, Debug)]
pub struct Report {
    pub origin: Origin,
    pub platform: Option<Platform>,
    pub layers: Vec<LayerInfo>,
    pub elf_files: usize,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// For each target, what the image was taken to run on.
    pub assumptions: Vec<String>,
    /// Absent if nothing in the image uses CUDA.
    pub requirements: Option<Requirements>,
    fail_on: FailOn,
}

impl Report {
    pub fn new(image: &Image, elf_files: usize, fail_on: FailOn) -> Self {
        Self {
            origin: image.origin.clone(),
            platform: image.config.platform.clone(),
            layers: image.layers.clone(),
            elf_files,
            findings: Vec::new(),
            assumptions: Vec::new(),
            requirements: None,
            fail_on,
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
                (known.rule, known.severity, &known.message)
                    == (finding.rule, finding.severity, &finding.message)
            };
            let position = self.findings[..earlier].iter().position(is_same).unwrap_or_else(|| {
                self.findings.push(finding);
                self.findings.len() - 1
            });
            self.findings[position].hosts.extend(host.map(str::to_owned));
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        self.assumptions.extend(assumption);
        self.requirements = self.requirements.take().or(requirements);
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The first finding that makes the check fail.
    pub fn first_blocker(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| self.fail_on.is_met_by(finding.severity))
    }

    pub fn passed(&self) -> bool {
        self.first_blocker().is_none()
    }

    pub fn layer_of(&self, finding: &Finding) -> Option<&LayerInfo> {
        self.layers.get(usize::from(finding.layer?))
    }
}
