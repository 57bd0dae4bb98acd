//! SARIF 2.1.0, within what GitHub's code scanning accepts.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::dockerfile::Dockerfile;
use super::{json, wording};
use analysis::checks::{RULES, Rule};
use analysis::graph::Severity;
use analysis::policy;
use analysis::report::Report;
use analysis::verdict::Verdict;
use facts::base::{path, text};

/// GitHub shows no more results of a run, and no more locations of a result.
const RESULTS: usize = 5000;
const LOCATIONS: usize = 100;
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report, dockerfile: Option<&Dockerfile>) -> String {
    let blame = dockerfile.map(|dockerfile| dockerfile.blame(report));
    // Known findings stay in, or a code host would close their alerts. Ignored ones are left out,
    // since GitHub opens alerts for suppressed results too.
    let new = report.findings.iter().map(|finding| (finding, "new"));
    let all = new.chain(report.known().iter().map(|finding| (finding, "unchanged")));
    let results = all.map(|(finding, state)| {
        let spot = Spot {
            place: blame.as_ref().map(|blame| (blame.path, blame.line(finding))),
            image: &report.origin.reference,
            fingerprint: policy::fingerprint(finding),
            files: &finding.files,
        };
        let mut result =
            result(finding.rule, finding.severity(), &wording::plain(report, finding), spot);
        result["properties"] = json!({ "subject": finding.subject });
        if report.comparison.is_some() {
            result["baselineState"] = state.into();
        }
        result
    });
    let mut remarks = report.ruling.remarks();
    if report.verdict() == Verdict::Unverified {
        remarks.extend(report.gaps().iter().map(|told| format!("unverified: {}", told.sentence())));
    }
    let properties = json!({
        "verdict": report.verdict(),
        "gaps": super::gaps::json(&report.gaps()),
        "image": report.origin.reference,
        "digest": report.origin.digest,
        "readFrom": report.origin.place(),
        "coverage": super::coverage::json(report),
    });
    document(results.collect(), remarks, properties)
}

pub fn document(mut results: Vec<Value>, mut remarks: Vec<String>, properties: Value) -> String {
    let left_out = results.len().saturating_sub(RESULTS);
    results.truncate(RESULTS);
    remarks.extend((left_out > 0).then(|| format!("{left_out} more findings are left out")));
    let notification = |remark: &String| {
        let text = literal(&text::inert(remark));
        json!({ "level": "warning", "message": { "text": text } })
    };
    json::to_text(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "loadline",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": RULES.iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": remarks.iter().map(notification).collect::<Vec<_>>(),
            }],
            "results": results,
            "properties": properties,
        }],
    }))
}

fn rule(rule: &Rule) -> Value {
    let opening = rule.page.split("\n\n").nth(1).unwrap_or(rule.summary).replace('\n', " ");
    json!({
        "id": rule.id,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": wording::cut(&opening, 1000) },
        "help": { "text": rule.page, "markdown": rule.page },
    })
}

/// Where a result is shown.
pub struct Spot<'a> {
    /// A file of the user's, and a line in it. Without one, the image's name stands in.
    pub place: Option<(&'a str, usize)>,
    pub image: &'a str,
    pub fingerprint: String,
    /// In the image.
    pub files: &'a [String],
}

pub fn result(rule: &str, severity: Severity, message: &str, spot: Spot) -> Value {
    let (file, line) = spot.place.unwrap_or((spot.image, 1));
    let files = spot.files.iter().take(LOCATIONS);
    let files = files.map(|file| json!({ "fullyQualifiedName": file, "kind": "module" }));
    let mut fingerprints = json!({ "loadline/v1": spot.fingerprint });
    // GitHub tracks an alert by this key alone. For a line that exists, its upload computes the
    // value, and warns of any other.
    if spot.place.is_none() {
        fingerprints["primaryLocationLineHash"] = spot.fingerprint.into();
    }
    json!({
        "ruleId": rule,
        "ruleIndex": RULES.iter().position(|it| it.id == rule).map_or(json!(-1), Value::from),
        "level": severity.name(),
        "message": { "text": literal(message) },
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": relative_uri(file) },
                "region": { "startLine": line },
            },
            "logicalLocations": files.collect::<Vec<_>>(),
        }],
        "partialFingerprints": fingerprints,
    })
}

/// In a message, brackets make links and braces make placeholders.
fn literal(message: &str) -> String {
    let escapes = [("\\", r"\\"), ("[", r"\["), ("]", r"\]"), ("{", "{{"), ("}", "}}")];
    escapes.iter().fold(message.to_owned(), |message, (from, to)| message.replace(from, to))
}

/// Code hosts reject a scheme, and a path that leaves the repository.
pub fn repository_path(name: &str) -> String {
    let name = name.split_once("://").map_or(name, |(_, rest)| rest);
    let is_outside = name.starts_with('/') || name.split('/').any(|part| part == "..");
    let clean = path::clean(name);
    let inside = if is_outside { path::file_name(&clean) } else { &clean[1..] };
    if inside.is_empty() || inside == "-" { "image" } else { inside }.to_owned()
}

fn relative_uri(name: &str) -> String {
    percent_encode(&text::encode(&repository_path(name)), NOT_IN_A_PATH).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_becomes_a_relative_uri() {
        for (name, uri) in [
            ("./docker/my file", "docker/my%20file"),
            ("docker://host:5000/app:1", "host%3A5000/app%3A1"),
            ("/images/a.sif", "a.sif"),
            ("../a.sif", "a.sif"),
            ("-", "image"),
        ] {
            assert_eq!(relative_uri(name), uri);
        }
    }
}
