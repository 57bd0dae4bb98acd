//! What a team has decided about findings: how much each rule counts, and what is accepted.

mod baseline;
mod identity;
mod ignore;

use std::collections::BTreeMap;
use std::time::SystemTime;

pub use baseline::{Baseline, Comparison, DriverChange, GpuChange, Record, Served};
pub use identity::fingerprint;
pub use ignore::{Effect, Expiry, Ignore, Owner, PathPattern, Repositories, Selector};

use crate::finding::{Evidence, Finding};
use crate::graph::Severity;
use crate::options::FailOn;
use crate::verdict::OpenGap;
use facts::image::Origin;

#[derive(Clone, Debug)]
pub struct Policy {
    /// The configuration file in force.
    pub file: Option<String>,
    pub severities: BTreeMap<&'static str, Severity>,
    pub ignores: Vec<Ignore>,
    /// What fails the check in some repositories. The first that fits holds.
    pub fail_on: Vec<(Repositories, FailOn)>,
    /// Asked at each verdict, so that an ignore also expires in a gate that runs for months.
    pub clock: fn() -> SystemTime,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            file: None,
            severities: BTreeMap::new(),
            ignores: Vec::new(),
            fail_on: Vec::new(),
            clock: SystemTime::now,
        }
    }
}

/// What a policy made of one image's findings.
#[derive(Clone, Debug, Default)]
pub struct Ruling {
    pub file: Option<String>,
    pub ignored: Vec<Ignored>,
    pub ignores: Vec<(Ignore, Effect)>,
}

#[derive(Clone, Debug)]
pub struct Ignored {
    pub finding: Finding,
    pub reason: String,
}

impl Policy {
    /// Regrades the findings, takes out those that are ignored, and marks the gaps that are.
    pub fn apply(
        &self,
        origin: &Origin,
        findings: &mut Vec<Finding>,
        gaps: &mut [OpenGap],
        owner: Owner,
    ) -> Ruling {
        let now = (self.clock)();
        let start = |ignore: &Ignore| match &ignore.expires {
            Some(expiry) if expiry.has_passed(now) => (ignore.clone(), Effect::Expired),
            _ => (ignore.clone(), Effect::Unused),
        };
        let holds =
            |ignore: &&Ignore| ignore.selector.repository.as_ref().is_none_or(|it| it.hold(origin));
        let mut ignores: Vec<_> = self.ignores.iter().filter(holds).map(start).collect();
        let mut ignored = Vec::new();
        for mut finding in std::mem::take(findings) {
            finding.configure(self.severities.get(finding.rule).copied());
            let matching: Vec<_> = ignores
                .iter_mut()
                .filter(|(ignore, effect)| {
                    *effect != Effect::Expired && ignore.selector.touches(&finding, owner)
                })
                .collect();
            let selectors: Vec<_> = matching.iter().map(|(ignore, _)| &ignore.selector).collect();
            let rest = ignore::uncovered(&selectors, &finding, owner);
            let mut reasons = Vec::new();
            for (ignore, effect) in matching {
                *effect = if rest.is_some() { Effect::Partial } else { Effect::Used }.max(*effect);
                reasons.push(ignore.reason.as_str());
            }
            reasons.dedup();
            match rest {
                None => ignored.push(Ignored { finding, reason: reasons.join("; ") }),
                Some(_) if reasons.is_empty() => findings.push(finding),
                Some(rest) => {
                    finding.evidence.push(Evidence::PartlyIgnored { rest });
                    findings.push(finding);
                }
            }
        }
        for (ignore, effect) in ignores.iter_mut().filter(|(_, it)| *it != Effect::Expired) {
            for gap in gaps.iter_mut().filter(|gap| ignore.selector.accepts(gap, owner)) {
                (gap.is_accepted, *effect) = (true, Effect::Used);
            }
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity()));
        Ruling { file: self.file.clone(), ignored, ignores }
    }

    pub fn fail_on_for(&self, origin: &Origin) -> Option<FailOn> {
        self.fail_on.iter().find(|(repositories, _)| repositories.hold(origin)).map(|(_, it)| *it)
    }

    /// The next day after which an ignore no longer holds. Until then, verdicts stay as they are.
    pub fn next_expiry(&self) -> Option<&Expiry> {
        let now = (self.clock)();
        let expiries = self.ignores.iter().filter_map(|ignore| ignore.expires.as_ref());
        expiries.filter(|expiry| !expiry.has_passed(now)).min()
    }
}

impl Ruling {
    /// Adds what the same policy made of another platform of the image.
    pub fn join(&mut self, other: Self) {
        for ((_, effect), (_, theirs)) in self.ignores.iter_mut().zip(other.ignores) {
            *effect = theirs.max(*effect);
        }
        for ignored in other.ignored {
            match self.ignored.iter_mut().find(|known| known.finding.repeats(&ignored.finding)) {
                Some(known) => known.finding.absorb(ignored.finding),
                None => self.ignored.push(ignored),
            }
        }
    }

    /// A sentence for each ignore that hid nothing.
    pub fn remarks(&self) -> Vec<String> {
        let remark = |(ignore, effect): &(Ignore, Effect)| {
            let what = match effect {
                Effect::Used => return None,
                Effect::Partial => "covers only a part of a finding".to_owned(),
                Effect::Unused => "matches nothing".to_owned(),
                Effect::Expired => format!("expired on {}", ignore.expires.as_ref()?),
            };
            Some(format!("{} ({}) {what}", ignore.selector, ignore.place))
        };
        self.ignores.iter().filter_map(remark).collect()
    }
}
