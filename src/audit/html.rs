//! The index of an audit, which leads to each image's own report.

use maud::{Markup, html};

use super::results::{Audit, Cell, Outcome, RankedCause, Row};
use crate::render;
use analysis::report::Standing;
use analysis::verdict::Verdict;
use facts::base::text::{count, inert};

/// The rows with one outcome.
struct Group {
    outcome: Outcome,
    id: &'static str,
    class: &'static str,
    title: &'static str,
    meaning: &'static str,
}

const GROUPS: [Group; 4] = [
    Group {
        outcome: Outcome::Fails,
        id: "fails",
        class: "failed",
        title: "Fail",
        meaning: "Something that it is made to run cannot start, or cannot use the GPU.",
    },
    Group {
        outcome: Outcome::NotChecked,
        id: "not-checked",
        class: "known",
        title: "Not checked",
        meaning: "It could not be read, or no node can take it. Nothing is known of it.",
    },
    Group {
        outcome: Outcome::Unverified,
        id: "unverified",
        class: "warning",
        title: "Unverified",
        meaning: "It passes, but its start was not followed to the end. It may still fail.",
    },
    Group {
        outcome: Outcome::Verified,
        id: "verified",
        class: "passed",
        title: "Verified",
        meaning: "All that it loads as it starts was followed, and is sound.",
    },
];

pub fn render(audit: &Audit) -> String {
    let rows = |group: &Group| {
        audit.images.iter().filter(|row| row.outcome() == group.outcome).collect::<Vec<_>>()
    };
    let worst = GROUPS.iter().find(|group| !rows(group).is_empty());
    let body = html! {
        header class=(worst.map_or("passed", |group| group.class)) {
            h1 { "Which " (audit.noun()) "s run where" }
            p.summary { (audit.headline()) }
        }
        nav.tiles {
            @for group in &GROUPS {
                a class=(group.class) href={ "#" (group.id) } {
                    b { (rows(group).len()) } " " (group.title) small { (group.meaning) }
                }
            }
        }
        main {
            section #images {
                div.wide {
                    table.audit {
                        (heading(audit))
                        @for group in GROUPS.iter().filter(|group| !rows(group).is_empty()) {
                            tbody id=(group.id) {
                                tr { th.group.(group.class) colspan=(audit.targets.len() + 1) { (group.title) } }
                                @for own in rows(group) { (row(own, audit.targets.len())) }
                            }
                        }
                    }
                }
            }
            @if !audit.causes.is_empty() {
                section #causes {
                    h2 { "What breaks the most " (audit.noun()) "s" }
                    @for cause in &audit.causes { (ranked(cause, audit.noun())) }
                }
            }
        }
    };
    render::html::page("audit", &body)
}

fn heading(audit: &Audit) -> Markup {
    html! {
        thead {
            tr {
                th { (if audit.has_containers() { "Container" } else { "Image" }) }
                @for (position, target) in audit.targets.iter().enumerate() {
                    @let (passing, all) = audit.passes_on(position);
                    th scope="col" title=(inert(&target.nodes.join(" "))) {
                        (inert(&target.name))
                        @if target.hardware != target.name { small { (inert(&target.hardware)) } }
                        small { (passing) " of " (all) " pass" }
                    }
                }
            }
        }
    }
}

/// A merged audit is read from files, so a link must look like one that an audit writes.
fn page_of(cell: &Cell) -> Option<&str> {
    cell.report.as_deref().filter(|page| page.starts_with("reports/"))
}

fn row(row: &Row, targets: usize) -> Markup {
    let own_page = row.cells.iter().find_map(page_of);
    html! {
        tr {
            td {
                @match own_page {
                    Some(page) => a href=(page) { (inert(row.name())) },
                    None => (inert(row.name())),
                }
                @if let Some(container) = &row.container {
                    small {
                        (inert(row.image.split('@').next().unwrap_or_default()))
                        @if container.copies > 1 { ", in " (count(container.copies, "pod")) }
                    }
                }
            }
            @if let Some(why) = &row.unreadable {
                td.known colspan=(targets) { b { "not checked" } " " (inert(why)) }
            }
            @for one in &row.cells { (cell(one, page_of(one).filter(|it| Some(*it) != own_page))) }
        }
    }
}

/// `page` is given if it is not the one that the row's name leads to.
fn cell(cell: &Cell, page: Option<&str>) -> Markup {
    let class = match &cell.standing {
        _ if !cell.can_land => return html! { td.none { (cell.word()) } },
        Standing { passed: false, .. } => "failed",
        Standing { verdict: Verdict::Verified, .. } => "passed",
        _ => "warning",
    };
    html! {
        td class=(class) {
            b { (cell.word()) }
            @if let Some(reason) = cell.reason() { br; (inert(reason)) }
            @if cell.causes.len() > 1 { small { "and " (count(cell.causes.len() - 1, "more cause")) } }
            @if let Some(page) = page { " " a href=(page) { "report" } }
        }
    }
}

fn ranked(RankedCause { cause, rows, .. }: &RankedCause, noun: &str) -> Markup {
    html! {
        details.finding.error {
            summary {
                span.badge.error { (count(rows.len(), noun)) } " "
                strong { (inert(&cause.message)) } " " code.rule { (inert(&cause.rule)) }
            }
            div.fix { p { strong { "Fix for the first of them: " } (inert(&cause.fix)) } }
            ul { @for name in rows { li { code { (inert(name)) } } } }
        }
    }
}
