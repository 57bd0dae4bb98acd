//! One self-contained page, for someone who audits an image.
//!
//! `maud` escapes all that is spliced in. The policy in the head is a second guard: the page can
//! load nothing, and run no script but its own.

mod definitions;
mod findings;
mod gpu;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use super::wording::{self, Line};
use super::{gaps, inventory};
use analysis::finding::Finding;
use analysis::graph::Severity;
use analysis::report::Report;
use analysis::verdict::Verdict;
use definitions::definitions;
use facts::base::text::{self, inert};

const STYLE: &str = include_str!("html/page.css");
const SCRIPT: &str = include_str!("html/page.js");

pub fn render(report: &Report) -> String {
    let body = html! {
        (verdict(report))
        main {
            section #contents { h2 { "What is in it" } (definitions(&inventory::lines(report))) }
            (findings::section(report))
            (gpu::sections(report))
            (layers(report))
        }
    };
    page(&report.origin.reference, &body)
}

pub fn page(title: &str, body: &Markup) -> String {
    let hash = |source: &str| BASE64_STANDARD.encode(digest(&SHA256, source.as_bytes()));
    let policy = format!(
        "default-src 'none'; base-uri 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'",
        hash(STYLE),
        hash(SCRIPT)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "loadline: " (inert(title)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (body)
                footer { "loadline " (env!("CARGO_PKG_VERSION")) " reads images without running them." }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn verdict(report: &Report) -> Markup {
    let mut lines: Vec<Line> = Vec::new();
    lines.extend(gaps::lines(report, false));
    lines.extend(report.origin.digest.iter().map(|digest| ("digest", digest.to_string())));
    lines.extend(wording::verdict_lines(report));
    lines.extend(wording::coverage_lines(report));
    lines.extend(report.assumptions.iter().map(|assumption| ("assumed", assumption.clone())));
    lines.extend(wording::policy_lines(report, false));
    let (class, word) = match report.verdict() {
        _ if !report.passed() => ("failed", "Failed"),
        Verdict::Verified => ("passed", "Passed, verified"),
        Verdict::Unverified => ("warning", "Passed, unverified"),
        Verdict::Fails => ("warning", "Passed, with errors"),
    };
    let notes = report.count(Severity::Note);
    html! {
        header class=(class) {
            h1 { span #verdict { (word) } " " span.image { (inert(&report.origin.reference)) } }
            p.summary {
                (wording::summary(report))
                @if notes > 0 { "; " (text::count(notes, "note")) }
            }
            (definitions(&lines))
        }
    }
}

fn layers(report: &Report) -> Markup {
    let has_layers = report.layers.iter().any(|layer| layer.digest.is_some());
    html! {
        @if has_layers {
            section #layers {
                h2 { "Layers" }
                table {
                    thead { tr { th { "Layer" } th { "Digest" } th { "Build step" } th { "Findings" } } }
                    tbody {
                        @for layer in &report.layers {
                            tr {
                                td { (layer.index) }
                                td.short { code { (layer.digest.as_ref().map_or("", |digest| digest.short())) } }
                                td { code { (inert(layer.created_by.as_deref().unwrap_or_default())) } }
                                td.short { (blamed(report, layer.index)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn blamed(report: &Report, index: usize) -> Markup {
    let is_in_it = |finding: &&Finding| {
        report.part_of(finding) == 0 && finding.layer.map(usize::from) == Some(index)
    };
    let own = || report.findings.iter().filter(is_in_it);
    html! {
        @for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            @let count = own().filter(|finding| finding.severity() == severity).count();
            @if count > 0 { span.badge.(severity.name()) { (text::count(count, severity.name())) } " " }
        }
    }
}
