//! The report for programs. Fields are only ever added.

use std::collections::BTreeMap;

use serde::Serialize;

use super::coverage::{self, CoverageJson};
use super::gaps::{self, GapJson};
use super::path;
use analysis::finding::{Detail, Finding};
use analysis::gpu::Requirements;
use analysis::graph::{Purpose, Severity};
use analysis::host::Column;
use analysis::inventory::Inventory;
use analysis::policy::{self, DriverChange, Effect, GpuChange, Ignore, PathPattern, Record};
use analysis::report::{Report, Standing};
use analysis::verdict::Verdict;
use facts::base::digest::Digest;
use facts::base::text;
use facts::image::{LayerInfo, SourceKind};
use facts::packages::PackageName;

pub const SCHEMA_VERSION: u32 = 1;
pub const SCHEMA: &str = include_str!("schema.json");

#[derive(Serialize)]
struct ReportJson<'a> {
    schema_version: u32,
    image: ImageJson<'a>,
    verdict: Verdict,
    passed: bool,
    summary: Summary,
    platforms: Vec<PlatformJson<'a>>,
    containers: Vec<ContainerJson<'a>>,
    coverage: CoverageJson<'a>,
    findings: Vec<FindingJson<'a>>,
    gaps: Vec<GapJson>,
    assumptions: &'a [String],
    requirements: Option<&'a Requirements>,
    targets: Vec<TargetJson<'a>>,
    inventory: &'a Inventory,
    config: Option<&'a str>,
    ignored: Vec<IgnoredJson<'a>>,
    ignores: Vec<IgnoreJson<'a>>,
    comparison: Option<ComparisonJson<'a>>,
}

#[derive(Serialize)]
struct TargetJson<'a> {
    #[serde(flatten)]
    target: &'a Column,
    #[serde(flatten)]
    standing: Standing,
}

#[derive(Serialize)]
struct PlatformJson<'a> {
    platform: Option<String>,
    digest: Option<&'a Digest>,
    #[serde(flatten)]
    standing: Standing,
    coverage: CoverageJson<'a>,
    requirements: Option<&'a Requirements>,
}

#[derive(Serialize)]
struct ContainerJson<'a> {
    name: Option<&'a str>,
    #[serde(flatten)]
    standing: Standing,
    coverage: CoverageJson<'a>,
}

#[derive(Serialize)]
struct InventoryJson<'a> {
    schema_version: u32,
    image: ImageJson<'a>,
    verdict: Verdict,
    inventory: &'a Inventory,
    requirements: Option<&'a Requirements>,
    summary: Summary,
}

#[derive(Serialize)]
struct IgnoredJson<'a> {
    reason: &'a str,
    finding: FindingJson<'a>,
}

#[derive(Serialize)]
struct IgnoreJson<'a> {
    rule: Option<&'a str>,
    subject: Option<&'a str>,
    path: Option<&'a str>,
    package: Option<&'a str>,
    repository: Option<&'a str>,
    reason: &'a str,
    expires: Option<String>,
    place: &'a str,
    status: Effect,
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    against: &'a str,
    known: Vec<FindingJson<'a>>,
    mended: &'a [Record],
    gpus: &'a [GpuChange],
    driver: Option<&'a DriverChange>,
}

#[derive(Serialize)]
struct ImageJson<'a> {
    reference: &'a str,
    kind: SourceKind,
    read_from: Option<String>,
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
    gpu: Option<String>,
    message: String,
    purpose: Purpose,
    path: Vec<String>,
    caveat: Option<String>,
    files: &'a [String],
    roots: &'a [String],
    chain: &'a [String],
    package: Option<&'a PackageName>,
    details: Vec<Detail>,
    hosts: &'a [String],
    platforms: Vec<String>,
    containers: &'a [String],
    layer: Option<&'a LayerInfo>,
    fix: FixJson<'a>,
    fingerprint: String,
}

#[derive(Serialize)]
struct FixJson<'a> {
    text: String,
    proven: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: &'a BTreeMap<String, String>,
    lines: &'a [String],
}

impl<'a> FindingJson<'a> {
    fn new(report: &'a Report, finding: &'a Finding) -> Self {
        let (fix, grade) = (&finding.fix, finding.grade());
        Self {
            rule: finding.rule,
            severity: finding.severity(),
            subject: &finding.subject,
            related: &finding.related,
            gpu: finding.gpu().map(|arch| arch.to_string()),
            message: finding.message(),
            purpose: grade.purpose,
            path: path::names(&grade.path),
            caveat: path::caveat(grade),
            files: &finding.files,
            roots: &finding.roots,
            chain: &finding.chain,
            package: finding.package.as_ref(),
            details: finding.details(),
            hosts: &finding.hosts,
            platforms: finding.platforms.iter().map(ToString::to_string).collect(),
            containers: &finding.containers,
            layer: report.layer_of(finding),
            fix: FixJson {
                text: fix.text(),
                proven: fix.is_proven,
                env: &fix.env,
                lines: &fix.lines,
            },
            fingerprint: policy::fingerprint(finding),
        }
    }
}

impl<'a> IgnoreJson<'a> {
    fn new((ignore, effect): &'a (Ignore, Effect)) -> Self {
        let Ignore { selector, reason, expires, place } = ignore;
        Self {
            rule: selector.rule,
            subject: selector.subject.as_deref(),
            path: selector.path.as_ref().map(PathPattern::as_str),
            package: selector.package.as_deref(),
            repository: selector.repository.as_ref().map(|it| it.0.as_str()),
            reason,
            expires: expires.as_ref().map(ToString::to_string),
            place,
            status: *effect,
        }
    }
}

pub fn render(report: &Report) -> String {
    let finding = |finding| FindingJson::new(report, finding);
    let ignored = report.ruling.ignored.iter();
    to_text(&ReportJson {
        schema_version: SCHEMA_VERSION,
        image: image(report),
        verdict: report.verdict(),
        gaps: gaps::json(&report.gaps()),
        passed: report.passed(),
        summary: summary(report),
        platforms: report.platforms().map(|part| platform(report, part)).collect(),
        containers: report.containers().map(|part| container(report, part)).collect(),
        coverage: coverage::json(report),
        findings: report.findings.iter().map(finding).collect(),
        assumptions: &report.assumptions,
        requirements: report.requirements.as_ref(),
        targets: report
            .targets
            .iter()
            .map(|target| TargetJson { target, standing: report.standing_on(target) })
            .collect(),
        inventory: &report.inventory,
        config: report.ruling.file.as_deref(),
        ignored: ignored
            .map(|ignored| IgnoredJson {
                reason: &ignored.reason,
                finding: finding(&ignored.finding),
            })
            .collect(),
        ignores: report.ruling.ignores.iter().map(IgnoreJson::new).collect(),
        comparison: report.comparison.as_ref().map(|comparison| ComparisonJson {
            against: &comparison.against,
            known: comparison.known.iter().map(finding).collect(),
            mended: &comparison.mended,
            gpus: &comparison.gpus,
            driver: comparison.driver.as_ref(),
        }),
    })
}

pub fn inventory(report: &Report) -> String {
    to_text(&InventoryJson {
        schema_version: SCHEMA_VERSION,
        image: image(report),
        verdict: report.verdict(),
        inventory: &report.inventory,
        requirements: report.requirements.as_ref(),
        summary: summary(report),
    })
}

fn image(report: &Report) -> ImageJson<'_> {
    ImageJson {
        reference: &report.origin.reference,
        kind: report.origin.kind,
        read_from: report.origin.place(),
        digest: report.origin.digest.as_ref(),
        platform: report.platform.as_ref().map(ToString::to_string),
        layers: &report.layers,
        elf_files: report.elf_files,
    }
}

fn platform<'a>(report: &Report, part: &'a Report) -> PlatformJson<'a> {
    PlatformJson {
        platform: part.platform.as_ref().map(ToString::to_string),
        digest: part.origin.digest.as_ref(),
        standing: report.standing_of_platform(part),
        coverage: coverage::json(part),
        requirements: part.requirements.as_ref(),
    }
}

fn container<'a>(report: &Report, part: &'a Report) -> ContainerJson<'a> {
    let standing = report.standing_of_container(part);
    ContainerJson { name: part.container.as_deref(), standing, coverage: coverage::json(part) }
}

fn summary(report: &Report) -> Summary {
    Summary {
        errors: report.count(Severity::Error),
        warnings: report.count(Severity::Warning),
        notes: report.count(Severity::Note),
    }
}

/// Indented JSON in which nothing from an image can act on a terminal.
pub fn to_text(value: &impl Serialize) -> String {
    // Serialising plain structures with string keys cannot fail.
    text::inert_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}
