//! An audit for a terminal.

use super::results::{Audit, Cell};
use crate::render::cut;
use crate::render::style::{self, BOLD, DIM, GOOD, PLAIN, Page};
use analysis::graph::Severity;
use facts::base::text::{count, inert, list};

const LEAST_WIDTH: usize = 24;
const GAP: usize = 2;
const MOST_CAUSES: usize = 20;

pub fn render(audit: &Audit, width: Option<usize>) -> String {
    let mut page = Page::new(width);
    write_table(&mut page, audit, width);
    if !audit.causes.is_empty() {
        page.line(PLAIN, "");
        page.line(BOLD, &format!("Causes, by how many {}s they break", audit.noun()));
    }
    for ranked in audit.causes.iter().take(MOST_CAUSES) {
        let (cause, label) = (&ranked.cause, count(ranked.rows.len(), audit.noun()));
        page.field(0, &label, PLAIN, &format!("{} [{}]", cause.message, cause.rule));
        page.field(0, "", DIM, &format!("in {}", list(&ranked.rows, 3)));
        // A fix may hold commands, which a line break would spoil.
        page.literal(0, GOOD, &format!("fix: {}", cause.fix));
    }
    if audit.causes.len() > MOST_CAUSES {
        page.line(
            PLAIN,
            &format!("and {} more, in the JSON and the HTML", audit.causes.len() - MOST_CAUSES),
        );
    }
    page.line(PLAIN, "");
    for (position, target) in audit.targets.iter().enumerate().filter(|_| audit.targets.len() > 1) {
        page.field(
            0,
            &format!("{} pass", audit.passes_on(position).0),
            PLAIN,
            &format!("on {}", target.title()),
        );
    }
    let is_clean = audit.summary.passed == audit.summary.images;
    page.line(if is_clean { GOOD.bold() } else { style::of(Severity::Error) }, &audit.headline());
    page.finish()
}

/// On a terminal, reasons are cut to fit. In a pipe they are whole.
fn write_table(page: &mut Page, audit: &Audit, width: Option<usize>) {
    let length = |text: &str| inert(text).chars().count();
    let names =
        audit.images.iter().map(|row| length(row.name())).fold(length(audit.noun()), usize::max);
    let room = width.map(|width| width.saturating_sub(names) / audit.targets.len().max(1));
    let most = room.map_or(usize::MAX, |room| room.saturating_sub(GAP + 1).max(LEAST_WIDTH));
    let mut widths = Vec::new();
    for (position, target) in audit.targets.iter().enumerate() {
        let cells =
            audit.images.iter().filter_map(|row| row.cells.get(position)).map(Cell::sentence);
        widths.push(
            cells
                .chain([target.name.clone()])
                .map(|it| length(&cut(&it, most)))
                .fold(0, usize::max),
        );
    }
    let mut write = |name: &str, cells: Vec<(anstyle::Style, String)>| {
        let mut padding = names - length(name);
        page.push(PLAIN, name);
        for ((style, text), width) in cells.into_iter().zip(&widths) {
            page.push(PLAIN, &" ".repeat(padding + GAP)).push(style, &text);
            padding = width.saturating_sub(length(&text));
        }
        page.line(PLAIN, "");
    };
    write(
        audit.noun(),
        audit.targets.iter().map(|target| (BOLD, cut(&target.name, most))).collect(),
    );
    for row in &audit.images {
        let styled = |cell: &Cell| {
            (
                if !cell.can_land {
                    DIM
                } else if cell.standing.passed {
                    style::of_verdict(cell.standing.verdict)
                } else {
                    style::of(Severity::Error)
                },
                cut(&cell.sentence(), most),
            )
        };
        let unreadable = row
            .unreadable
            .iter()
            .map(|why| (style::of(Severity::Warning), format!("not checked: {why}")));
        write(row.name(), unreadable.chain(row.cells.iter().map(styled)).collect());
    }
}
