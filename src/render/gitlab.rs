//! GitLab's Code Quality report, which a merge request compares with that of its target branch.

use std::collections::HashMap;

use serde::Serialize;

use super::dockerfile::Dockerfile;
use super::{gaps, json, sarif, wording};
use analysis::graph::Severity;
use analysis::policy;
use analysis::report::Report;
use facts::base::digest::{Algorithm, Digest};
use facts::base::text;

#[derive(Serialize)]
struct Issue {
    check_name: &'static str,
    description: String,
    severity: Level,
    fingerprint: String,
    location: Location,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Critical,
    Minor,
    Info,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: usize,
}

pub fn render(report: &Report, dockerfile: Option<&Dockerfile>) -> String {
    let blame = dockerfile.map(|dockerfile| dockerfile.blame(report));
    let file = blame.as_ref().map_or(report.origin.reference.as_str(), |blame| blame.path);
    let path = text::inert(&sarif::repository_path(file)).to_string();
    let line = |begin| Location { path: path.clone(), lines: Lines { begin } };

    let mut issues = Vec::new();
    // Known findings stay in, or the merge request would show them as fixed.
    for finding in report.findings.iter().chain(report.known()) {
        issues.push(Issue {
            check_name: finding.rule,
            description: wording::plain(report, finding),
            severity: match finding.severity() {
                Severity::Error => Level::Critical,
                Severity::Warning => Level::Minor,
                Severity::Note => Level::Info,
            },
            fingerprint: policy::fingerprint(finding),
            location: line(blame.as_ref().map_or(1, |blame| blame.line(finding))),
        });
    }
    for told in report.gaps().iter().filter(|told| report.is_blocked_by_gap(told)) {
        let identity = [told.kind(), told.gap.file.as_deref().unwrap_or_default()].join("\0");
        issues.push(Issue {
            check_name: "unverified",
            description: gaps::plain(told),
            severity: Level::Critical,
            fingerprint: Digest::of(Algorithm::Sha256, identity.as_bytes()).hex().to_owned(),
            location: line(1),
        });
    }
    number_repeats(issues.iter_mut().map(|issue| &mut issue.fingerprint));
    json::to_text(&issues)
}

/// GitLab keeps only the last issue of each fingerprint.
fn number_repeats<'f>(fingerprints: impl Iterator<Item = &'f mut String>) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for fingerprint in fingerprints {
        let count = counts.entry(fingerprint.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *fingerprint += &format!("-{count}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fingerprint_comes_twice() {
        let mut fingerprints = ["a", "b", "a", "a"].map(String::from);
        number_repeats(fingerprints.iter_mut());
        assert_eq!(fingerprints, ["a", "b", "a-2", "a-3"]);
    }
}
