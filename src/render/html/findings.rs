//! The findings, their filter, and the picture of each broken chain.

use maud::{Markup, html};

use super::definitions::definitions;
use crate::render::wording;
use crate::render::wording::shortened;
use analysis::finding::Finding;
use analysis::report::Report;
use facts::base::path;
use facts::base::text::{self, inert};

/// Beyond this many, files are folded away.
const LISTED: usize = 3;

/// What the filter sorts a finding under, and why it does not count.
struct Card<'a> {
    kind: &'static str,
    finding: &'a Finding,
    excuse: Option<&'a str>,
}

pub fn section(report: &Report) -> Markup {
    let card = |kind, finding, excuse| Card { kind, finding, excuse };
    let current =
        report.findings.iter().map(|finding| card(finding.severity().name(), finding, None));
    let known = report.known().iter().map(|finding| card("known", finding, None));
    let ignored = report.ruling.ignored.iter();
    let ignored = ignored.map(|ignored| card("ignored", &ignored.finding, Some(&*ignored.reason)));
    let cards: Vec<_> = current.chain(known).chain(ignored).collect();
    html! {
        section #findings {
            h2 { "Findings" }
            @if cards.is_empty() {
                p { "Nothing was found that would keep it from starting, as far as it was followed." }
            } @else {
                // The script shows it; without one it would do nothing.
                div #filter hidden {
                    input #search type="search" aria-label="Filter the findings"
                        placeholder="Filter by library, file, package or rule";
                    @for alike in cards.chunk_by(|a, b| a.kind == b.kind) {
                        label {
                            input type="checkbox" value=(alike[0].kind) checked;
                            " " (alike[0].kind) " (" (alike.len()) ")"
                        }
                    }
                    output #shown {}
                }
                @for card in &cards { (article(report, card)) }
            }
        }
    }
}

fn article(report: &Report, card: &Card) -> Markup {
    let Card { kind, finding, excuse } = *card;
    let mut facts = wording::facts(report, finding, LISTED);
    facts.extend(excuse.map(|reason| ("ignored", reason.to_owned())));
    let lists = [
        ("further subject", &finding.related),
        ("affected file", &finding.files),
        ("affected program", &finding.roots),
    ];
    html! {
        details.finding.(kind) data-kind=(kind) open[matches!(kind, "error" | "warning")] {
            summary {
                span.badge.(kind) { (kind) } " "
                strong { (inert(&finding.message())) } " "
                code.rule { (finding.rule) }
            }
            (chain(finding))
            (definitions(&facts))
            div.fix {
                p {
                    strong { "Fix: " } (inert(&finding.fix.text_beside_lines()))
                    @if finding.fix.is_proven { " " span.badge.runs { "checked in the model" } }
                }
                @if !finding.fix.lines.is_empty() {
                    pre { @for line in &finding.fix.lines { (inert(line)) "\n" } }
                }
            }
            @for (noun, names) in lists {
                @if names.len() > LISTED {
                    details.more {
                        summary { (text::count(names.len(), noun)) }
                        ul { @for name in names { li { code { (inert(name)) } } } }
                    }
                }
            }
        }
    }
}

/// From the program to what is at fault: the last file, or what that file asks for in vain.
fn chain(finding: &Finding) -> Markup {
    let Some(last) = finding.chain.last() else { return html! {} };
    let asks = finding.files.contains(last) && *last != finding.subject;
    html! {
        ol.chain aria-label="How it comes to be loaded" {
            @for file in &finding.chain {
                li.broken[!asks && file == last] title=(inert(file)) {
                    b { (inert(path::file_name(file))) }
                    small { (inert(&shortened(path::parent(file)))) }
                }
            }
            @if asks {
                li.broken.wanted {
                    b { (inert(&finding.subject)) }
                    small { (finding.rule.replace('-', " ")) }
                }
            }
        }
    }
}
