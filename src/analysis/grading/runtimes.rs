//! Compares the findings of several analyses of one image, such as one for each runtime.

use std::cmp::Reverse;

use crate::finding::{Evidence, Finding, Problem};
use crate::graph::{Doubt, Paths, Severity};
use crate::model::Analysis;

/// The findings under one runtime, with the paths that graded them.
pub struct UnderRuntime<'m, 'a> {
    pub analysis: &'a Analysis<'a>,
    pub paths: &'m Paths<'a>,
    pub findings: Vec<Finding>,
}

/// What is found in all modes stands. What is found in some names them, and is in doubt unless each
/// of the others has an error of its own instead.
pub fn join_runtimes(modes: &[UnderRuntime]) -> Vec<Finding> {
    if let [only] = modes {
        return only.findings.clone();
    }
    let is_shared = |finding: &Finding| modes.iter().all(|mode| mode.has(finding));
    let has_own_error = |mode: &UnderRuntime| {
        let mut findings = mode.findings.iter();
        findings.any(|it| it.severity() == Severity::Error && !is_shared(it))
    };
    let mut joined = Vec::new();
    for (position, mode) in modes.iter().enumerate() {
        for finding in &mode.findings {
            let is_told_elsewhere = modes[..position].iter().any(|earlier| earlier.has(finding))
                || modes[position + 1..].iter().any(|later| later.has_worse(finding));
            if is_told_elsewhere {
                continue;
            }
            let (under, spared): (Vec<_>, Vec<_>) = modes.iter().partition(|it| it.has(finding));
            let mut finding = finding.clone();
            if !spared.is_empty() && !mode.must_stand(&finding) {
                finding.evidence.push(Evidence::Under(titles(&under)));
                if !spared.iter().all(|mode| has_own_error(mode)) {
                    finding.doubt(mode.paths, &Doubt::OtherRuntime(titles(&spared)));
                }
            }
            joined.push(finding);
        }
    }
    joined.sort_by_key(|finding| Reverse(finding.severity()));
    joined
}

/// The errors and warnings that are new after a change, or worse than before it.
pub fn worsened<'f>(before: &[Finding], after: &'f [Finding]) -> Vec<&'f Finding> {
    let is_known = |new: &Finding| {
        before.iter().any(|known| known.overlaps(new) && known.severity() >= new.severity())
    };
    after.iter().filter(|new| new.severity() > Severity::Note && !is_known(new)).collect()
}

fn titles(modes: &[&UnderRuntime]) -> Vec<String> {
    modes.iter().map(|mode| mode.analysis.runtime.label()).collect()
}

impl UnderRuntime<'_, '_> {
    fn like(&self, finding: &Finding) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |own| own.overlaps(finding) && own.gpu() == finding.gpu())
    }

    /// Whether it has the finding too, and no milder.
    fn has(&self, finding: &Finding) -> bool {
        self.like(finding).any(|own| own.severity() >= finding.severity())
    }

    /// Whether it has the finding only in a worse form, which then speaks for both.
    fn has_worse(&self, finding: &Finding) -> bool {
        self.has(finding) && self.like(finding).all(|own| own.severity() > finding.severity())
    }

    /// An image should not count on a runtime to mend its cache, unless the user names that runtime.
    fn must_stand(&self, finding: &Finding) -> bool {
        self.analysis.target.runtime.is_none()
            && matches!(finding.problem, Problem::StaleCache { .. })
    }
}
