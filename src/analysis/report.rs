//! The outcome of a check.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::deployment::Deployment;
use crate::finding::{Engine, Finding};
use crate::gpu::{Compatibility, Requirements};
use crate::graph::Severity;
use crate::host::{self, Column};
use crate::inventory::Inventory;
use crate::model::{Coverage, ImageIndex};
use crate::options::{FailOn, Options};
use crate::policy::{Baseline, Comparison, Ruling};
use crate::verdict::{OpenGap, Reason, Told, Verdict};
use facts::base::text;
use facts::image::{LayerInfo, Origin, Platform};

#[derive(Clone, Debug)]
pub struct Report {
    pub origin: Origin,
    pub platform: Option<Platform>,
    /// The name of the container, if the user has given it one.
    pub container: Option<String>,
    pub deployment: Deployment,
    /// The places whose content was not known.
    pub unknown_places: Vec<String>,
    pub layers: Vec<LayerInfo>,
    pub elf_files: usize,
    /// The worst first; neither ignored nor known from a baseline.
    pub findings: Vec<Finding>,
    /// Where the proof ends. Those of findings are here whatever has become of the finding.
    pub open_gaps: Vec<OpenGap>,
    /// For each target, what the image was taken to run on.
    pub assumptions: Vec<String>,
    /// Absent if the image's ordinary use does not get as far as a GPU.
    pub requirements: Option<Requirements>,
    pub compatibility: Compatibility,
    pub coverage: Coverage,
    pub inventory: Inventory,
    /// Each gets a verdict of its own.
    pub targets: Vec<Column>,
    pub ruling: Ruling,
    pub comparison: Option<Comparison>,
    pub engine: Engine,
    /// The lines of a recipe that install what the errors and warnings lack.
    pub installs: Vec<String>,
    /// The image's further platforms and containers. Their findings are among those above.
    others: Vec<Report>,
    fail_on: FailOn,
}

/// How an image fares on one target or one platform.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredStanding")]
pub struct Standing {
    pub verdict: Verdict,
    pub passed: bool,
    pub errors: usize,
    pub warnings: usize,
    /// The first finding or gap that makes it fail.
    pub reason: Option<String>,
    /// What could not be judged on this target, so that a pass says nothing of it.
    pub not_judged: Option<String>,
    /// The first open gap, if that is why it is unverified.
    pub gap: Option<String>,
}

/// The results of an audit may be older than verdicts, and then prove nothing.
#[derive(Deserialize)]
struct StoredStanding {
    verdict: Option<Verdict>,
    passed: bool,
    errors: usize,
    warnings: usize,
    reason: Option<String>,
    not_judged: Option<String>,
    gap: Option<String>,
}

impl From<StoredStanding> for Standing {
    fn from(stored: StoredStanding) -> Self {
        let StoredStanding { verdict, passed, errors, warnings, reason, not_judged, gap } = stored;
        let verdict =
            verdict.unwrap_or(if errors > 0 { Verdict::Fails } else { Verdict::Unverified });
        Self { verdict, passed, errors, warnings, reason, not_judged, gap }
    }
}

impl Report {
    pub fn new(
        index: &ImageIndex,
        coverage: Coverage,
        inventory: Inventory,
        compatibility: Compatibility,
        options: &Options,
    ) -> Self {
        let image = index.image;
        Self {
            origin: image.origin.clone(),
            platform: image.config.platform.clone(),
            container: None,
            deployment: index.options.deployed.deployment.clone(),
            unknown_places: index.options.mounts.to_vec(),
            layers: image.layers.clone(),
            elf_files: index.survey.elf_count,
            findings: Vec::new(),
            open_gaps: Vec::new(),
            assumptions: Vec::new(),
            requirements: None,
            compatibility,
            coverage,
            inventory,
            targets: host::columns(&options.targets),
            ruling: Ruling::default(),
            comparison: None,
            engine: Engine::of(index),
            installs: Vec::new(),
            others: Vec::new(),
            fail_on: options.policy.fail_on_for(&image.origin).unwrap_or(options.fail_on),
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
        let add_host = |finding: &mut Finding| finding.hosts.extend(host.map(str::to_owned));
        let earlier = self.findings.len();
        for mut finding in findings {
            match self.findings[..earlier].iter_mut().find(|known| known.repeats(&finding)) {
                Some(known) => add_host(known),
                None => {
                    add_host(&mut finding);
                    finding.platforms.extend(self.platform.clone());
                    self.findings.push(finding);
                }
            }
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        self.assumptions.extend(assumption);
        match (&mut self.requirements, requirements) {
            (Some(known), Some(more)) => known.join(more),
            (known, first) => *known = known.take().or(first),
        }
    }

    /// Adds the gaps of one target.
    pub fn add_gaps(&mut self, gaps: Vec<OpenGap>) {
        let earlier = self.open_gaps.len();
        for gap in gaps {
            if !self.open_gaps[..earlier].iter().any(|known| known.repeats(&gap)) {
                self.open_gaps.push(gap);
            }
        }
    }

    pub fn name_container(&mut self, name: Option<&str>) {
        self.container = name.map(str::to_owned);
        self.findings.iter_mut().for_each(|it| it.containers.extend(self.container.clone()));
    }

    /// Adds the report of another platform or container to those so far.
    pub fn join_to(joined: &mut Option<Self>, other: Self) {
        match joined {
            Some(first) => first.join(other),
            None => *joined = Some(other),
        }
    }

    /// What both have is listed once.
    fn join(&mut self, mut other: Self) {
        let earlier = self.findings.len();
        for finding in std::mem::take(&mut other.findings) {
            // A finding holds for each of its containers on each of its platforms.
            let is_same = |known: &&mut Finding| {
                known.repeats(&finding)
                    && known.hosts == finding.hosts
                    && (known.platforms == finding.platforms
                        || known.containers == finding.containers)
            };
            match self.findings[..earlier].iter_mut().find(is_same) {
                Some(known) => known.absorb(finding),
                None => self.findings.push(finding),
            }
        }
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        self.ruling.join(std::mem::take(&mut other.ruling));
        for assumption in std::mem::take(&mut other.assumptions) {
            if !self.assumptions.contains(&assumption) {
                self.assumptions.push(assumption);
            }
        }
        if self.installs.is_empty() {
            self.installs = std::mem::take(&mut other.installs);
        }
        let more = std::mem::take(&mut other.others);
        self.others.push(other);
        self.others.extend(more);
    }

    /// One for each container on each platform that was checked, starting with this one.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    /// The first part of each platform.
    pub fn platforms(&self) -> impl Iterator<Item = &Self> {
        self.parts().filter(|part| part.container == self.container)
    }

    /// The first part of each container that has a name.
    pub fn containers(&self) -> impl Iterator<Item = &Self> {
        self.parts().filter(|part| part.container.is_some() && part.platform == self.platform)
    }

    pub fn has_several_platforms(&self) -> bool {
        self.platforms().nth(1).is_some()
    }

    pub fn has_several_containers(&self) -> bool {
        self.containers().nth(1).is_some()
    }

    /// The position among `parts` of the first with the platform that a finding's files and layer are in.
    pub fn part_of(&self, finding: &Finding) -> usize {
        let is_its = |part: &Self| part.platform.as_ref() == finding.platforms.first();
        self.parts().position(is_its).unwrap_or(0)
    }

    /// A finding's message, with its containers and its platforms if there are others too.
    pub fn message_of(&self, finding: &Finding) -> String {
        let mut message = finding.message();
        if self.has_several_containers() && finding.containers.len() < self.containers().count() {
            message += &format!(" (in {})", text::list(&finding.containers, 8));
        }
        if self.has_several_platforms() && finding.platforms.len() < self.platforms().count() {
            let platforms = finding.platforms.iter().map(ToString::to_string);
            message += &format!(" (on {})", text::list(platforms, 8));
        }
        message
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

    /// The open gaps of all platforms. An error is no gap, unless it has been set aside.
    pub fn gaps(&self) -> Vec<Told<'_>> {
        let mut gaps = self.gaps_among(self.open_gaps.iter(), &Vec::from_iter(&self.findings));
        for other in &self.others {
            let is_new = |gap: &&OpenGap| gaps.iter().all(|known| !known.gap.repeats(gap));
            let more = self
                .gaps_among(other.open_gaps.iter().filter(is_new), &Vec::from_iter(&self.findings));
            gaps.extend(more);
        }
        gaps
    }

    /// Those of the gaps that hold where there are these findings.
    fn gaps_among<'r>(
        &'r self,
        gaps: impl Iterator<Item = &'r OpenGap>,
        findings: &[&'r Finding],
    ) -> Vec<Told<'r>> {
        let key = |finding: &'r Finding| ((finding.rule, finding.identity()), finding);
        let ignored = self.ruling.ignored.iter().map(|ignored| &ignored.finding);
        let accepted: FxHashMap<_, _> = ignored.chain(self.known()).map(key).collect();
        // Of two findings with one subject, the worse comes first and is kept.
        let standing: FxHashMap<_, _> = findings.iter().rev().copied().map(key).collect();
        let mut told = Vec::new();
        for gap in gaps {
            let Reason::Finding { rule, subject } = &gap.reason else {
                told.push(Told { gap, finding: None, is_accepted: gap.is_accepted });
                continue;
            };
            let key = (*rule, subject.as_str());
            match (standing.get(&key), accepted.get(&key)) {
                (Some(finding), _) if finding.severity() == Severity::Error => {}
                (Some(&finding), _) => {
                    told.push(Told { gap, finding: Some(finding), is_accepted: gap.is_accepted })
                }
                (None, Some(&finding)) => {
                    told.push(Told { gap, finding: Some(finding), is_accepted: true })
                }
                (None, None) => {}
            }
        }
        told
    }

    /// Accepts the gaps that an earlier report has too. A line may have moved since.
    pub fn accept_gaps_of(&mut self, baseline: &Baseline) {
        for gap in &mut self.open_gaps {
            let told = Told { gap, finding: None, is_accepted: false };
            // A finding's gap goes by whether the baseline has that finding.
            let is_known = !matches!(gap.reason, Reason::Finding { .. })
                && baseline.has_gap(told.kind(), gap.file.as_deref());
            gap.is_accepted |= is_known;
        }
        self.others.iter_mut().for_each(|other| other.accept_gaps_of(baseline));
    }

    pub fn is_blocked_by_gap(&self, gap: &Told) -> bool {
        self.fail_on == FailOn::Unverified && !gap.is_accepted
    }

    /// Over all targets and platforms.
    pub fn standing(&self) -> Standing {
        self.standing_by(self.findings.iter(), self.parts().flat_map(|part| &part.open_gaps))
    }

    pub fn standing_on(&self, target: &Column) -> Standing {
        self.standing_by(self.findings_on(target), self.parts().flat_map(|part| &part.open_gaps))
    }

    pub fn standing_of_platform(&self, part: &Self) -> Standing {
        let has =
            |it: &&Finding| part.platform.as_ref().is_none_or(|own| it.platforms.contains(own));
        let parts = self.parts().filter(|it| it.platform == part.platform);
        self.standing_by(self.findings.iter().filter(has), parts.flat_map(|it| &it.open_gaps))
    }

    pub fn standing_of_container(&self, part: &Self) -> Standing {
        let has =
            |it: &&Finding| part.container.as_ref().is_none_or(|own| it.containers.contains(own));
        let parts = self.parts().filter(|it| it.container == part.container);
        self.standing_by(self.findings.iter().filter(has), parts.flat_map(|it| &it.open_gaps))
    }

    fn standing_by<'r>(
        &'r self,
        findings: impl Iterator<Item = &'r Finding>,
        gaps: impl Iterator<Item = &'r OpenGap>,
    ) -> Standing {
        let findings: Vec<_> = findings.collect();
        let gaps = self.gaps_among(gaps, &findings);
        let count = |severity| findings.iter().filter(|it| it.severity() == severity).count();
        let blocker =
            findings.iter().find(|it| self.is_blocked_by(it)).map(|it| self.message_of(it));
        let reason =
            blocker.or_else(|| Some(gaps.iter().find(|it| self.is_blocked_by_gap(it))?.sentence()));
        let unknown = findings.iter().find(|it| it.problem.is_beyond_the_tables());
        let verdict = match (count(Severity::Error), gaps.len()) {
            (0, 0) => Verdict::Verified,
            (0, _) => Verdict::Unverified,
            _ => Verdict::Fails,
        };
        Standing {
            verdict,
            passed: reason.is_none(),
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
            reason,
            not_judged: unknown.map(|finding| finding.message()),
            gap: gaps.first().filter(|_| verdict == Verdict::Unverified).map(Told::sentence),
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.standing().verdict
    }

    pub fn passed(&self) -> bool {
        self.standing().passed
    }

    pub fn layer_of(&self, finding: &Finding) -> Option<&LayerInfo> {
        self.parts().nth(self.part_of(finding))?.layers.get(usize::from(finding.layer?))
    }
}
