//! The index of an audit, which leads to each image's own report.

use maud::{Markup, html};

use super::results::{Audit, Cell, RankedCause, Row};
use crate::render;
use analysis::report::Standing;
use analysis::verdict::Verdict;
use facts::base::text::{count, inert};

pub fn render(audit: &Audit) -> String {
    let is_clean = audit.summary.passed == audit.summary.images;
    let body = html! {
        header class=(if is_clean { "passed" } else { "failed" }) {
            h1 { "Which images run where" }
            p.summary { (audit.headline()) }
            p {
                "An image fails if something that it is made to run cannot start there, or cannot use the GPU. "
                "It is verified if all that it loads as it starts was followed and is sound, and unverified if some of that could not be followed. "
                "A warning is about a part that only some uses need, or that could not be known."
            }
        }
        main {
            section #images { h2 { "Images" } div.wide { (table(audit)) } }
            @if !audit.causes.is_empty() {
                section #causes {
                    h2 { "What breaks the most images" }
                    @for cause in &audit.causes { (ranked(cause)) }
                }
            }
        }
    };
    render::html::page("audit", &body)
}

fn table(audit: &Audit) -> Markup {
    html! {
        table.audit {
            thead {
                tr {
                    th { "Image" }
                    @for (position, target) in audit.targets.iter().enumerate() {
                        th scope="col" title=(inert(&target.nodes.join(" "))) {
                            (inert(&target.name))
                            @if target.hardware != target.name { small { (inert(&target.hardware)) } }
                            small { (audit.passes_on(position)) " of " (audit.images.len()) " pass" }
                        }
                    }
                }
            }
            tbody { @for image in &audit.images { (row(image, audit.targets.len())) } }
        }
    }
}

/// A merged audit is read from files, so a link must look like one that an audit writes.
fn page_of(cell: &Cell) -> Option<&str> {
    cell.report.as_deref().filter(|page| page.starts_with("reports/"))
}

fn row(row: &Row, targets: usize) -> Markup {
    html! {
        tr {
            td {
                @match row.cells.first().and_then(page_of) {
                    Some(page) => a href=(page) { (inert(&row.image)) },
                    None => (inert(&row.image)),
                }
            }
            @if let Some(why) = &row.unreadable {
                td.known colspan=(targets) { b { "not checked" } " " (inert(why)) }
            }
            @for one in &row.cells { (cell(one, page_of(one).filter(|it| Some(*it) != row.cells.first().and_then(page_of)))) }
        }
    }
}

/// `page` is given if it is not the one that the image's name leads to.
fn cell(cell: &Cell, page: Option<&str>) -> Markup {
    let class = match &cell.standing {
        Standing { passed: false, .. } => "failed",
        Standing { verdict: Verdict::Verified, .. } => "passed",
        _ => "warning",
    };
    html! {
        td class=(class) {
            b { (cell.word()) }
            @if let Some(reason) = cell.reason() { " " (inert(reason)) }
            @if cell.causes.len() > 1 { small { "and " (count(cell.causes.len() - 1, "more cause")) } }
            @if let Some(page) = page { " " a href=(page) { "report" } }
        }
    }
}

fn ranked(RankedCause { cause, images }: &RankedCause) -> Markup {
    html! {
        details.finding.error {
            summary {
                span.badge.error { (count(images.len(), "image")) } " "
                strong { (inert(&cause.message)) } " " code.rule { (inert(&cause.rule)) }
            }
            div.fix { p { strong { "Fix for the first of them: " } (inert(&cause.fix)) } }
            ul { @for image in images { li { code { (inert(image)) } } } }
        }
    }
}
