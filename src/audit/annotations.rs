//! An audit for a code host: each finding at the line of its manifest.

use std::collections::BTreeSet;

use serde_json::json;

use super::results::{Audit, Row};
use crate::render::{github, sarif};
use analysis::graph::Severity;
use facts::base::digest::{Algorithm, Digest};
use facts::base::text::inert;

/// The rule under which a row is shown that fails for a gap, or that was not checked.
const UNVERIFIED: &str = "unverified";

struct Annotation<'a> {
    rule: &'a str,
    severity: Severity,
    message: String,
    /// Absent for an image as it is, and for a manifest from a pipe.
    place: Option<(&'a str, usize)>,
    fingerprint: String,
}

fn of_row(row: &Row) -> Vec<Annotation<'_>> {
    let container = row.container.as_ref().filter(|it| it.file != "-");
    let annotation =
        |rule, subject: &str, severity, message: String, line: Option<u32>| Annotation {
            rule,
            severity,
            message: inert(&format!("{}: {message}", row.name())).into_owned(),
            place: container.map(|it| (it.file.as_str(), line.unwrap_or(it.line) as usize)),
            fingerprint: Digest::of(
                Algorithm::Sha256,
                [row.name(), rule, subject].join("\0").as_bytes(),
            )
            .hex()[..32]
                .to_owned(),
        };
    let mut annotations = Vec::new();
    let causes = row.cells.iter().flat_map(|cell| &cell.causes).map(|it| (it, Severity::Error));
    for (cause, severity) in
        causes.chain(row.other_findings.iter().map(|it| (it, Severity::Warning)))
    {
        let subject = format!("{}{}", cause.subject, cause.gpu.as_deref().unwrap_or_default());
        let message = format!("{}; fix: {}", cause.message, cause.fix);
        annotations.push(annotation(&cause.rule, &subject, severity, message, cause.line));
    }
    let gaps = row
        .cells
        .iter()
        .filter(|it| it.causes.is_empty())
        .filter_map(|it| it.standing.reason.clone());
    for why in gaps.chain(row.unreadable.iter().map(|why| format!("not checked: {why}"))) {
        annotations.push(annotation(UNVERIFIED, "", Severity::Error, why, None));
    }
    let mut seen = BTreeSet::new();
    annotations.retain(|it| seen.insert(it.fingerprint.clone()));
    annotations
}

pub fn sarif(audit: &Audit) -> String {
    let mut results = Vec::new();
    for row in &audit.images {
        for Annotation { rule, severity, message, place, fingerprint } in of_row(row) {
            let spot = sarif::Spot { place, image: &row.image, fingerprint, files: &[] };
            results.push(sarif::result(rule, severity, &message, spot));
        }
    }
    // What is left out past a code host's limit should be the least grave.
    results.sort_by_key(|result| result["level"] != Severity::Error.name());
    sarif::document(results, Vec::new(), json!({ "summary": audit.summary }))
}

pub fn github(audit: &Audit) -> String {
    let annotations = audit.images.iter().flat_map(of_row);
    let lines =
        annotations.map(|it| github::annotation(it.severity, it.place, it.rule, &it.message));
    lines.chain([format!("loadline: {}\n", audit.headline())]).collect()
}
