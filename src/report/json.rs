//! The report for programs. Fields are only ever added.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Report;
use crate::cuda::Requirements;
use crate::digest::Digest;
use crate::finding::{Detail, Finding, PackageName, Severity};
use crate::image::{LayerInfo, SourceKind};
use crate::text;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
struct ReportJson<'a> {
    schema_version: u32,
    image: ImageJson<'a>,
    passed: bool,
    summary: Summary,
    findings: Vec<FindingJson<'a>>,
    assumptions: &'a [String],
    requirements: Option<&'a Requirements>,
}

#[derive(Serialize)]
struct ImageJson<'a> {
    reference: &'a str,
    kind: SourceKind,
    digest: Option<&'a Digest>,
    platform: Option<String>,
    layers: &'a [LayerInfo],
    elf_files: usize,
}

#[derive(Serialize)]
struct Summary {
    errors: usize,
    warnings: usize,
    notes: usize,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    rule: &'a str,
    severity: Severity,
    subject: &'a str,
    related: &'a [String],
    message: &'a str,
    files: &'a [String],
    roots: &'a [String],
    chain: &'a [String],
    package: Option<&'a PackageName>,
    details: &'a [Detail],
    hosts: &'a [String],
    layer: Option<&'a LayerInfo>,
    fix: FixJson<'a>,
}

#[derive(Serialize)]
struct FixJson<'a> {
    text: &'a str,
    proven: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: &'a BTreeMap<String, String>,
    lines: &'a [String],
}

impl<'a> FindingJson<'a> {
    fn new(report: &'a Report, finding: &'a Finding) -> Self {
        let Finding {
            rule,
            severity,
            subject,
            related,
            message,
            files,
            roots,
            chain,
            package,
            details,
            hosts,
            fix,
            ..
        } = finding;
        let fix =
            FixJson { text: &fix.text, proven: fix.is_proven, env: &fix.env, lines: &fix.lines };
        let (package, layer) = (package.as_ref(), report.layer_of(finding));
        Self {
            rule,
            severity: *severity,
            subject,
            related,
            message,
            files,
            roots,
            chain,
            package,
            details,
            hosts,
            layer,
            fix,
        }
    }
}

pub fn render(report: &Report) -> String {
    to_text(&ReportJson {
        schema_version: SCHEMA_VERSION,
        image: ImageJson {
            reference: &report.origin.reference,
            kind: report.origin.kind,
            digest: report.origin.digest.as_ref(),
            platform: report.platform.as_ref().map(ToString::to_string),
            layers: &report.layers,
            elf_files: report.elf_files,
        },
        passed: report.passed(),
        summary: Summary {
            errors: report.count(Severity::Error),
            warnings: report.count(Severity::Warning),
            notes: report.count(Severity::Note),
        },
        findings: report.findings.iter().map(|finding| FindingJson::new(report, finding)).collect(),
        assumptions: &report.assumptions,
        requirements: report.requirements.as_ref(),
    })
}

/// Indented JSON in which nothing from an image can act on a terminal.
pub fn to_text(value: &impl Serialize) -> String {
    // Serialising plain structures with string keys cannot fail.
    text::inert_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}
